package dev.cellar.transaction;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.Attempt;
import dev.cellar.rpc.Message;
import dev.cellar.shard.intents.Vote;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Asks the ledger to abort an attempt unless it has committed, and for the verdict either way.
 *
 * @param refusal why the transaction failed, if that is to bind the requests with this fingerprint
 */
@JsonTypeName("Abort")
record Abort(long ledger, Attempt attempt, long fingerprint, @Nullable Vote refusal)
    implements Message<LedgerVerdict>, ShardOperation<LedgerVerdict> {

  /**
   * The verdict if any attempt of the key has committed. Another's entry may be purged at any time.
   */
  static Optional<LedgerVerdict> ifCommitted(LedgerRow row) {
    return row.entry()
        .map(entry -> {
          LedgerVerdict.Committed committed = new LedgerVerdict.Committed(entry, List.of());
          if (!committed.by(row.attempt())) {
            row.abort();
          }
          return committed;
        });
  }

  @Override
  public List<Lookup> lookups() {
    return List.of(LedgerRow.lookup(ledger, attempt));
  }

  @Override
  public LedgerVerdict decide(DecisionContext context) {
    LedgerRow row = new LedgerRow(context, ledger, attempt);
    return ifCommitted(row)
        .orElseGet(() -> {
          row.abort();
          if (refusal instanceof Vote.No no) {
            row.refuse(fingerprint, no);
          }
          return new LedgerVerdict.Rejected(null);
        });
  }
}
