package dev.cellar.raft;

import java.util.ArrayDeque;
import java.util.Deque;

/** Decides how much of a log may be purged: never past the machine, a copy, or a tail of bytes. */
final class LogRetention {
  /** Small entries count as this much, which bounds their number too. */
  private static final int LEAST_ENTRY_BYTES = 1024;

  private record Mark(Applied applied, long bytes) {}

  private final long tailBytes;
  private final Deque<Mark> marks = new ArrayDeque<>();
  private Applied purgeable;
  private long bytes;
  private long markedAt;

  LogRetention(Applied start, long tailBytes) {
    this.purgeable = start;
    this.tailBytes = tailBytes;
  }

  void record(Applied applied, int entryBytes) {
    bytes += Math.max(entryBytes, LEAST_ENTRY_BYTES);
    if (bytes - markedAt >= tailBytes / 16) {
      marks.addLast(new Mark(applied, bytes));
      markedAt = bytes;
    }
  }

  /** The latest point up to which the log may go, given the lowest index that is still needed. */
  Applied advance(long keepAfter) {
    while (!marks.isEmpty()
        && marks.getFirst().applied.index() <= keepAfter
        && bytes - marks.getFirst().bytes >= tailBytes) {
      purgeable = marks.removeFirst().applied;
    }
    return purgeable;
  }
}
