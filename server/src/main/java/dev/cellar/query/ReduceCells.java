package dev.cellar.query;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.Snapshot;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.shard.scan.WalkRequest;
import dev.cellar.shard.scan.Walks;
import dev.cellar.sql.LargeReads;
import org.jspecify.annotations.Nullable;

/** Has a shard walk on through a range, and reduce the cells that a query chooses. */
@JsonTypeName("ReduceCells")
record ReduceCells(WalkRequest walk, int maxRows, Selection selection, Reduction reduction)
    implements Message.Query<ReduceCells.Reduced> {
  /**
   * @param next null if the range is done
   * @param bytes the weight of the cells that were looked at
   */
  record Reduced(
      Reducer.Partial partial, @Nullable ScanPlace next, Snapshot snapshot, long bytes) {}

  Reduced run(ShardReplica replica, Walks walks) {
    if (reduction instanceof FirstCells) {
      return step(replica, walks);
    }
    // The request may last for minutes, and must not keep its turn at large bodies for so long.
    try (LargeReads _ = LargeReads.begin()) {
      return step(replica, walks);
    }
  }

  private Reduced step(ShardReplica replica, Walks walks) {
    Walks.Step<Selection.Sink> step =
        walks.step(replica, walk, maxRows, () -> selection.sink(reduction.start()));
    return new Reduced(
        step.sink().reducer.partial(), step.next(), step.snapshot(), step.sink().bytes());
  }
}
