package dev.cellar.util;

import dev.cellar.error.ProblemException;
import java.time.Duration;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Repeats a step on a thread of its own until closed. A failing step is logged and tried again. */
public final class Loop implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Loop.class);
  private static final long RETRY_MILLIS = 250;

  /** Failures that are a normal part of elections and restarts end sooner than this. */
  private static final long QUIET_MILLIS = 5000;

  private final Signal signal = new Signal();
  private final Thread thread;
  private volatile boolean closed;
  private volatile boolean woken;

  /** {@code step} returns the milliseconds to wait before the next one. */
  public Loop(String name, LongSupplier step) {
    thread = Thread.ofPlatform().daemon().name(name).unstarted(() -> run(name, step));
  }

  public void start() {
    thread.start();
  }

  /** Cuts the present or next wait short. */
  public void wake() {
    woken = true;
    signal.raise();
  }

  /** Asks it to stop after the present step, without waiting for that. */
  public void stop() {
    closed = true;
    signal.raise();
  }

  /** Waits a moment for the present step to end, and then interrupts it. */
  @Override
  public void close() {
    stop();
    try {
      if (thread.isAlive()
          && !thread.equals(Thread.currentThread())
          && !thread.join(Duration.ofSeconds(1))) {
        thread.interrupt();
        thread.join(Duration.ofSeconds(10));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void run(String name, LongSupplier step) {
    Deadline complainAt = null;
    while (!closed) {
      woken = false;
      long wait = RETRY_MILLIS;
      try {
        wait = step.getAsLong();
        complainAt = null;
      } catch (ProblemException e) {
        if (complainAt == null) {
          complainAt = Deadline.inMillis(QUIET_MILLIS);
        } else if (complainAt.passed() && !closed) {
          LOG.warn("{} keeps failing: {}", name, e.getMessage());
          complainAt = Deadline.inMillis(60_000);
        }
      } catch (RuntimeException e) {
        if (!closed) {
          LOG.error("{} failed", name, e);
        }
        wait = 1000;
      }
      if (!closed && !Thread.currentThread().isInterrupted()) {
        signal.await(() -> closed || woken, Deadline.inMillis(wait));
      }
    }
  }
}
