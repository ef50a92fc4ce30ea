package dev.cellar.raft;

import dev.cellar.util.Bytes;
import java.util.ArrayDeque;
import java.util.Deque;

/** Decides how much of a log may be purged: never past the machine, a copy, or a tail of bytes. */
final class LogRetention {
  /** Small entries count as this much, which bounds their number too. */
  private static final int LEAST_ENTRY_BYTES = 1024;

  private record Mark(AppliedIndex applied, long bytes) {}

  private final long tailBytes;
  private final Deque<Mark> marks = new ArrayDeque<>();
  private AppliedIndex purgeable = AppliedIndex.NOTHING;
  private long bytes;
  private long markedAt;

  LogRetention(long tailBytes) {
    this.tailBytes = tailBytes;
  }

  /** Notes a segment from before the member started. Its term is unknown, and not needed. */
  void recordSegment(long first, long last, long fileBytes) {
    record(
        new AppliedIndex(0, last, Bytes.EMPTY),
        Math.max(fileBytes, (last - first + 1) * LEAST_ENTRY_BYTES));
  }

  void record(AppliedIndex applied, long entryBytes) {
    bytes += Math.max(entryBytes, LEAST_ENTRY_BYTES);
    if (bytes - markedAt >= tailBytes / 16) {
      marks.addLast(new Mark(applied, bytes));
      markedAt = bytes;
    }
  }

  /** The latest point up to which the log may go, given the lowest index that is still needed. */
  AppliedIndex advance(long keepAfter) {
    while (!marks.isEmpty()
        && marks.getFirst().applied.index() <= keepAfter
        && bytes - marks.getFirst().bytes >= tailBytes) {
      purgeable = marks.removeFirst().applied;
    }
    return purgeable;
  }
}
