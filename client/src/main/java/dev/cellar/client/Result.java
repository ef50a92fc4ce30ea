package dev.cellar.client;

import dev.cellar.client.internal.engine.OperationResult;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What became of one operation of a batch. */
public final class Result {

  private final @Nullable Written written;
  private final @Nullable Cell cell;
  private final @Nullable CellarException error;

  Result(OperationResult result) {
    written = result.written();
    cell = result.cell();
    error = result.error();
  }

  static List<Result> listOf(List<OperationResult> results) {
    return results.stream().map(Result::new).collect(Collectors.toList());
  }

  /** Why the operation failed, if it did. A get of an absent cell has not failed. */
  public Optional<CellarException> error() {
    return Optional.ofNullable(error);
  }

  /** A write's acknowledgement. Throws the operation's error, if it has one. */
  public Written written() {
    if (error != null) {
      throw error;
    }
    if (written == null) {
      throw new IllegalStateException("the operation was a get");
    }
    return written;
  }

  /** What a get found. Throws the operation's error, if it has one. */
  public Optional<Cell> cell() {
    if (error != null) {
      throw error;
    }
    if (written != null) {
      throw new IllegalStateException("the operation was a write");
    }
    return Optional.ofNullable(cell);
  }
}
