package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.internal.AttemptFailure;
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

  /** The exception for a failure that wrote nothing. */
  static CellarException of(AttemptFailure problem) {
    return switch (problem.status()) {
      case 400, 405, 413, 414, 415, 431 -> new InvalidRequestException(problem);
      case 401, 403 -> new AccessDeniedException(problem);
      case 404 -> new NotFoundException(problem);
      case 409 ->
          ErrorCode.TRANSACTION_CONFLICT.is(problem.code())
              ? new TransactionConflictException(problem)
              : ErrorCode.UNIQUE_VIOLATION.is(problem.code())
                  ? new UniqueViolationException(problem)
                  : new ConflictException(problem);
      case 412 -> new PreconditionFailedException(problem);
      case 429 -> new OverloadedException(problem);
      default ->
          problem.isTransient() ? new UnavailableException(problem) : new CellarException(problem);
    };
  }

  /** The HTTP status, or 0 when no node answered. */
  public int status() {
    return status;
  }

  /** The stable name of the cause, such as {@code datastore-not-found}. */
  public String code() {
    return code;
  }

  /** Which operation failed an atomic batch or a list of steps. */
  public OptionalInt index() {
    return index < 0 ? OptionalInt.empty() : OptionalInt.of(index);
  }
}
