package dev.cellar.shard.store;

import dev.cellar.model.CellVersion;
import dev.cellar.shard.state.Effect;
import dev.cellar.sql.Slot;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A leader's last few megabytes of changes, so that consumers which keep up cost no SQL and do not
 * hurry the database's commits.
 *
 * <p>Invariant: a tail holds every stored change of its partition after its floor, and no other.
 */
public final class RecentChanges {
  private static final long MAX_BYTES = Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 32);

  /** What it keeps while nobody reads. Every garbage collection has to copy what is kept. */
  private static final long UNREAD_BYTES = 1 << 20;

  private static final int CELL_OVERHEAD_BYTES = 256;
  private static final int MAX_BODY_BYTES = 8192;

  private static final class Tail {
    final Deque<CellVersion> cells = new ArrayDeque<>();
    long floor;

    Tail(long floor) {
      this.floor = floor;
    }

    void dropThrough(long position) {
      floor = Math.max(floor, position);
      while (!cells.isEmpty() && cells.getFirst().position() <= floor) {
        cells.removeFirst();
      }
    }
  }

  private final Map<Long, Tail> tails = new HashMap<>();
  private final Deque<CellVersion> oldestFirst = new ArrayDeque<>();
  private long bytes;
  private long bytesSinceRead = Long.MAX_VALUE / 2;

  /** Takes an accepted effect, before any read can see the state that it leads to. */
  synchronized void accept(Effect effect, boolean leading) {
    if (!leading) {
      clear();
    }
    // A follower goes through the switch too, since its first run takes milliseconds.
    switch (effect) {
      case Effect.Append(var _, var cell) when leading ->
          add(cell.size() > MAX_BODY_BYTES ? cell.withBody(null) : cell);
      case Effect.Remove remove -> dropThrough(remove.partition(), last(remove.slots()));
      case Effect.Rewrite rewrite -> dropThrough(rewrite.partition(), last(rewrite.slots()));
      case Effect.SetPart(var _, var part) -> tails.remove(part.id());
      case Effect.Drop _ -> clear();
      case Effect.Append _,
          Effect.Remember _,
          Effect.Reach _,
          Effect.SetHiding _,
          Effect.SetNote _,
          Effect.Define _,
          Effect.PutEntries _,
          Effect.PurgeEntries _,
          Effect.Lock _,
          Effect.Unlock _,
          Effect.ForgetPart _,
          Effect.EndMove _ -> {}
    }
  }

  synchronized void clear() {
    if (!tails.isEmpty() || bytes > 0) {
      tails.clear();
      oldestFirst.clear();
      bytes = 0;
    }
  }

  /** A partition's changes after one position and up to another, if it has them all. */
  public synchronized Optional<List<CellVersion>> between(
      long partition, long after, long through) {
    bytesSinceRead = 0;
    Tail tail = tails.get(partition);
    if (tail == null || after < tail.floor) {
      return Optional.empty();
    }
    return Optional.of(
        tail.cells.reversed().stream()
            .takeWhile(cell -> cell.position() > after)
            .filter(cell -> cell.position() <= through)
            .toList()
            .reversed());
  }

  private void add(CellVersion cell) {
    tails.computeIfAbsent(cell.partition(), _ -> new Tail(cell.position() - 1)).cells.addLast(cell);
    oldestFirst.addLast(cell);
    bytes += held(cell);
    bytesSinceRead += held(cell);
    while (bytes > (bytesSinceRead > 2 * MAX_BYTES ? UNREAD_BYTES : MAX_BYTES)) {
      CellVersion oldest = oldestFirst.removeFirst();
      bytes -= held(oldest);
      dropThrough(oldest.partition(), oldest.position());
    }
  }

  private void dropThrough(long partition, long position) {
    Tail tail = tails.get(partition);
    if (tail != null) {
      tail.dropThrough(position);
    }
  }

  private static long last(List<Slot> slots) {
    return slots.stream().mapToLong(Slot::position).max().orElse(0);
  }

  private static long held(CellVersion cell) {
    return (long) CELL_OVERHEAD_BYTES + cell.weight() - (cell.loaded() ? 0 : cell.size());
  }
}
