package org.apache.ratis.server.raftlog.segmented;

import java.lang.reflect.Field;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.util.DataBlockingQueue;

/**
 * Lets a log close without delay. Ratis tells the log's worker to end and waits for it, but an idle
 * worker looks only once a second. This gives it an empty task once it has been told.
 *
 * <p>The task touches no file and comes after all real ones, so the worker writes and syncs what it
 * would have anyway. An interrupt would not do, since that can close a file in the middle of a
 * write.
 */
public final class LogWorkerWaker implements AutoCloseable {
  private static final long CHECK_MILLIS = 2;

  private final SegmentedRaftLog.Task task = new EmptyTask();
  private final Thread watcher;

  /** Watches a log that is about to be closed. */
  public LogWorkerWaker(RaftLog log) {
    var worker = (SegmentedRaftLogWorker) field(log, "fileLogWorker");
    @SuppressWarnings("unchecked") // That is how the worker declares it.
    var queue = (DataBlockingQueue<SegmentedRaftLog.Task>) field(worker, "queue");
    watcher = Thread.ofPlatform().daemon().name("closing a log").start(() -> wake(worker, queue));
  }

  /** Whether the worker has taken the task. One that was busy ends without it. */
  boolean woke() {
    return task.getFuture().isDone();
  }

  @Override
  public void close() {
    watcher.interrupt();
  }

  private void wake(SegmentedRaftLogWorker worker, DataBlockingQueue<SegmentedRaftLog.Task> queue) {
    try {
      while (worker.isAlive()) {
        Thread.sleep(CHECK_MILLIS);
      }
      queue.offer(task);
    } catch (InterruptedException _) {
      // The closing is over.
    }
  }

  private static Object field(Object owner, String name) {
    try {
      Field field = owner.getClass().getDeclaredField(name);
      field.setAccessible(true);
      return field.get(owner);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("this version of Ratis writes its log differently", e);
    }
  }

  private static final class EmptyTask extends SegmentedRaftLog.Task {
    @Override
    void execute() {}

    @Override
    long getEndIndex() {
      return Long.MAX_VALUE;
    }
  }
}
