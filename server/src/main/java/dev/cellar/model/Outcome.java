package dev.cellar.model;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/** What became of one {@link CellOp}. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
public sealed interface Outcome {
  Failed ABSENT = Failed.of(ErrorCode.CELL_NOT_FOUND, "the cell does not exist");
  Failed ANSWER_FULL =
      Failed.of(ErrorCode.TOO_LARGE, "the answer is full; get this cell in a smaller batch");
  Failed LOCKED =
      Failed.of(ErrorCode.UNAVAILABLE, "a transaction that has yet to finish holds a lock");
  Failed KEY_REUSED =
      Failed.of(
          ErrorCode.IDEMPOTENCY_CONFLICT,
          "this key was already used on this cell, for a different request");

  /**
   * A write that took effect.
   *
   * @param repeated whether an earlier request had written this
   * @param body the result of a patch that asked for it, unless that is gone or did not fit
   * @param previous the item that it replaced, if it asked for that and is no repeat
   */
  @JsonTypeName("Written")
  record Written(
      long version, long position, boolean repeated, @Nullable Bytes body, @Nullable Bytes previous)
      implements Outcome {
    public Written(long version, long position, boolean repeated) {
      this(version, position, repeated, null, null);
    }

    public Written(long version, long position, boolean repeated, @Nullable Bytes body) {
      this(version, position, repeated, body, null);
    }

    public Written withBody(@Nullable Bytes changed) {
      return new Written(version, position, repeated, changed, previous);
    }
  }

  /**
   * A check that did not stop its batch, or the write of an item that had nothing to change. A
   * repeat of that is {@link Written}, with version 0.
   *
   * @param item what the cell has, if such a write asked for it
   */
  @JsonTypeName("Checked")
  record Checked(@Nullable Bytes item) implements Outcome {
    public Checked() {
      this(null);
    }
  }

  /** A live cell with its body. */
  @JsonTypeName("Found")
  record Found(CellVersion cell) implements Outcome {}

  /** Nothing was written, unless the code says that the outcome is unknown. */
  @JsonTypeName("Failed")
  record Failed(Problem problem) implements Outcome {
    public static Failed of(ErrorCode code, String detail) {
      return new Failed(new Problem(code, detail));
    }
  }

  /** The operation at this index failed, and with it the atomic batch. */
  @JsonTypeName("Aborted")
  record Aborted(int index, Problem problem) implements Outcome {}
}
