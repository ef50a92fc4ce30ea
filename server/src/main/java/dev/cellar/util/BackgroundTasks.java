package dev.cellar.util;

import dev.cellar.error.ProblemException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs background jobs on virtual threads, at most one at a time under each name. */
public final class BackgroundTasks implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(BackgroundTasks.class);

  private final Set<String> running = ConcurrentHashMap.newKeySet();
  private volatile boolean closed;

  /** A job that fails is not run again unless it is asked for again. */
  public void ensure(String name, Runnable job) {
    if (!closed && running.add(name)) {
      Environment.current()
          .start(
              name,
              () -> {
                try {
                  attempt(name, job);
                } finally {
                  running.remove(name);
                }
              });
    }
  }

  /** Runs a job on this thread, and logs its failure in the place of throwing it. */
  public void attempt(String name, Runnable job) {
    try {
      job.run();
    } catch (ProblemException e) {
      LOG.debug("{} must wait: {}", name, e.getMessage());
    } catch (RuntimeException e) {
      if (!closed) {
        LOG.error("{} failed", name, e);
      }
    }
  }

  /** Long jobs ask this between steps. */
  public boolean closed() {
    return closed;
  }

  /** Jobs are left to end by themselves, since an interrupt would break files that they share. */
  @Override
  public void close() {
    closed = true;
  }
}
