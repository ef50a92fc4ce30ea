package dev.cellar.client.internal;

import dev.cellar.api.BadInputException;
import dev.cellar.api.ErrorCode;
import dev.cellar.client.CellarException;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * Why one attempt failed: a node's problem details, or the client's own account.
 *
 * @param status 0 when no node answered
 * @param index the failing operation of an atomic batch or a transaction, or -1
 */
public record AttemptFailure(
    int status, String code, String detail, int index, Duration retryAfter) {
  /** The request never left. */
  public static final String UNREACHABLE = "unreachable";

  /** The request left, and no whole reply came. */
  public static final String NO_ANSWER = "no-answer";

  /** What came is not a reply from Cellar. A proxy may have written it. */
  public static final String BAD_REPLY = "bad-reply";

  /** The caller gave up. Its request may have left. */
  public static final AttemptFailure INTERRUPTED =
      of(0, "interrupted", "the calling thread was interrupted");

  /** Carries a problem through a future. It has no stack trace, so failed conditions are cheap. */
  public static final class Thrown extends RuntimeException {
    private static final long serialVersionUID = 1;

    final transient AttemptFailure problem;

    private Thrown(AttemptFailure problem) {
      super(problem.detail(), null, false, false);
      this.problem = problem;
    }
  }

  public static AttemptFailure of(int status, String code, String detail) {
    return new AttemptFailure(status, code, detail, -1, Duration.ZERO);
  }

  public static AttemptFailure of(ErrorCode code, String detail) {
    return of(code.status(), code.wireName(), detail);
  }

  public static CellarException invalid(String detail) {
    return of(ErrorCode.BAD_REQUEST, detail).toException(false);
  }

  /** Runs one of the checks that nodes make too, and fails as a node's refusal would. */
  public static <T> T checking(Supplier<T> check) {
    return BadInputException.translating(
        (code, detail) -> of(code, detail).toException(false), check);
  }

  /** The problem behind a failed attempt. Any other failure came from reading the reply. */
  public static AttemptFailure behind(Throwable failure) {
    Throwable cause = Futures.unwrap(failure);
    return cause instanceof Thrown thrown
        ? thrown.problem
        : of(0, BAD_REPLY, "the reply is not Cellar's: " + cause.getMessage());
  }

  public Thrown thrown() {
    return new Thrown(this);
  }

  /** Whether the node itself is at fault, so that other calls should avoid it. */
  public boolean blamesNode() {
    return code.equals(UNREACHABLE) || code.equals(NO_ANSWER);
  }

  /** A node that is stopping refuses at once, and asks for no wait, since another can serve. */
  public boolean sendsElsewhere() {
    return ErrorCode.UNAVAILABLE.is(code) && retryAfter.isZero();
  }

  public boolean isTransient() {
    return blamesNode()
        || ErrorCode.TRANSACTION_CONFLICT.is(code)
        || status == 429
        || (status >= 502 && status <= 504);
  }

  /** Whether a write that met this problem may take effect all the same. */
  public boolean leavesDoubt() {
    return status == 0
        ? !code.equals(UNREACHABLE)
        : status >= 500 && !ErrorCode.UNAVAILABLE.is(code);
  }

  /**
   * Whether the cell's leader gave this refusal. It looks a request id up before it refuses, so no
   * earlier attempt had taken effect.
   */
  boolean settlesDoubt() {
    return ErrorCode.PRECONDITION_FAILED.is(code)
        || ErrorCode.PATCH_FAILED.is(code)
        || ErrorCode.CELL_NOT_FOUND.is(code)
        || ErrorCode.VERSION_CONFLICT.is(code)
        || ErrorCode.UNIQUE_VIOLATION.is(code)
        || ErrorCode.IDEMPOTENCY_CONFLICT.is(code);
  }

  /** What the caller sees, given whether any attempt of a write was left in doubt. */
  public CellarException toException(boolean inDoubt) {
    if (inDoubt && !settlesDoubt()) {
      CellarException unknown =
          PackageAccess.get()
              .exception(
                  of(
                      status,
                      ErrorCode.OUTCOME_UNKNOWN.wireName(),
                      "the write may or may not have taken effect: " + detail),
                  true);
      unknown.initCause(toException(false));
      return unknown;
    }
    return PackageAccess.get().exception(this, false);
  }
}
