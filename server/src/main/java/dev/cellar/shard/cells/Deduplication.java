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
 * <p>Usually it gets the first result again. The exception is a consumer's handler, whose ids count
 * its writes to a cell. A refused write uses no id up, so the next write has the same one. When the
 * handler runs again, the first write must be refused again. If it were told "done already", the
 * next would take a new id and take effect twice.
 *
 * <p>So a success records how many refusals came before it. A write with fewer is refused again. A
 * write with more is from a run that has gone past the success, and is told that it was overtaken.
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

  /** The fingerprint to remember a refusal by. Stored data depends on it. */
  static long ofRefusal(CellOp op, boolean tooLarge) {
    return (op.refusalFingerprint() & ~TOO_LARGE) | (tooLarge ? TOO_LARGE : 0);
  }

  /**
   * Empty if the earlier result does not bind this write, which is then decided afresh.
   *
   * @param together the writes that stand or fall with it, itself included
   */
  static Optional<Outcome> answer(
      RequestRecord first, CellOp op, RequestId id, List<CellOp> together) {
    if (first.refused()) {
      if (first.fingerprint() == ofRefusal(op, true)) {
        return Optional.of(tooLarge());
      }
      return first.fingerprint() == ofRefusal(op, false)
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
            : Outcome.KEY_REUSED);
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
