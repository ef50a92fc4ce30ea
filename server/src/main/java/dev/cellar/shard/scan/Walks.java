package dev.cellar.shard.scan;

import dev.cellar.model.KeyRange;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.ShardReplica;
import dev.cellar.util.Deadline;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs the walks of one node, and holds what they share. */
public final class Walks {
  /** Keeps a step short where a filter is costly. */
  private static final long STEP_MILLIS = 250;

  /**
   * The end of one step of a scan.
   *
   * @param next null if nothing is left
   * @param rows how much was read, where a large body counts as many rows
   */
  public record Step<S>(S sink, @Nullable ScanPlace next, Snapshot snapshot, int rows) {}

  private final ScanBudget budget;
  private final ReadAhead readAhead = new ReadAhead();
  private final ReplacedCells.Cache replaced =
      new ReplacedCells.Cache(Runtime.getRuntime().maxMemory() / 16);

  /** {@code writes} changes with each write that the replica applies. */
  public Walks(LongSupplier writes) {
    budget = new ScanBudget(Runtime.getRuntime().availableProcessors(), writes);
  }

  public ReadAhead readAhead() {
    return readAhead;
  }

  /** Offers a new sink the next cells, as far as this shard has them and so many rows go. */
  public <S extends CellSink> Step<S> step(
      ShardReplica replica, WalkRequest request, int maxRows, Supplier<S> sinks) {
    if (!request.bulk()) {
      return step(replica, request, sinks, maxRows, () -> false);
    }
    KeyRange rest = request.place().rest();
    Snapshot snapshot = request.snapshot();
    // A wait for a time or for intents must not use up a turn, or count as work.
    if (!snapshot.equals(Snapshot.NONE)) {
      replica.reach(snapshot.time());
    }
    if (snapshot.fixed()
        && replica.state().earliestPrepared(request.datastore(), rest.tokens())
            <= snapshot.time()) {

      replica.read(request.consistency(), request.datastore(), rest, snapshot, _ -> true);
    }
    return budget.run(allowed ->
        step(
            replica,
            request,
            sinks,
            Math.min(maxRows, allowed),
            () -> allowed > ScanBudget.PACED_ROWS && budget.paced()));
  }

  private <S extends CellSink> Step<S> step(
      ShardReplica replica,
      WalkRequest request,
      Supplier<S> sinks,
      int maxRows,
      BooleanSupplier giveWay) {
    return replica.read(
        request.consistency(),
        request.datastore(),
        request.place().rest(),
        request.snapshot(),
        view -> {
          S sink = sinks.get();
          Deadline enough = Deadline.inMillis(STEP_MILLIS);
          Walk walk =
              new Walk(
                  view, request, sink, maxRows, () -> enough.passed() || giveWay.getAsBoolean());
          ScanPlace next =
              walk.run(range ->
                  replaced.of(
                      new ReplacedCells.Key(
                          replica.id(), request.datastore(), range, view.snapshot())));
          return new Step<>(sink, next, view.snapshot(), walk.rowsRead());
        });
  }
}
