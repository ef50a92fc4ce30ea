package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.Attempt;
import dev.cellar.model.CellRef;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.intents.Resolve;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Intent;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.Deadline;
import dev.cellar.util.Watchlist;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * On a shard's leader: finishes the transactions whose coordinators seem to have stopped. It asks
 * the ledger to abort each unless it has committed, and acts on the verdict. Doing so too early
 * costs only an attempt.
 */
final class IntentResolver {
  /** For each shard of the ledger, so that one which is down holds up only its own attempts. */
  static final int MAX_AT_ONCE = 256;

  private static final long PATIENCE_MILLIS = 2000;
  private static final long POLL_MILLIS = 250;

  private final Ledger ledger;
  private final BackgroundTasks tasks;
  private final Watchlist<Long, DatastoreState> locked =
      new Watchlist<>(it -> it.anyPart(part -> !part.intents().isEmpty()));
  private final Map<Attempt, Deadline> due = new HashMap<>();

  IntentResolver(Ledger ledger, BackgroundTasks tasks) {
    this.ledger = ledger;
    this.tasks = tasks;
  }

  void reset() {
    due.clear();
  }

  long step(ShardReplica replica) {
    Map<Attempt, List<Resolve.Target>> open = new LinkedHashMap<>();
    for (DatastoreState datastore : locked.in(replica.state().datastores())) {
      for (PartitionState part : datastore.parts()) {
        for (int i = 0;
            part.status() == PartitionState.Status.OWNED && i < part.intents().size();
            i++) {
          Intent intent = part.intents().get(i);
          CellRef cell = new CellRef(datastore.definition().id(), intent.locks().getFirst().key());
          open.computeIfAbsent(intent.attempt(), _ -> new ArrayList<>())
              .add(new Resolve.Target(0, cell, false));
        }
      }
    }
    due.keySet().retainAll(open.keySet());
    open.keySet().forEach(it -> due.computeIfAbsent(it, _ -> Deadline.inMillis(PATIENCE_MILLIS)));
    Map<String, Integer> asked = new HashMap<>();
    open.entrySet().stream()
        .filter(it -> requireNonNull(due.get(it.getKey())).passed())
        .filter(it ->
            asked.merge(ledger.shardOf(it.getKey().ledgerRow()), 1, Integer::sum) <= MAX_AT_ONCE)
        .forEach(it ->
            tasks.ensure(
                "resolving " + it.getKey().id().text(),
                () -> resolve(replica, it.getKey(), it.getValue())));
    return POLL_MILLIS;
  }

  private void resolve(ShardReplica replica, Attempt attempt, List<Resolve.Target> targets) {
    long time =
        ledger.abort(attempt, 0, null, ShardRouter.deadline())
                    instanceof LedgerVerdict.Committed committed
                && committed.by(attempt)
            ? committed.entry().time()
            : Resolve.ABORTED;
    replica.submit(new Resolve(attempt.id(), time, targets));
  }
}
