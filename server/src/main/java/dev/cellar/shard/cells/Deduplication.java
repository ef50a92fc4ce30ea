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
  private static final int MAX_REFUSALS = 0x7f;
  private static final int TOO_LARGE = 0x80;

  private static final Outcome WAS_TOO_LARGE =
      Outcome.Failed.of(
          ErrorCode.TOO_LARGE, "the patched body was too large when this request was first tried");
  private static final Outcome CONDITION_FAILED =
      Outcome.Failed.of(
          ErrorCode.PRECONDITION_FAILED, "the condition failed when this request was first tried");

  private Deduplication() {}

  /**
   * What the fingerprint of a success packs into one number. Stored data depends on the layout.
   *
   * @param request the request's hash, without its low byte
   * @param tooLarge whether the last refusal before it was a 413; bit 7
   * @param refusals how many refusals came before it; bits 0 to 6
   */
  private record Success(long request, boolean tooLarge, int refusals) {
    static Success unpack(long bits) {
      return new Success(bits & ~0xff, (bits & TOO_LARGE) != 0, (int) bits & MAX_REFUSALS);
    }

    static Success of(CellOp op, RequestId id, boolean tooLarge) {
      return new Success(op.fingerprint() & ~0xff, tooLarge, Math.min(id.refusals(), MAX_REFUSALS));
    }

    long pack() {
      return request | (tooLarge ? TOO_LARGE : 0) | refusals;
    }
  }

  /** The fingerprint to remember a success by. */
  static long ofSuccess(CellOp op, RequestId id, Supplier<Optional<RequestRecord>> lastRefusal) {
    boolean tooLarge =
        id.refusals() > 0
            && lastRefusal.get().filter(it -> (it.fingerprint() & TOO_LARGE) != 0).isPresent();
    return Success.of(op, id, tooLarge).pack();
  }

  /** The fingerprint to remember a refusal by: a hash, whose bit 7 says that it was a 413. */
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
        return Optional.of(WAS_TOO_LARGE);
      }
      return first.fingerprint() == ofRefusal(op, false)
          ? Optional.of(refusal(op).orElse(CONDITION_FAILED))
          : Optional.empty();
    }
    Success success = Success.unpack(first.fingerprint());
    Success retry = Success.of(op, id, false);
    Optional<Outcome> again =
        retry.refusals < success.refusals ? refusal(success, op, together) : Optional.empty();
    if (again.isPresent()) {
      return again;
    }
    if (retry.refusals > success.refusals) {
      return Optional.of(
          Outcome.Failed.of(
              ErrorCode.DELIVERY_OVERTAKEN,
              "another delivery has made a write that this one was refused; fail the change, so that it comes again"));
    }
    return Optional.of(
        retry.request == success.request
            ? new Outcome.Written(first.version(), first.position(), true)
            : Outcome.KEY_REUSED);
  }

  /** How writes that stand or fall together were most likely refused, if they can be. */
  private static Optional<Outcome> refusal(Success success, CellOp op, List<CellOp> together) {
    if (success.tooLarge && op.kind() == CellOp.Kind.PATCH) {
      return Optional.of(WAS_TOO_LARGE);
    }
    if (together.stream().anyMatch(it -> refusal(it).isPresent())) {
      return Optional.of(refusal(op).orElse(CONDITION_FAILED));
    }
    return together.size() > 1 && together.stream().anyMatch(it -> it.kind() == CellOp.Kind.PATCH)
        ? Optional.of(WAS_TOO_LARGE)
        : Optional.empty();
  }

  /** How the state of its cell can turn a write away, if it can. */
  private static Optional<Outcome> refusal(CellOp op) {
    if (!op.condition().equals(Condition.NONE)) {
      return Optional.of(CONDITION_FAILED);
    }
    if (op.kind() == CellOp.Kind.DELETE) {
      return Optional.of(Outcome.ABSENT);
    }
    return op.version() == 0
        ? Optional.empty()
        : Optional.of(CellDecision.repeatOf(op, Optional.empty()));
  }
}
