package dev.cellar.simulation;

import static dev.cellar.simulation.Scheduler.MICROS;
import static dev.cellar.simulation.Scheduler.MILLIS;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.turbo.TurboFilter;
import ch.qos.logback.core.spi.FilterReply;
import dev.cellar.util.Environment;
import java.lang.reflect.Constructor;
import java.lang.reflect.InaccessibleObjectException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.random.RandomGenerator;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;
import org.slf4j.helpers.MessageFormatter;

/** One run of a node's program: its threads and its clocks. It can be paused and killed. */
final class SimulatedProcess extends Environment {
  /** Two clocks differ by less than the tenth that the lease allows. */
  private static final double MAX_DRIFT = 0.04;

  private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

  /** Unwinds the threads of a killed process, so that they free their memory. */
  private static final class Killed extends Error {
    Killed() {
      super(null, null, false, false);
    }
  }

  static {
    ((LoggerContext) LoggerFactory.getILoggerFactory()).addTurboFilter(new LogCapture());
  }

  private final Scheduler scheduler;
  private final String name;
  private final Thread.Builder builder = virtualThreadsOn(this::schedule);
  private final Set<Thread> threads = new LinkedHashSet<>();
  private final List<Runnable> held = new ArrayList<>();
  private final double rate;
  private long monotonicOffset;
  private long wallOffset;
  private boolean paused;
  private boolean killed;

  SimulatedProcess(Scheduler scheduler, String name) {
    this.scheduler = scheduler;
    this.name = name;
    rate = 1 + scheduler.random.nextDouble(-MAX_DRIFT, MAX_DRIFT);
    monotonicOffset = scheduler.random.nextLong(-1L << 50, 1L << 50);
    stepWallClock();
  }

  @Override
  public Instant instant() {
    return START.plusNanos(scheduler.now() + wallOffset);
  }

  @Override
  public long nanoTime() {
    return monotonicOffset + (long) (rate * (double) scheduler.now());
  }

  @Override
  public RandomGenerator random() {
    return scheduler.random;
  }

  @Override
  public Thread start(String threadName, Runnable work) {
    Thread thread =
        builder.unstarted(() -> {
          try {
            run(work);
          } catch (RuntimeException | Error e) {
            fail(threadName + " threw " + e, e);
          } finally {
            threads.remove(Thread.currentThread());
          }
        });
    threads.add(thread);
    thread.start();
    return thread;
  }

  @Override
  public Thread startDaemon(String threadName, Runnable work) {
    return start(threadName, work);
  }

  @Override
  protected boolean await(Future<?> future, long nanos) throws InterruptedException {
    Thread thread = Thread.currentThread();
    boolean[] waiting = {true};
    Runnable wake =
        () -> {
          if (waiting[0]) {
            LockSupport.unpark(thread);
          }
        };
    var _ =
        ((CompletableFuture<?>) future)
            .handle((_, _) -> {
              wake.run();
              return null;
            });
    try {
      for (long end = nanoTime() + nanos; ; LockSupport.park()) {
        checkAlive();
        if (Thread.interrupted()) {
          throw new InterruptedException();
        }
        long left = end - nanoTime();
        if (future.isDone() || left <= 0) {
          return future.isDone();
        }
        scheduler.after((long) ((double) left / rate) + 2, wake);
      }
    } finally {
      waiting[0] = false;
    }
  }

  /** Call it before anything that other processes could see. */
  void checkAlive() {
    if (killed) {
      throw new Killed();
    }
  }

  boolean alive() {
    return !killed;
  }

  boolean running() {
    return !killed && !paused;
  }

  /** Sets the wall clock anew, within half a second of the true time. */
  void stepWallClock() {
    wallOffset = scheduler.upTo(1000) - 500 * MILLIS;
  }

  /** While a machine is {@code suspended}, its monotonic clock stands still too. */
  void pause(long nanos, boolean suspended) {
    paused = true;
    scheduler.after(
        nanos,
        () -> {
          monotonicOffset -= suspended ? (long) (rate * (double) nanos) : 0;
          resume();
        });
  }

  void kill() {
    killed = true;
    resume();
    threads.forEach(LockSupport::unpark);
  }

  boolean ended() {
    return threads.isEmpty();
  }

  private void resume() {
    paused = false;
    held.forEach(this::schedule);
    held.clear();
  }

  /** A thread that can run waits a little first, so that threads run in any order. */
  private void schedule(Runnable thread) {
    scheduler.after(
        scheduler.chance(0.01) ? scheduler.upTo(20) : scheduler.random.nextLong(100 * MICROS),
        () -> {
          if (paused) {
            held.add(thread);
          } else {
            thread.run();
          }
        });
  }

  private void fail(String reason, Throwable cause) {
    if (!killed) {
      scheduler.fail(name + ": " + reason, cause);
    }
  }

  /** The JDK lets only its own tests choose what runs a virtual thread. */
  private static Thread.Builder virtualThreadsOn(Executor executor) {
    try {
      Constructor<?> constructor =
          Thread.ofVirtual().getClass().getDeclaredConstructor(Executor.class);
      constructor.setAccessible(true);
      return (Thread.Builder) constructor.newInstance(executor);
    } catch (ReflectiveOperationException | InaccessibleObjectException e) {
      throw new LinkageError("run with --add-opens=java.base/java.lang=ALL-UNNAMED", e);
    }
  }

  /** Sends a simulated process's log to the trace. An error in it fails the run. */
  private static final class LogCapture extends TurboFilter {
    @Override
    public FilterReply decide(
        Marker marker, Logger logger, Level level, String format, Object[] values, Throwable t) {
      if (!(Environment.current() instanceof SimulatedProcess process)) {
        return FilterReply.NEUTRAL;
      }
      var message = MessageFormatter.arrayFormat(format, values);
      if (level.equals(Level.ERROR)) {
        process.fail(message.getMessage(), t == null ? message.getThrowable() : t);
      } else if (format != null) {
        process.scheduler.note("log", process.name + ": " + message.getMessage());
      }
      return FilterReply.DENY;
    }
  }
}
