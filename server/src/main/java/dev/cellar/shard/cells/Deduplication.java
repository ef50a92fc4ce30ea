package dev.cellar.shard.cells;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.json.JsonPatch;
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

  /** Marks a refusal as a 413 or a failed step, and not a failed condition or an absent cell. */
  private static final int UNFIT = 0x80;

  /** Tells the second of those two from the first, in the record of a refusal. */
  private static final int STEP = 0x100;

  private static final Outcome WAS_TOO_LARGE =
      Outcome.Failed.of(
          ErrorCode.TOO_LARGE,
          "the result or the work was too large when this request was first tried");
  private static final Outcome STEP_FAILED =
      Outcome.Failed.of(
          ErrorCode.PATCH_FAILED, "a step could not apply when this request was first tried");
  private static final Outcome CONDITION_FAILED =
      Outcome.Failed.of(
          ErrorCode.PRECONDITION_FAILED, "the condition failed when this request was first tried");

  private Deduplication() {}

  /**
   * What the fingerprint of a success packs into one number. Stored data depends on the layout.
   *
   * @param request the request's hash, without its low byte
   * @param unfit whether the last refusal before it was {@link #UNFIT}; bit 7
   * @param refusals how many refusals came before it; bits 0 to 6
   */
  private record Success(long request, boolean unfit, int refusals) {
    static Success unpack(long bits) {
      return new Success(bits & ~0xff, (bits & UNFIT) != 0, (int) bits & MAX_REFUSALS);
    }

    static Success of(CellOp op, RequestId id, boolean unfit) {
      return new Success(op.fingerprint() & ~0xff, unfit, Math.min(id.refusals(), MAX_REFUSALS));
    }

    long pack() {
      return request | (unfit ? UNFIT : 0) | refusals;
    }
  }

  /** The fingerprint to remember a success by. */
  static long ofSuccess(CellOp op, RequestId id, Supplier<Optional<RequestRecord>> lastRefusal) {
    boolean unfit =
        id.refusals() > 0
            && lastRefusal.get().filter(it -> (it.fingerprint() & UNFIT) != 0).isPresent();
    return Success.of(op, id, unfit).pack();
  }

  /** The fingerprint to remember a refusal by: a hash, whose bit 7 is {@link #UNFIT}. */
  static long ofRefusal(CellOp op, ErrorCode code) {
    long hash = op.refusalFingerprint() & ~UNFIT;
    return switch (code) {
      case TOO_LARGE -> hash | UNFIT;
      case PATCH_FAILED -> (hash | UNFIT) ^ STEP;
      default -> hash;
    };
  }

  /**
   * Empty if the earlier result does not bind this write, which is then decided afresh.
   *
   * @param together the writes that stand or fall with it, itself included
   */
  static Optional<Outcome> answer(
      RequestRecord first, CellOp op, RequestId id, List<CellOp> together) {
    if (first.refused()) {
      if (first.fingerprint() == ofRefusal(op, ErrorCode.TOO_LARGE)) {
        return Optional.of(WAS_TOO_LARGE);
      }
      if (op.kind() == CellOp.Kind.UPDATE
          && first.fingerprint() == ofRefusal(op, ErrorCode.PATCH_FAILED)) {
        return Optional.of(STEP_FAILED);
      }
      return first.fingerprint() == ofRefusal(op, ErrorCode.PRECONDITION_FAILED)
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
    if (success.unfit && op.patches()) {
      return unfit(List.of(op));
    }
    if (together.stream().anyMatch(it -> refusal(it).isPresent())) {
      return Optional.of(refusal(op).orElse(CONDITION_FAILED));
    }
    return together.size() > 1 ? unfit(together) : Optional.empty();
  }

  /** How patches are refused when no condition is to blame. An update seldom meets a limit. */
  private static Optional<Outcome> unfit(List<CellOp> ops) {
    if (ops.stream().anyMatch(it -> it.kind() == CellOp.Kind.UPDATE)) {
      return Optional.of(STEP_FAILED);
    }
    return ops.stream().anyMatch(CellOp::patches) ? Optional.of(WAS_TOO_LARGE) : Optional.empty();
  }

  /** How the state of its cell can turn a write away, if it can. */
  private static Optional<Outcome> refusal(CellOp op) {
    if (!op.condition().equals(Condition.NONE)
        || (op.kind() == CellOp.Kind.UPDATE
            && JsonPatch.parse(requireNonNull(op.body())).hasTest())) {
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
