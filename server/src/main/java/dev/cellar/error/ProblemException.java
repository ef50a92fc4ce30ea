package dev.cellar.error;

import dev.cellar.api.BadInputException;
import dev.cellar.api.ErrorCode;
import java.util.function.Supplier;

/** A {@link Problem} on its way to the caller. It is an answer, so it carries no stack trace. */
public final class ProblemException extends RuntimeException {
  private final transient Problem problem;

  public ProblemException(Problem problem) {
    super(problem.detail(), null, false, false);
    this.problem = problem;
  }

  public ProblemException(ErrorCode code, String detail) {
    this(new Problem(code, detail));
  }

  public static ProblemException badRequest(String detail) {
    return new ProblemException(ErrorCode.BAD_REQUEST, detail);
  }

  public static ProblemException refused(String detail) {
    return new ProblemException(ErrorCode.REFUSED, detail);
  }

  public static ProblemException unavailable(String detail) {
    return new ProblemException(ErrorCode.UNAVAILABLE, detail);
  }

  public static ProblemException datastoreDropped() {
    return new ProblemException(ErrorCode.DATASTORE_NOT_FOUND, "the datastore has been dropped");
  }

  /** Runs one of the checks that the client shares, and makes its failure a problem. */
  public static <T> T translating(Supplier<T> check) {
    return BadInputException.translating(ProblemException::new, check);
  }

  public Problem problem() {
    return problem;
  }

  public ErrorCode code() {
    return problem.code();
  }
}
