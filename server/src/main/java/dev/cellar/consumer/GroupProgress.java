package dev.cellar.consumer;

import dev.cellar.model.CellVersion;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.util.Backoff;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A group's progress in one partition, and every rule by which that changes. Changes are delivered
 * in lanes, each with its own cursor: the main lane, and one for each {@link BlockedRow}.
 *
 * <p>Invariant: a wanted change is done if its position is at most {@code main.after} and, where
 * its row is blocked, at most that row's {@code lane.after}. While a lease is out, no row is
 * blocked or unblocked, so the lease's bounds say exactly which changes it holds.
 */
public record GroupProgress(
    Terms terms, DeliveryCursor main, NextDelivery next, List<BlockedRow> blocked) {
  static final int MAX_BLOCKED_ROWS = 1000;
  static final int MAX_BLOCKED_BYTES = PartitionNote.MAX_BYTES * 3 / 4;
  private static final long FIRST_BACK_OFF_MICROS = 1_000_000;
  private static final long LAST_BACK_OFF_MICROS = 300_000_000;
  private static final String LAPSED = "its lease lapsed: the consumer died or took too long";

  /**
   * The partition's copy of the parts of the group's definition that it needs.
   *
   * @param purged whether it was placed behind the purge mark, and must be rewound
   * @param previous whether purging must leave the versions that its changes replaced
   */
  public record Terms(
      GroupDescriptor.Edition edition, boolean paused, boolean purged, boolean previous) {}

  /** Doubles with each failure. */
  static long backOff(int failures) {
    return Backoff.delay(FIRST_BACK_OFF_MICROS, LAST_BACK_OFF_MICROS, failures);
  }

  /** Purging must leave every change after this. */
  public long hold() {
    return blocked.stream().mapToLong(it -> it.lane().after()).reduce(main.after(), Math::min);
  }

  /** The row to serve before the main lane, if any. */
  Optional<BlockedRow> catchingUp() {
    return blocked.stream().filter(it -> it.parked() == null).findFirst();
  }

  DeliveryCursor lane(@Nullable Bytes row) {
    return blocked.stream()
        .filter(it -> it.row().equals(row))
        .map(BlockedRow::lane)
        .findAny()
        .orElse(main);
  }

  /** The changes that go through a row's lane, or through the main one. */
  Predicate<CellVersion> inLane(@Nullable Bytes row) {
    if (row != null) {
      return cell -> cell.key().row().equals(row) && cell.position() <= main.after();
    }
    Set<Bytes> rows = blocked.stream().map(BlockedRow::row).collect(Collectors.toSet());
    return cell -> !rows.contains(cell.key().row());
  }

  /** A lane's changes are done up to a position. A row that has caught up is no longer blocked. */
  GroupProgress done(@Nullable Bytes row, long through) {
    GroupProgress free = with(next.free());
    return row != null && through >= main.after()
        ? free.with(without(row))
        : free.with(row, lane(row).reaching(through));
  }

  /** Nobody acknowledged the lease in time. {@code first} is its first change, unless erased. */
  GroupProgress lapsed(
      Lease lease,
      long partition,
      @Nullable CellVersion first,
      int maxAttempts,
      long room,
      long now) {
    return lease.partition() != partition
        ? with(next.free())
        : failedWhole(lease, first, new Failure(LAPSED, 0L, maxAttempts, room, now));
  }

  /**
   * How an attempt failed.
   *
   * @param delayMicros null for the usual back-off
   * @param room the bytes that this group's blocked rows may take in all
   */
  record Failure(String error, @Nullable Long delayMicros, int maxAttempts, long room, long now) {
    long retryAt(int failures) {
      return now + (delayMicros == null ? backOff(failures) : delayMicros);
    }
  }

  /** A batch failed, and no change was named. Only a change that was alone can be blamed. */
  GroupProgress failedWhole(Lease lease, @Nullable CellVersion first, Failure failure) {
    if (lease.count() == 1) {
      return first == null ? with(next.free()) : failed(lease, first, failure);
    }
    DeliveryCursor lane = lane(lease.row()).failingAt(lease.first()).suspecting(lease.through());
    return with(lease.row(), lane).with(next.backingOff(failure.retryAt(lane.failures()), false));
  }

  /** One change failed, and those before it are done. */
  GroupProgress failed(Lease lease, CellVersion change, Failure failure) {
    DeliveryCursor lane = lane(lease.row()).failingAt(change.position());
    boolean spent = lane.failures() >= failure.maxAttempts;
    if (spent) {
      List<BlockedRow> more = new ArrayList<>(without(change.key().row()));
      more.add(BlockedRow.parking(change, lane.failures(), failure.error, failure.now));
      boolean fits =
          more.size() <= MAX_BLOCKED_ROWS
              && more.stream().mapToInt(BlockedRow::bytes).sum() <= failure.room;
      if (fits) {
        return new GroupProgress(terms, main.reaching(change.position()), next.free(), more);
      }
    }
    return with(lease.row(), lane).with(next.backingOff(failure.retryAt(lane.failures()), spent));
  }

  /** Replays or discards the chosen dead letters. That may make room, so a stall ends. */
  GroupProgress freeing(Predicate<BlockedRow> chosen, boolean replay) {
    List<BlockedRow> changed =
        blocked.stream()
            .map(it -> it.parked() != null && chosen.test(it) ? it.freed(replay) : it)
            .toList();
    boolean resume = next.stalled() && next.lease() == null && !changed.equals(blocked);
    return new GroupProgress(terms, main, resume ? next.free() : next, changed);
  }

  /** Goes to a position, with no lease. Dead letters before it stay; later ones come again. */
  GroupProgress placed(Terms newTerms, long after) {
    return new GroupProgress(
        newTerms,
        DeliveryCursor.after(after),
        NextDelivery.FIRST,
        blocked.stream().filter(it -> it.lane().after() < after).toList());
  }

  GroupProgress with(NextDelivery changed) {
    return new GroupProgress(terms, main, changed, blocked);
  }

  GroupProgress with(Terms changed) {
    return new GroupProgress(changed, main, next, blocked);
  }

  private GroupProgress with(List<BlockedRow> changed) {
    return new GroupProgress(terms, main, next, changed);
  }

  private GroupProgress with(@Nullable Bytes row, DeliveryCursor lane) {
    return row == null
        ? new GroupProgress(terms, lane, next, blocked)
        : with(blocked.stream().map(it -> it.row().equals(row) ? it.in(lane) : it).toList());
  }

  private List<BlockedRow> without(Bytes row) {
    return blocked.stream().filter(it -> !it.row().equals(row)).toList();
  }
}
