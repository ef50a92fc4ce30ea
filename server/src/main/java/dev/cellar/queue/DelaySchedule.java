package dev.cellar.queue;

import dev.cellar.consumer.Delays;
import dev.cellar.consumer.QueueCells;
import dev.cellar.model.CellVersion;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The delayed messages of one partition that are due first. It is filled by reading the partition
 * in order, and holds a bounded number. When those are used up, the partition is read again.
 */
final class DelaySchedule {
  /** A shorter run of delayed messages is cheaper to read than to note. */
  private static final int LEAST_RUN = 256;

  /** A delayed message. Those that are due at one time keep the order of sending. */
  record Entry(long due, long position) implements Comparable<Entry> {
    @Override
    public int compareTo(Entry other) {
      return due != other.due
          ? Long.compare(due, other.due)
          : Long.compare(position, other.position);
    }
  }

  private final NavigableSet<Entry> first = new TreeSet<>();
  private final List<Delays.Run> runs = new ArrayList<>();

  /** The first entry that there was no room for. All from it on are left for the next reading. */
  private @Nullable Entry horizon;

  /** The last reading's horizon and end. What is before both has been released. */
  private Entry released = new Entry(0, 0);

  private long releasedThrough;
  private long through;
  private long runAfter;
  private int runLength;

  /** The partition has been read up to this position. */
  long through() {
    return through;
  }

  /** Takes the partition's next cells, which are all up to a position. */
  void read(List<CellVersion> cells, long end, int capacity) {
    for (CellVersion cell : cells) {
      if (QueueCells.waits(cell)) {
        add(new Entry(QueueCells.dueAt(cell), cell.position()));
        runLength++;
      } else {
        endRun(cell.position() - 1);
        runAfter = cell.position();
        runLength = 0;
      }
    }
    endRun(end);
    through = end;
    keepAtMost(capacity);
  }

  /** Leaves the later entries for the next reading. */
  void keepAtMost(int capacity) {
    while (first.size() > capacity) {
      horizon = first.removeLast();
    }
  }

  /** The runs that have been found or have grown since the last call. */
  List<Delays.Run> takeRuns() {
    List<Delays.Run> found = List.copyOf(runs);
    runs.clear();
    return found;
  }

  /** The first that are due by a time. Some may have been released by an earlier leader. */
  List<Entry> due(long now, int limit) {
    return first.stream().takeWhile(entry -> entry.due <= now).limit(limit).toList();
  }

  boolean isEmpty() {
    return first.isEmpty();
  }

  /** When the next is due, if any. */
  long nextDue() {
    return first.isEmpty() ? Long.MAX_VALUE : first.getFirst().due;
  }

  /** Forgets entries that need no more, and begins to read again if others were left out. */
  void remove(List<Entry> entries) {
    entries.forEach(first::remove);
    if (first.isEmpty() && horizon != null) {
      released = horizon;
      releasedThrough = through;
      horizon = null;
      through = 0;
      runAfter = 0;
      runLength = 0;
    }
  }

  private void add(Entry entry) {
    boolean old = entry.position <= releasedThrough && entry.compareTo(released) < 0;
    if (!old && (horizon == null || entry.compareTo(horizon) < 0)) {
      first.add(entry);
    }
  }

  private void endRun(long end) {
    if (runLength >= LEAST_RUN) {
      runs.add(new Delays.Run(runAfter, end));
    }
  }
}
