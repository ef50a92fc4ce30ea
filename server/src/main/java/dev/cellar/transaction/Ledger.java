package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.model.Attempt;
import dev.cellar.model.CellOp;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.Dispatch;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.shard.intents.Vote;
import dev.cellar.shard.partitions.Survivors;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The hidden datastore of verdicts, as any node reaches it. The first transaction makes it. */
public record Ledger(ShardRouter router) {
  /** No user can name it, so it is never dropped. */
  public DatastoreDescriptor datastore() {
    DatastoreDescriptor known =
        router.directory().catalog().datastores().get(DatastoreNames.LEDGER);
    if (known != null && known.usable()) {
      return known;
    }
    DatastoreSettings settings = DatastoreSettings.of(Partitioning.HASH, 0);
    return new DatastoreService(router)
        .create(DatastoreNames.LEDGER, 0, settings, Map.of())
        .datastore();
  }

  /** The shard that the map names for a row. */
  String shardOf(Bytes row) {
    return datastore().partitionOf(LedgerRow.key(row).token()).shard();
  }

  long clockAt(Bytes row, Deadline deadline) {
    return router.directory().callLeader(shardOf(row), new Survivors.ShowClock(), deadline);
  }

  /** The commit of a key, for as long as it is promised to be remembered. */
  public Optional<LedgerEntry> entryOf(TransactionKey key) {
    List<CellOp> get = List.of(CellOp.get(LedgerRow.key(key.row())));
    Outcome got =
        new Dispatch(router).run(datastore(), get, false, ReadConsistency.STRONG).getFirst();
    if (got instanceof Outcome.Failed(var problem) && !got.equals(Outcome.ABSENT)) {
      throw problem.exception();
    }
    return got instanceof Outcome.Found(var cell)
        ? Optional.of(LedgerEntry.of(requireNonNull(cell.body())))
        : Optional.empty();
  }

  LedgerVerdict commit(Commit commit, Deadline deadline) {
    return call(commit.own().attempt(), commit, deadline);
  }

  /** Aborts an attempt unless it has committed. */
  LedgerVerdict abort(
      Attempt attempt, long fingerprint, @Nullable Vote refusal, Deadline deadline) {
    return call(attempt, new Abort(datastore().id(), attempt, fingerprint, refusal), deadline);
  }

  private LedgerVerdict call(Attempt attempt, Message<LedgerVerdict> message, Deadline deadline) {
    return new FanOut(router, datastore(), ReadConsistency.STRONG, deadline)
        .token(LedgerRow.key(attempt.ledgerRow()).token(), message);
  }
}
