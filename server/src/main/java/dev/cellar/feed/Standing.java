package dev.cellar.feed;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.shard.Note;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Where a group stands in one partition, and every rule by which that changes.
 *
 * <p>Invariant: a wanted change is done if its position is at most {@code main.after} and, where
 * its row is aside, at most that row's {@code lane.after}. While a lease is out, no row is set
 * aside or taken back, so the lease's bounds say exactly which changes it holds.
 */
record Standing(Terms terms, Lane main, Turn turn, List<Aside> asides) {
  static final int MAX_ASIDES = 1000;
  static final int MAX_ASIDE_BYTES = Note.MAX_BYTES * 3 / 4;
  private static final long FIRST_BACK_OFF_MICROS = 1_000_000;
  private static final long LAST_BACK_OFF_MICROS = 300_000_000;
  private static final String LAPSED = "its lease lapsed: the consumer died or took too long";

  /**
   * What the partition has taken from the group's definition.
   *
   * @param purged whether it was placed behind the purge mark, and must be rewound
   */
  record Terms(ConsumerGroup.Edition edition, boolean paused, boolean purged) {}

  /** Doubles with each failure. */
  static long backOff(int failures) {
    return Math.min(LAST_BACK_OFF_MICROS, FIRST_BACK_OFF_MICROS << Math.min(failures - 1, 20));
  }

  /** Purging must leave every change after this. */
  long hold() {
    return asides.stream().mapToLong(aside -> aside.lane().after()).reduce(main.after(), Math::min);
  }

  /** The row to serve before the main lane, if any. */
  Optional<Aside> catchingUp() {
    return asides.stream().filter(aside -> aside.parked() == null).findFirst();
  }

  Lane lane(@Nullable Bytes row) {
    return asides.stream()
        .filter(aside -> aside.row().equals(row))
        .map(Aside::lane)
        .findAny()
        .orElse(main);
  }

  /** The changes that go through a row's lane, or through the main one. */
  Predicate<Cell> inLane(@Nullable Bytes row) {
    if (row != null) {
      return cell -> cell.key().row().equals(row) && cell.position() <= main.after();
    }
    Set<Bytes> rows = asides.stream().map(Aside::row).collect(Collectors.toSet());
    return cell -> !rows.contains(cell.key().row());
  }

  /** A lane's changes are done up to a position. A row that has caught up is no longer aside. */
  Standing done(@Nullable Bytes row, long through) {
    Standing free = with(turn.free());
    return row != null && through >= main.after()
        ? free.with(without(row))
        : free.with(row, lane(row).reaching(through));
  }

  /** Nobody acknowledged the lease in time. {@code first} is its first change, unless erased. */
  Standing lapsed(
      Lease lease, long partition, @Nullable Cell first, int maxAttempts, long room, long now) {
    return lease.partition() != partition
        ? with(turn.free())
        : failedWhole(lease, first, new Failure(LAPSED, 0L, maxAttempts, room, now));
  }

  /**
   * How an attempt failed.
   *
   * @param delayMicros null for the usual back-off
   * @param room the bytes that this group's asides may take in all
   */
  record Failure(String error, @Nullable Long delayMicros, int maxAttempts, long room, long now) {
    long retryAt(int failures) {
      return now + (delayMicros == null ? backOff(failures) : delayMicros);
    }
  }

  /** A batch failed, and no change was named. Only a change that was alone can be blamed. */
  Standing failedWhole(Lease lease, @Nullable Cell first, Failure failure) {
    if (lease.count() == 1) {
      return first == null ? with(turn.free()) : failed(lease, first, failure);
    }
    Lane lane = lane(lease.row()).failingAt(lease.first()).suspecting(lease.through());
    return with(lease.row(), lane).with(turn.resting(failure.retryAt(lane.failures()), false));
  }

  /** One change failed, and those before it are done. */
  Standing failed(Lease lease, Cell culprit, Failure failure) {
    Lane lane = lane(lease.row()).failingAt(culprit.position());
    boolean spent = lane.failures() >= failure.maxAttempts;
    if (spent) {
      List<Aside> more = new ArrayList<>(without(culprit.key().row()));
      more.add(Aside.parking(culprit, lane.failures(), failure.error, failure.now));
      boolean fits =
          more.size() <= MAX_ASIDES && more.stream().mapToInt(Aside::bytes).sum() <= failure.room;
      if (fits) {
        return new Standing(terms, main.reaching(culprit.position()), turn.free(), more);
      }
    }
    return with(lease.row(), lane).with(turn.resting(failure.retryAt(lane.failures()), spent));
  }

  /** Replays or discards the chosen dead letters. That may make room, so a stall ends. */
  Standing freeing(Predicate<Aside> chosen, boolean replay) {
    List<Aside> changed =
        asides.stream()
            .map(
                aside -> aside.parked() != null && chosen.test(aside) ? aside.freed(replay) : aside)
            .toList();
    boolean resume = turn.stalled() && turn.lease() == null && !changed.equals(asides);
    return new Standing(terms, main, resume ? turn.free() : turn, changed);
  }

  /** Goes to a position, with no lease. Dead letters before it stay; later ones come again. */
  Standing placed(Terms newTerms, long after) {
    return new Standing(
        newTerms,
        Lane.after(after),
        Turn.FIRST,
        asides.stream().filter(aside -> aside.lane().after() < after).toList());
  }

  Standing with(Turn changed) {
    return new Standing(terms, main, changed, asides);
  }

  Standing with(Terms changed) {
    return new Standing(changed, main, turn, asides);
  }

  private Standing with(List<Aside> changed) {
    return new Standing(terms, main, turn, changed);
  }

  private Standing with(@Nullable Bytes row, Lane lane) {
    return row == null
        ? new Standing(terms, lane, turn, asides)
        : with(asides.stream().map(it -> it.row().equals(row) ? it.in(lane) : it).toList());
  }

  private List<Aside> without(Bytes row) {
    return asides.stream().filter(aside -> !aside.row().equals(row)).toList();
  }
}
