package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.CellCounter;
import dev.cellar.sql.CellReader;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Counts what each of some groups has left to do on one shard.
 *
 * @param maxRows about how many rows it may look at for each group
 */
@JsonTypeName("MeasureLag")
record MeasureLag(TokenScope scope, List<GroupDescriptor> groups, int maxRows)
    implements Message.Query<TokenScope.Covered<List<Lag>>> {
  /** Even with nothing left to spend, a count looks this far, to find the oldest change. */
  private static final int LEAST_ROWS = 64;

  /** Resting changes can be many, so they are looked up only for so long after an erasure. */
  private static final long RECENT_MICROS = 60_000_000;

  TokenScope.Covered<List<Lag>> run(ShardReplica replica) {
    return replica.read(
        ReadConsistency.STRONG,
        view ->
            scope.answer(
                view.state(),
                pieces -> groups.stream().map(group -> measure(view, pieces, group)).toList()));
  }

  /** Why some changes of a partition cannot go on, in words that follow the group's name. */
  static Optional<String> stall(PartitionState partition, GroupDescriptor group) {
    GroupNotes.Summary summary = GroupNotes.summary(partition, group).orElse(null);
    if (summary != null && summary.stalled()) {
      return Optional.of(
          "has no room for more dead letters in partition %d; replay or discard some"
              .formatted(partition.id()));
    }
    // Leases alone may fill the room too, but they end soon.
    return summary != null
            && GroupNotes.isFull(partition, group, summary)
            && !GroupNotes.progress(partition, group).orElseThrow().lanes().resting().isEmpty()
        ? Optional.of(
            "has so many keys waiting for a retry in partition %d that other keys wait too"
                .formatted(partition.id()))
        : Optional.empty();
  }

  private Lag measure(ReadView view, List<TokenScope.Piece> pieces, GroupDescriptor group) {
    Count count = new Count(group, maxRows);
    Lag lag = Lag.NONE;
    for (TokenScope.Piece piece : pieces) {
      Optional<GroupProgress> progress = GroupNotes.progress(piece.partition(), group);
      if (progress.isPresent()) {
        GroupReader reader = new GroupReader(view, scope.datastore(), piece.partition());
        lag = lag.plus(count.of(reader, piece.range(), withoutErased(reader, progress.get())));
      }
    }
    return lag;
  }

  /**
   * The progress as it will be once {@link ForgetErased} has run. Until then an erasure's deletes
   * would count as held, and the group would seem to have nothing left to do.
   */
  private static GroupProgress withoutErased(GroupReader reader, GroupProgress progress) {
    boolean recent = reader.view().now() - EraseRow.lastErasure(reader.partition()) < RECENT_MICROS;
    Set<Long> erased = ForgetErased.erased(reader, progress, recent);
    return erased.isEmpty() ? progress : progress.forgetting(erased);
  }

  /** One group's counting, within its allowance of rows. */
  private static final class Count {
    private static final int PAGE_ROWS = 2000;

    private final GroupDescriptor group;
    private long rowsLeft;

    /** Delayed messages have an allowance of their own, so that they spoil no other count. */
    private long delayedRowsLeft;

    Count(GroupDescriptor group, int maxRows) {
      this.group = group;
      rowsLeft = maxRows;
      delayedRowsLeft = 2L * maxRows;
    }

    Lag of(GroupReader reader, TokenRange range, GroupProgress progress) {
      PartitionState partition = reader.partition();
      long now = reader.view().now();
      long leased =
          progress
              .lanes()
              .leases()
              .filter(it -> it.partition() == partition.id() && it.deadline() > now)
              .mapToLong(Lease::count)
              .sum();
      long resting = progress.lanes().resting().values().stream().mapToLong(LanePage::size).sum();
      int stalled = stall(partition, group).isPresent() ? 1 : 0;
      return new Lag(0, true, 0, leased, resting, 0, 0, 0, stalled)
          .plus(inLanes(reader, range, progress))
          .plus(
              reader
                  .view()
                  .query(reader.datastore(), cells -> inSql(reader, cells, range, progress)));
    }

    /** What lanes owe. Only the stretches that they span are read. */
    private Lag inLanes(GroupReader reader, TokenRange range, GroupProgress progress) {
      Predicate<CellVersion> counted =
          progress.owed().and(progress.setAside().negate()).and(reader.wanted(group.settings()));
      List<KeyLane> lanes =
          progress
              .lanes()
              .all()
              .filter(lane -> range.contains(lane.token()))
              .sorted(Comparator.comparingLong(KeyLane::after))
              .toList();
      long now = reader.view().now();
      Lag lag = Lag.NONE;
      long through = 0;
      for (KeyLane lane : lanes) {
        if (lane.notBefore() != 0 && lane.last() == lane.after() + 1 && lane.last() > through) {
          lag = lag.plus(Lag.waiting(1, true, Math.max(0, now - lane.last())));
          through = lane.last();
        }
        while (through < lane.last()) {
          int rows = (int) Math.min(PAGE_ROWS, rows());
          PartitionChanges page =
              PartitionChanges.outline(
                  reader.view(),
                  reader.datastore(),
                  reader.partition(),
                  Math.max(through, lane.after()),
                  progress.frontier(),
                  rows);
          List<CellVersion> owed =
              page.cells().stream()
                  .filter(it ->
                      it.position() <= progress.frontier() && range.contains(it.key().token()))
                  .filter(counted)
                  .toList();
          through = page.complete() ? Math.max(page.through(), lane.last()) : page.through();
          rowsLeft -= page.cells().size();
          boolean spent = rowsLeft <= 0 && through < progress.frontier();
          long age = owed.isEmpty() ? 0 : Math.max(0, now - owed.getFirst().position());
          lag = lag.plus(Lag.waiting(owed.size(), !spent, age));
          if (spent) {
            return lag;
          }
        }
      }
      return lag;
    }

    /** What lies beyond the frontier, behind dead letters, and delayed. */
    private Lag inSql(
        GroupReader reader, CellReader cells, TokenRange range, GroupProgress progress)
        throws SQLException {
      CellCounter counter =
          new CellCounter(cells.sql(), cells.table(), group.settings().columns(), reader.queue());
      long now = reader.view().now();
      boolean ordered = !progress.terms().unordered();
      List<Bytes> blockedRows =
          ordered ? progress.blocked().stream().map(BlockedRow::row).toList() : List.of();
      long after = Delays.of(reader.partition()).skip(progress.frontier());
      Lag lag = Lag.NONE;
      for (PartitionState.Segment segment : reader.partition().segments()) {
        if (after < segment.lastPosition()) {
          lag =
              lag.plus(
                  waiting(
                      counter.filed(segment.partition(), after, range, blockedRows, rows()), now));
        }
        if (reader.queue() && segment.lastPosition() > 0) {
          long rows = Math.max(LEAST_ROWS, delayedRowsLeft);
          CellCounter.Tally delayed = counter.delayed(segment.partition(), range, rows);
          delayedRowsLeft -= delayed.examined();
          lag =
              lag.plus(new Lag(0, delayed.examined() < rows, 0, 0, 0, 0, 0, delayed.matched(), 0));
        }
      }
      for (BlockedRow blocked : progress.blocked()) {
        if (range.contains(blocked.token())) {
          boolean dead = blocked.parked() != null;
          long done = blocked.lane().after() + (dead ? 1 : 0);
          Lag row =
              ordered
                  ? waiting(counter.ofRow(blocked.token(), blocked.row(), done, rows()), now)
                  : Lag.waiting(dead ? 0 : 1, true, now - done);
          lag = lag.plus(dead ? new Lag(0, row.exact(), 0, 0, 0, 1, row.changes(), 0, 0) : row);
        }
      }
      return lag;
    }

    private long rows() {
      return Math.max(LEAST_ROWS, rowsLeft);
    }

    private Lag waiting(CellCounter.Tally tally, long now) {
      boolean exact = tally.examined() < rows();
      rowsLeft -= tally.examined();
      long age = tally.matched() == 0 ? 0 : Math.max(0, now - tally.oldest());
      return Lag.waiting(tally.matched(), exact, age);
    }
  }
}
