package dev.cellar.client;

import java.util.OptionalInt;

/** A call failed. Unless this is an {@link OutcomeUnknownException}, it wrote nothing. */
public class CellarException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int status;
  private final String code;
  private final int index;

  CellarException(AttemptFailure problem) {
    super(problem.detail());
    this.status = problem.status();
    this.code = problem.code();
    this.index = problem.index();
  }

  /** The HTTP status, or 0 when no node answered. */
  public int status() {
    return status;
  }

  /** The stable name of the cause, such as {@code datastore-not-found}. */
  public String code() {
    return code;
  }

  /** Which operation failed an atomic batch. */
  public OptionalInt index() {
    return index < 0 ? OptionalInt.empty() : OptionalInt.of(index);
  }
}
