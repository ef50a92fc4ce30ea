package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Warning;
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

  /** An election and a request's deadline fit in it. */
  private static final long WARNING_SECONDS = 15;

  private final Ledger ledger;
  private final BackgroundTasks tasks;
  private final Watchlist<Long, DatastoreState> locked =
      new Watchlist<>(it -> it.anyPart(part -> !part.intents().isEmpty()));
  private final Map<Attempt, Deadline> due = new HashMap<>();

  private volatile long oldestMicros;
  private volatile List<Warning> warnings = List.of();

  IntentResolver(Ledger ledger, BackgroundTasks tasks) {
    this.ledger = ledger;
    this.tasks = tasks;
  }

  void reset() {
    due.clear();
    oldestMicros = 0;
    warnings = List.of();
  }

  long oldestMicros() {
    return oldestMicros;
  }

  List<Warning> warnings() {
    return warnings;
  }

  long step(ShardReplica replica) {
    Map<Attempt, List<Resolve.Target>> open = new LinkedHashMap<>();
    Map<Attempt, Long> prepared = new HashMap<>();
    for (DatastoreState datastore : locked.in(replica.state().datastores())) {
      for (PartitionState part : datastore.parts()) {
        for (int i = 0;
            part.status() == PartitionState.Status.OWNED && i < part.intents().size();
            i++) {
          Intent intent = part.intents().get(i);
          CellRef cell = new CellRef(datastore.definition().id(), intent.locks().getFirst().key());
          prepared.merge(intent.attempt(), intent.prepared(), Math::min);
          open.computeIfAbsent(intent.attempt(), _ -> new ArrayList<>())
              .add(new Resolve.Target(0, cell, false));
        }
      }
    }
    due.keySet().retainAll(open.keySet());
    open.keySet().forEach(it -> due.computeIfAbsent(it, _ -> Deadline.inMillis(PATIENCE_MILLIS)));
    prepared.keySet().removeIf(it -> !requireNonNull(due.get(it)).passed());
    report(replica, prepared);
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

  /** Takes the attempts that are overdue, with the positions at which they prepared. */
  private void report(ShardReplica replica, Map<Attempt, Long> overdue) {
    long clock = replica.state().clock();
    oldestMicros = clock - overdue.values().stream().reduce(clock, Math::min);
    warnings =
        overdue.entrySet().stream()
            .filter(it -> clock - it.getValue() >= WARNING_SECONDS * 1_000_000)
            .map(it -> ledger.shardOf(it.getKey().ledgerRow()))
            .distinct()
            .sorted()
            .map(shard ->
                "cells on %s have been locked for over %d s, waiting for a verdict from %s"
                    .formatted(replica.id().name(), WARNING_SECONDS, shard))
            .map(detail -> new Warning("transaction-unresolved", detail))
            .toList();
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
