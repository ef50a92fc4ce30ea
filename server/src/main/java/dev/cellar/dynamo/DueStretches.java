package dev.cellar.dynamo;

import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Which of one partition's changes the sweeper must read, and when. It reads each change once, and
 * remembers only the stretches of positions whose items will expire. It reads one again when a
 * quarter of those have, or when the first has waited a time that grows with the partition.
 */
final class DueStretches {
  static final int PAGE_ROWS = 1000;

  /** So stragglers have a partition read again at 100 rows a second at most, up to the limit. */
  private static final long WAIT_MICROS_PER_ROW = 10_000;

  private static final long MAX_WAIT_MICROS = 6 * 3_600_000_000L;

  /** Items that are rewritten long before they expire would add stretches without end. */
  static final int MAX_STRETCHES = 8192;

  /** The changes after one position and up to another. */
  record Span(long after, long through) {}

  /** {@code first} and {@code quarter} are when so many of its items will have expired. */
  private record Stretch(Span span, long rows, long first, long quarter) {
    Stretch join(Stretch later) {
      return new Stretch(
          new Span(span.after, later.span.through),
          rows + later.rows,
          Math.min(first, later.first),
          Math.min(quarter, later.quarter));
    }
  }

  private final NavigableMap<Long, Stretch> stretches = new TreeMap<>();
  private long surveyed;
  private long rows;

  /** What to read now, if anything: a stretch that is due, or else the changes that are new. */
  Optional<Span> next(long lastPosition, long now) {
    long wait = Math.min(MAX_WAIT_MICROS, rows * WAIT_MICROS_PER_ROW);
    return stretches.values().stream()
        .filter(it -> it.quarter <= now || it.first <= now - wait)
        .map(Stretch::span)
        .findFirst()
        .or(() ->
            Optional.of(new Span(surveyed, lastPosition)).filter(it -> it.after < it.through));
  }

  /**
   * Notes that a span which {@link #next} gave has been dealt with up to a position.
   *
   * @param count how many changes that was
   * @param dueTimes when those of them that are left will expire
   */
  void read(Span span, long reached, int count, List<Long> dueTimes) {
    Stretch known = remove(span.after);
    if (known == null) {
      surveyed = reached;
    } else if (reached < span.through) {
      add(
          new Stretch(
              new Span(reached, span.through),
              Math.max(0, known.rows - count),
              known.first,
              known.quarter));
    }
    if (dueTimes.isEmpty()) {
      return;
    }
    List<Long> sorted = dueTimes.stream().sorted().toList();
    Stretch left =
        new Stretch(
            new Span(span.after, reached), count, sorted.getFirst(), sorted.get(sorted.size() / 4));
    Stretch last = stretches.isEmpty() ? null : stretches.lastEntry().getValue();
    if (last != null && last.span.through == span.after && last.rows + count <= PAGE_ROWS) {
      remove(last.span.after);
      left = last.join(left);
    }
    add(left);
    if (stretches.size() > MAX_STRETCHES) {
      joinPairs();
    }
  }

  int size() {
    return stretches.size();
  }

  private void joinPairs() {
    List<Stretch> all = List.copyOf(stretches.values());
    for (int i = 1; i < all.size(); i += 2) {
      stretches.remove(all.get(i).span.after);
      stretches.put(all.get(i - 1).span.after, all.get(i - 1).join(all.get(i)));
    }
  }

  private void add(Stretch stretch) {
    stretches.put(stretch.span.after, stretch);
    rows += stretch.rows;
  }

  private @Nullable Stretch remove(long after) {
    Stretch removed = stretches.remove(after);
    rows -= removed == null ? 0 : removed.rows;
    return removed;
  }
}
