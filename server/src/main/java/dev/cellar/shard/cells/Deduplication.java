package dev.cellar.shard.cells;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.json.JsonPatch;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.ItemWrite;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestRecord;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a write is told when its request id has been seen before. */
final class Deduplication {
  /** Format 1 kept other things in the low byte of a success's fingerprint. */
  private static final long OF_SUCCESS = ~0xffL;

  /** Marks a refusal as a 413 or a failed step, and not a failed condition or an absent cell. */
  private static final int UNFIT = 0x80;

  /** Tells the second of those two from the first, in the record of a refusal. */
  private static final int STEP = 0x100;

  /** Marks the record of a refusal by a unique index. */
  private static final int DUPLICATE = 0x200;

  /** Marks the record of an item's write that had nothing to change. */
  private static final int UNCHANGED = 0x400;

  /** In the record of an item's write, the bits from here up are its {@link ItemWrite#stamp}. */
  private static final int STAMP_SHIFT = Long.numberOfLeadingZeros(ItemWrite.MAX_STAMP);

  private static final Outcome WAS_TOO_LARGE =
      Outcome.Failed.of(
          ErrorCode.TOO_LARGE,
          "the result or the work was too large when this request was first tried");
  private static final Outcome WAS_DUPLICATE =
      Outcome.Failed.of(
          ErrorCode.UNIQUE_VIOLATION,
          "another cell had a unique value when this request was first tried");
  private static final Outcome STEP_FAILED =
      Outcome.Failed.of(
          ErrorCode.PATCH_FAILED, "a step could not apply when this request was first tried");
  private static final Outcome.Failed CONDITION_FAILED =
      Outcome.Failed.of(
          ErrorCode.PRECONDITION_FAILED, "the condition failed when this request was first tried");

  private Deduplication() {}

  /** The fingerprint to remember a success by. */
  static long ofSuccess(CellOp op) {
    return stamped(op.fingerprint(), op.item()) & OF_SUCCESS;
  }

  /** The fingerprint to remember a refusal by: a hash, whose bit 7 is {@link #UNFIT}. */
  static long ofRefusal(CellOp op, ErrorCode code) {
    long hash = stamped(op.refusalFingerprint(), op.item()) & ~UNFIT;
    return switch (code) {
      case TOO_LARGE -> hash | UNFIT;
      case PATCH_FAILED -> (hash | UNFIT) ^ STEP;
      case UNIQUE_VIOLATION -> hash ^ DUPLICATE;
      default -> hash;
    };
  }

  /**
   * The fingerprint to remember a write by that changed nothing. Its record is like a refusal's.
   */
  static long ofUnchanged(CellOp op) {
    return ofRefusal(op, ErrorCode.PRECONDITION_FAILED) ^ UNCHANGED;
  }

  /** Empty if the earlier result does not bind this write, which is then decided afresh. */
  static Optional<Outcome> answer(RequestRecord first, CellOp op) {
    ItemWrite item = op.item();
    if (item == null) {
      return ofSameCall(first, op);
    }
    int stamp = (int) (first.fingerprint() >>> STAMP_SHIFT);
    return stamp != 0 && item.stamp() != 0 && stamp != item.stamp()
        ? Optional.empty()
        : ofSameCall(first, op.withStamp(stamp));
  }

  private static long stamped(long hash, @Nullable ItemWrite item) {
    return item == null
        ? hash
        : (hash & ((1L << STAMP_SHIFT) - 1)) | ((long) item.stamp() << STAMP_SHIFT);
  }

  private static Optional<Outcome> ofSameCall(RequestRecord first, CellOp op) {
    if (first.refused()) {
      if (op.item() != null && first.fingerprint() == ofUnchanged(op)) {
        return Optional.of(new Outcome.Written(0, first.position(), true));
      }
      if (first.fingerprint() == ofRefusal(op, ErrorCode.UNIQUE_VIOLATION)) {
        return Optional.of(WAS_DUPLICATE);
      }
      if (first.fingerprint() == ofRefusal(op, ErrorCode.TOO_LARGE)) {
        return Optional.of(WAS_TOO_LARGE);
      }
      if ((op.kind() == CellOp.Kind.UPDATE || op.item() != null)
          && first.fingerprint() == ofRefusal(op, ErrorCode.PATCH_FAILED)) {
        return Optional.of(STEP_FAILED);
      }
      return first.fingerprint() == ofRefusal(op, ErrorCode.PRECONDITION_FAILED)
          ? Optional.of(refusal(first, op).orElse(CONDITION_FAILED))
          : Optional.empty();
    }
    return Optional.of(
        (first.fingerprint() & OF_SUCCESS) == ofSuccess(op)
            ? new Outcome.Written(first.version(), first.position(), true)
            : Outcome.KEY_REUSED);
  }

  /** How the state of its cell can turn a write away, if it can. */
  private static Optional<Outcome> refusal(RequestRecord first, CellOp op) {
    if (op.item() != null) {
      Problem problem = CONDITION_FAILED.problem();
      return Optional.of(
          new Outcome.Failed(
              new Problem(problem.code(), problem.detail(), Long.toString(first.position()))));
    }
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
