package dev.cellar.util;

import dev.cellar.error.ProblemException;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Repeats a step on a thread of its own until closed. A failing step is logged and tried again. */
public final class Loop implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Loop.class);
  private static final long RETRY_MILLIS = 250;

  /** Failures that are a normal part of elections and restarts end sooner than this. */
  private static final long QUIET_MILLIS = 5000;

  private final Signal signal = new Signal();
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final String name;
  private final LongSupplier step;
  private volatile @Nullable Thread thread;
  private volatile boolean closed;
  private volatile boolean woken;

  /** {@code step} returns the milliseconds to wait before the next one. */
  public Loop(String name, LongSupplier step) {
    this.name = name;
    this.step = step;
  }

  public void start() {
    thread =
        Environment.current()
            .startDaemon(
                name,
                () -> {
                  try {
                    run();
                  } finally {
                    ended.complete(true);
                  }
                });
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
    Thread running = thread;
    try {
      if (running != null
          && !running.equals(Thread.currentThread())
          && Deadline.inMillis(1000).await(ended).isEmpty()) {
        running.interrupt();
        Deadline.inMillis(10_000).await(ended);
      }
    } catch (ProblemException _) {
      // This thread was interrupted, and stays so. The rest of the node must still be closed.
    }
  }

  private void run() {
    Backoff backoff = new Backoff(RETRY_MILLIS, RETRY_MILLIS);
    while (!closed) {
      woken = false;
      long wait;
      try {
        wait = step.getAsLong();
        backoff.succeeded();
      } catch (ProblemException e) {
        wait = backoff.failed();
        if (!closed && backoff.warningDue(QUIET_MILLIS, Environment.current().nanoTime())) {
          LOG.warn("{} keeps failing: {}", name, e.getMessage());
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
