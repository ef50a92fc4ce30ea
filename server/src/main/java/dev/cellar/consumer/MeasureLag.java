package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.CellCounter;
import dev.cellar.sql.CellReader;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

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

  TokenScope.Covered<List<Lag>> run(ShardReplica replica) {
    return replica.read(
        ReadConsistency.STRONG,
        view ->
            scope.answer(
                view.state(),
                pieces -> groups.stream().map(group -> measure(view, pieces, group)).toList()));
  }

  private Lag measure(ReadView view, List<TokenScope.Piece> pieces, GroupDescriptor group) {
    return view.query(
        scope.datastore(),
        reader -> {
          Count count = new Count(reader, group.settings().columns(), view.now(), maxRows);
          Lag lag = Lag.NONE;
          for (TokenScope.Piece piece : pieces) {
            Optional<GroupProgress> progress = GroupNotes.progress(piece.partition(), group);
            if (progress.isPresent()) {
              lag = lag.plus(count.of(piece, progress.get()));
            }
          }
          return lag;
        });
  }

  /** One group's counting, within its allowance of rows. */
  private static final class Count {
    private final CellCounter counter;
    private final long now;
    private long rowsLeft;

    Count(CellReader reader, List<Bytes> columns, long now, int maxRows) {
      counter = new CellCounter(reader.sql(), reader.table(), columns);
      this.now = now;
      rowsLeft = maxRows;
    }

    Lag of(TokenScope.Piece piece, GroupProgress progress) throws SQLException {
      Lease lease = progress.next().lease();
      int leased =
          lease != null && lease.partition() == piece.partition().id() && lease.deadline() > now
              ? lease.count()
              : 0;
      Lag lag = new Lag(0, true, 0, leased, 0, 0, progress.next().stalled() ? 1 : 0);
      List<Bytes> blockedRows = progress.blocked().stream().map(BlockedRow::row).toList();
      for (PartitionState.Segment segment : piece.partition().segments()) {
        long after = progress.main().after();
        if (after < segment.lastPosition()) {
          var tally = counter.filed(segment.partition(), after, piece.range(), blockedRows, rows());
          lag = lag.plus(waiting(tally));
        }
      }
      for (BlockedRow blocked : progress.blocked()) {
        if (piece.range().contains(blocked.token())) {
          boolean dead = blocked.parked() != null;
          long after = blocked.lane().after() + (dead ? 1 : 0);
          Lag row = waiting(counter.ofRow(blocked.token(), blocked.row(), after, rows()));
          lag = lag.plus(dead ? new Lag(0, row.exact(), 0, 0, 1, row.changes(), 0) : row);
        }
      }
      return lag;
    }

    private long rows() {
      return Math.max(LEAST_ROWS, rowsLeft);
    }

    private Lag waiting(CellCounter.Tally tally) {
      boolean exact = tally.examined() < rows();
      rowsLeft -= tally.examined();
      long age = tally.matched() == 0 ? 0 : Math.max(0, now - tally.oldest());
      return new Lag(tally.matched(), exact, age, 0, 0, 0, 0);
    }
  }
}
