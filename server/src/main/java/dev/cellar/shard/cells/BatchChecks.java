package dev.cellar.shard.cells;

import dev.cellar.model.CellOp;
import dev.cellar.model.RequestId;
import java.util.List;

/**
 * Makes the checks of an atomic batch safe under retries, though they have no ids of their own.
 *
 * <p>A failed check must bind the delayed copies of its batch, so it is remembered on its own cell,
 * under an id that every copy derives alike. A passed check needs no record: see {@code
 * CellDecision.guardsNothing}.
 */
final class BatchChecks {
  private BatchChecks() {}

  /** The operations, with an id for each check if the batch has a write with one. */
  static List<CellOp> identified(long datastore, List<CellOp> ops) {
    if (ops.stream().noneMatch(op -> op.kind() == CellOp.Kind.CHECK)) {
      return ops;
    }
    // A router's ids for the writes that came without one differ from try to try, so a user's key
    // is preferred.
    CellOp anchor = null;
    RequestId id = null;
    for (CellOp op : ops) {
      RequestId own = op.id();
      if (op.writes()
          && own != null
          && (id == null || own.lifetime().compareTo(id.lifetime()) > 0)) {
        anchor = op;
        id = own;
      }
    }
    if (anchor == null || id == null) {
      return ops;
    }
    String batch = id.digest(datastore, anchor.key()).hex() + " " + anchor.refusalFingerprint();
    return ops.stream()
        .map(op ->
            op.kind() == CellOp.Kind.CHECK
                ? op.withId(
                    new RequestId(
                        "check " + op.fingerprint() + " " + batch, RequestId.Lifetime.RETRY))
                : op)
        .toList();
  }
}
