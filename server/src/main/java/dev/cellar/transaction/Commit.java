package dev.cellar.transaction;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.rpc.Message;
import dev.cellar.shard.LockWaits;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.intents.Share;
import dev.cellar.shard.intents.Vote;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.PlannedOperation;
import dev.cellar.shard.sequencer.ShardOperation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Asks the ledger to commit an attempt. The ledger's shard decides its own share in the same step,
 * with no locks. So where it has every cell, the whole transaction is this one operation, and a
 * retry still finds its outcome wherever the cells have gone.
 *
 * @param own the share of the ledger's shard, which may have no operations
 * @param prepared what the other shards have voted, or null if there are none
 * @param admitted see {@code MaxAgeCheck}
 */
@JsonTypeName("Commit")
record Commit(long ledger, Share own, long fingerprint, @Nullable Prepared prepared, long admitted)
    implements Message<LedgerVerdict> {

  /**
   * The sum of the votes for intents.
   *
   * @param time the latest of their positions
   * @param versions for every operation of the transaction, as in {@link LedgerEntry}
   */
  record Prepared(long time, List<Long> versions, Vote.Sizes sizes, LedgerEntry.Spread spread) {}

  LedgerVerdict run(ShardReplica replica) {
    own.admit(replica);
    replica.store().pace().await(ledger, 1);
    List<ShardOperation.Lookup> lookups = new ArrayList<>(own.lookups());
    lookups.add(LedgerRow.lookup(ledger, own.attempt()));
    return replica.submit(
        new PlannedOperation<>(lookups, own.bytes(), it -> decide(it, replica.waits())), admitted);
  }

  LedgerVerdict decide(DecisionContext context, LockWaits waits) {
    LedgerRow row = new LedgerRow(context, ledger, own.attempt());
    Optional<LedgerVerdict> earlier = Abort.ifCommitted(row);
    if (earlier.isPresent()) {
      return earlier.get();
    }
    Optional<Vote.No> refusal = row.refusal(fingerprint);
    if (refusal.isPresent() || row.aborted()) {
      return reject(row, refusal.orElse(null));
    }
    if (!own.attempt().timelyAt(context.nextPosition())) {
      // With no intents, the coordinator can set its deadline right and try again.
      Vote untimely = new Vote.Untimely();
      return prepared == null && !row.canAbort()
          ? new LedgerVerdict.Rejected(untimely)
          : reject(row, untimely);
    }
    long time = Math.max(context.nextPosition(), prepared == null ? 0 : prepared.time);
    context.advanceClock(time - 1);
    Vote vote =
        own.obstacle(context, waits, false)
            .orElseGet(() ->
                own.decide(context, time, prepared == null ? Vote.Sizes.NONE : prepared.sizes));
    if (!(vote instanceof Vote.Yes yes)) {
      if (vote instanceof Vote.No no) {
        row.refuse(fingerprint, no);
      }
      return reject(row, vote);
    }
    LedgerEntry entry = entry(time, yes.outcomes());
    if (prepared == null) {
      row.commit(entry, own.attempt().id().lifetime().micros());
    } else {
      LedgerKeeper.hold(context, ledger, row.key().token());
      // A recovery needs to know of it, and may bring back an intent that had been applied.
      row.commit(entry, RequestId.Lifetime.DAY.micros());
    }
    return new LedgerVerdict.Committed(entry, yes.outcomes());
  }

  /** A copy of this message may still come, after its coordinator has dropped the intents. */
  private static LedgerVerdict reject(LedgerRow row, @Nullable Vote reason) {
    row.abort();
    return new LedgerVerdict.Rejected(reason);
  }

  private LedgerEntry entry(long time, List<Outcome> outcomes) {
    List<Long> versions =
        new ArrayList<>(
            prepared == null ? Collections.nCopies(outcomes.size(), 0L) : prepared.versions);
    List<Long> positions = new ArrayList<>(Collections.nCopies(versions.size(), 0L));
    for (int i = 0; i < outcomes.size(); i++) {
      int index = own.ops().get(i).index();
      versions.set(index, LedgerEntry.versionOf(outcomes.get(i)));
      if (outcomes.get(i) instanceof Outcome.Written written) {
        positions.set(index, written.position());
      }
    }
    return new LedgerEntry(
        own.attempt().id().text(),
        time,
        fingerprint,
        versions,
        positions,
        prepared == null ? null : prepared.spread);
  }
}
