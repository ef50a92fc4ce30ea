package dev.cellar.shard;

import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Remembered;
import dev.cellar.cell.RequestId;
import java.util.Optional;

/**
 * What a write is told when its request id has been seen before.
 *
 * <p>A handler's refused write passes its id on to the next write of that cell. When the handler
 * runs again, the first must be refused again: were it told "done already", the next would take a
 * new id and take effect twice. So a success records how many refusals came before it.
 */
final class Repeats {
  /** The bits of a success's fingerprint that hold that count. */
  private static final int REFUSALS = 0xff;

  private Repeats() {}

  /** The fingerprint to remember a success by. Stored data depends on it. */
  static long ofSuccess(CellOp op, RequestId id) {
    return (op.fingerprint() & ~REFUSALS) | Math.min(id.refusals(), REFUSALS);
  }

  /** The same for a refusal, which binds the copies of one request and no other run's. */
  static long ofRefusal(CellOp op, RequestId id) {
    return op.fingerprint() ^ id.text().hashCode();
  }

  /** Empty if the earlier result does not bind this write, which is then decided afresh. */
  static Optional<Outcome> answer(Remembered first, CellOp op, RequestId id, boolean atomic) {
    if (first.refused()) {
      return first.fingerprint() == ofRefusal(op, id)
          ? Optional.of(refusal(op).orElse(failedCondition()))
          : Optional.empty();
    }
    if (id.refusals() < (first.fingerprint() & REFUSALS) && (atomic || refusal(op).isPresent())) {
      return Optional.of(refusal(op).orElse(failedCondition()));
    }
    return Optional.of(
        ((first.fingerprint() ^ op.fingerprint()) & ~REFUSALS) == 0
            ? new Outcome.Written(first.version(), first.position(), true)
            : Outcome.Failed.of(
                ErrorCode.IDEMPOTENCY_CONFLICT,
                "this key was already used on this cell, for a different request"));
  }

  /** How the state of its cell can turn a write away, if it can. */
  private static Optional<Outcome> refusal(CellOp op) {
    if (!op.condition().equals(Condition.NONE)) {
      return Optional.of(failedCondition());
    }
    if (op.kind() == CellOp.Kind.DELETE) {
      return Optional.of(Outcome.ABSENT);
    }
    return op.version() == 0
        ? Optional.empty()
        : Optional.of(CellDecision.repeatOf(op, Optional.empty()));
  }

  private static Outcome failedCondition() {
    return Outcome.Failed.of(
        ErrorCode.PRECONDITION_FAILED, "the condition failed when this request was first tried");
  }
}
