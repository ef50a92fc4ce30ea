package dev.cellar.shard.intents;

import dev.cellar.api.ErrorCode;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.shard.sequencer.DecisionContext;
import java.util.Optional;

/**
 * Finds a handler's write that was made under an idempotency key: by release 0.1.0, or because it
 * did not fit in a transaction. A transaction's own write leaves no such record.
 */
final class KeyedWrites {
  /** In format 1, these bits of a record's fingerprint count the refusals that came before it. */
  private static final int REFUSALS = 0x7f;

  /** This bit says that the last of them was a 413. */
  private static final int TOO_LARGE = 0x80;

  private KeyedWrites() {}

  /**
   * The refusal of a write that has been made. Its detail is the memo that the Java client would
   * have left.
   */
  static Optional<Outcome> made(DecisionContext context, PlacedOp placed) {
    return Optional.ofNullable(placed.op().id())
        .flatMap(id -> context.firstResult(placed.datastore(), placed.op().key(), id))
        .filter(first -> !first.refused())
        .map(first -> Outcome.Failed.of(ErrorCode.IDEMPOTENCY_CONFLICT, memo(first.fingerprint())));
  }

  private static String memo(long fingerprint) {
    ErrorCode last =
        (fingerprint & TOO_LARGE) != 0 ? ErrorCode.TOO_LARGE : ErrorCode.PRECONDITION_FAILED;
    return (fingerprint & REFUSALS) == 0 ? "" : (fingerprint & REFUSALS) + " " + last.wireName();
  }
}
