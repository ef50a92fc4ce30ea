package dev.cellar.client;

import dev.cellar.client.internal.engine.OperationResult;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** What became of one operation of a batch or a transaction. */
public final class Result {

  private final OperationResult result;

  Result(OperationResult result) {
    this.result = result;
  }

  static List<Result> listOf(List<OperationResult> results) {
    return results.stream().map(Result::new).collect(Collectors.toList());
  }

  /** Why the operation failed, if it did. A get of an absent cell has not failed. */
  public Optional<CellarException> error() {
    return Optional.ofNullable(result.error());
  }

  /** A write's acknowledgement. Throws the operation's error, if it has one. */
  public Written written() {
    Written written = success().written();
    if (written == null) {
      throw new IllegalStateException("the operation was no write");
    }
    return written;
  }

  /** What a get found. Throws the operation's error, if it has one. */
  public Optional<Cell> cell() {
    if (success().written() != null) {
      throw new IllegalStateException("the operation was a write");
    }
    return Optional.ofNullable(result.cell());
  }

  /**
   * The body that a write left, if it {@linkplain Operation#returningBody asked}. The write stands
   * even if this is empty: a repeated one's version may be purged, or a batch's answer full.
   */
  public Optional<Json> body() {
    return Optional.ofNullable(success().body());
  }

  /** The id of the message that a transaction's step sent. */
  public String messageId() {
    String id = success().messageId();
    if (id == null) {
      throw new IllegalStateException("the operation sent no message");
    }
    return id;
  }

  private OperationResult success() {
    if (result.error() != null) {
      throw result.error();
    }
    return result;
  }
}
