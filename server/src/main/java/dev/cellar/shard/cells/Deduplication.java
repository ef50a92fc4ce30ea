package dev.cellar.shard.cells;

import dev.cellar.api.ErrorCode;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What a write is told when its request id has been seen before.
 *
 * <p>A handler's refused write passes its id on to the next write of that cell. When the handler
 * runs again, the first must be refused again: were it told "done already", the next would take a
 * new id and take effect twice. So a success records how many refusals came before it. A run with
 * more has passed the write that succeeded, and "done already" would skip its present one.
 */
final class Deduplication {
  /** The bits of a success's fingerprint that hold that count. */
  private static final int REFUSALS = 0x7f;

  /**
   * The bit of a fingerprint that says that the refusal, or the last before a success, was a 413.
   */
  private static final int TOO_LARGE = 0x80;

  private Deduplication() {}

  /** The fingerprint to remember a success by. Stored data depends on it. */
  static long ofSuccess(CellOp op, RequestId id, Supplier<Optional<RequestRecord>> lastRefusal) {
    int refusals = Math.min(id.refusals(), REFUSALS);
    long tooLarge =
        refusals == 0 ? 0 : lastRefusal.get().map(it -> it.fingerprint() & TOO_LARGE).orElse(0L);
    return (op.fingerprint() & ~(REFUSALS | TOO_LARGE)) | tooLarge | refusals;
  }

  /** The same for a refusal, which binds the copies of one request and no other run's. */
  static long ofRefusal(CellOp op, RequestId id, boolean tooLarge) {
    return ((op.fingerprint() ^ id.text().hashCode()) & ~TOO_LARGE) | (tooLarge ? TOO_LARGE : 0);
  }

  /**
   * Empty if the earlier result does not bind this write, which is then decided afresh.
   *
   * @param together the writes that stand or fall with it, itself included
   */
  static Optional<Outcome> answer(
      RequestRecord first, CellOp op, RequestId id, List<CellOp> together) {
    if (first.refused()) {
      if (first.fingerprint() == ofRefusal(op, id, true)) {
        return Optional.of(tooLarge());
      }
      return first.fingerprint() == ofRefusal(op, id, false)
          ? Optional.of(refusal(op).orElse(failedCondition()))
          : Optional.empty();
    }
    long before = first.fingerprint() & REFUSALS;
    Optional<Outcome> again =
        id.refusals() < before ? refusal(first, op, together) : Optional.empty();
    if (again.isPresent()) {
      return again;
    }
    if (Math.min(id.refusals(), REFUSALS) > before) {
      return Optional.of(
          Outcome.Failed.of(
              ErrorCode.DELIVERY_OVERTAKEN,
              "another delivery has made a write that this one was refused; fail the change, so that it comes again"));
    }
    return Optional.of(
        ((first.fingerprint() ^ op.fingerprint()) & ~(REFUSALS | TOO_LARGE)) == 0
            ? new Outcome.Written(first.version(), first.position(), true)
            : Outcome.Failed.of(
                ErrorCode.IDEMPOTENCY_CONFLICT,
                "this key was already used on this cell, for a different request"));
  }

  /** How writes that stand or fall together were most likely refused, if they can be. */
  private static Optional<Outcome> refusal(
      RequestRecord success, CellOp op, List<CellOp> together) {
    if ((success.fingerprint() & TOO_LARGE) != 0 && op.kind() == CellOp.Kind.PATCH) {
      return Optional.of(tooLarge());
    }
    if (together.stream().anyMatch(it -> refusal(it).isPresent())) {
      return Optional.of(refusal(op).orElse(failedCondition()));
    }
    return together.size() > 1 && together.stream().anyMatch(it -> it.kind() == CellOp.Kind.PATCH)
        ? Optional.of(tooLarge())
        : Optional.empty();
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

  private static Outcome tooLarge() {
    return Outcome.Failed.of(
        ErrorCode.TOO_LARGE, "the patched body was too large when this request was first tried");
  }

  private static Outcome failedCondition() {
    return Outcome.Failed.of(
        ErrorCode.PRECONDITION_FAILED, "the condition failed when this request was first tried");
  }
}
