package dev.cellar.model;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;

/** What became of one {@link CellOp}. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
public sealed interface Outcome {
  Failed ABSENT = Failed.of(ErrorCode.CELL_NOT_FOUND, "the cell does not exist");
  Failed ANSWER_FULL =
      Failed.of(ErrorCode.TOO_LARGE, "the answer is full; get this cell in a smaller batch");
  Failed KEY_REUSED =
      Failed.of(
          ErrorCode.IDEMPOTENCY_CONFLICT,
          "this key was already used on this cell, for a different request");

  /** {@code repeated} means that an earlier request had written this. */
  @JsonTypeName("Written")
  record Written(long version, long position, boolean repeated) implements Outcome {}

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
