package dev.cellar.consumer;

import dev.cellar.model.CellVersion;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.LongStream;

/**
 * Chooses one poll's batch. It is shown a partition's changes in order of position, and says which
 * stretches need not be read. It takes the changes of keys that are neither leased nor resting.
 */
final class BatchChoice {
  /**
   * What a poll has read up to a position.
   *
   * @param scanned the keys whose lanes were ready, and had something up to there
   * @param skipped for each key that was held, the span of its changes after the frontier
   */
  record Pass(
      long through, List<CellVersion> taken, List<KeyLane.Key> scanned, List<KeyLane> skipped) {}

  /**
   * The most that a batch may have.
   *
   * @param room the bytes that the group's lanes may take in all
   */
  record Limits(int changes, long bytes, int maxAttempts, long room) {}

  private final GroupProgress progress;
  private final Limits limits;
  private final Predicate<CellVersion> wanted;
  private final Predicate<CellVersion> delayed;
  private final Predicate<CellVersion> setAside;
  private final List<CellVersion> taken = new ArrayList<>();
  private final Set<KeyLane.Key> keys = new HashSet<>();
  private final Map<KeyLane.Key, LongStream.Builder> skipped = new LinkedHashMap<>();
  private long room;
  private long bytes;
  private boolean alone;

  /** {@code delayed} tells the messages that take room in {@link Lease#delayed}. */
  BatchChoice(
      GroupProgress progress,
      Limits limits,
      Predicate<CellVersion> wanted,
      Predicate<CellVersion> delayed) {
    this.progress = progress;
    this.limits = limits;
    this.wanted = wanted;
    this.delayed = delayed;
    setAside = progress.setAside();
    room = limits.room - progress.lanes().bytes() - Lease.BYTES;
  }

  /** The ready lanes that owe something after a position. */
  List<KeyLane> readyAfter(long position) {
    return progress.lanes().ready().lanes().stream().filter(it -> it.last() > position).toList();
  }

  /** Where to read on, once all up to a position has been shown. */
  long resumeAfter(long position) {
    long next =
        readyAfter(position).stream()
            .mapToLong(KeyLane::after)
            .reduce(progress.frontier(), Math::min);
    return Math.max(position, next);
  }

  /** False if the batch ends before this change. */
  boolean show(CellVersion cell) {
    long position = cell.position();
    KeyLane.Key key = progress.keyOf(cell);
    KeyLane lane = progress.lanes().ready().get(key);
    if ((position <= progress.frontier() && (lane == null || !lane.owes(cell)))
        || setAside.test(cell)
        || !wanted.test(cell)) {
      return true;
    }
    boolean fresh = lane == null && !keys.contains(key);
    if (fresh && (skipped.containsKey(key) || progress.lanes().held(key) != null)) {
      skipped.computeIfAbsent(key, _ -> LongStream.builder()).add(position);
      return true;
    }
    boolean single = progress.cursorOf(key).goesAlone(position, limits.maxAttempts);
    long needed =
        (fresh ? (long) KeyLane.BYTES + key.token().length() : 0)
            + (delayed.test(cell) ? Lease.DELAYED_BYTES : 0);
    // A ready lane is served whatever the room, since only that makes more.
    if (taken.isEmpty()
        ? fresh && needed > room
        : single
            || isFull()
            || (needed > 0 && needed > room)
            || bytes + cell.weight() > limits.bytes) {
      return false;
    }
    taken.add(cell);
    keys.add(key);
    room -= needed;
    bytes += cell.weight();
    alone = single;
    return true;
  }

  boolean isFull() {
    return alone || taken.size() == limits.changes;
  }

  List<CellVersion> taken() {
    return taken;
  }

  /**
   * The outcome, up to a position through which every change has been shown.
   *
   * @param delivered those taken up to there, less any that their bodies have ruled out
   */
  Pass pass(long through, List<CellVersion> delivered) {
    List<KeyLane> spans = new ArrayList<>();
    skipped.forEach((key, positions) -> {
      var span = positions.build().filter(it -> it <= through).summaryStatistics();
      if (span.getCount() > 0) {
        spans.add(KeyLane.of(key, progress.main().reaching(span.getMin() - 1), span.getMax()));
      }
    });
    List<KeyLane.Key> scanned =
        readyAfter(0).stream().filter(it -> it.after() < through).map(KeyLane::key).toList();
    return new Pass(through, delivered, scanned, spans);
  }
}
