package dev.cellar.client;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What became of one operation of a batch. */
public final class Result {

  private final @Nullable Written written;
  private final @Nullable Cell cell;
  private final @Nullable CellarException error;

  Result(@Nullable Written written, @Nullable Cell cell, @Nullable CellarException error) {
    this.written = written;
    this.cell = cell;
    this.error = error;
  }

  static Result failed(CellarException error) {
    return new Result(null, null, error);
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
