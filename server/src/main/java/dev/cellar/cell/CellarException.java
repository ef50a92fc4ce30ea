package dev.cellar.cell;

/** A {@link Problem} on its way to the caller. It is an answer, so it carries no stack trace. */
public final class CellarException extends RuntimeException {
  private final transient Problem problem;

  public CellarException(Problem problem) {
    super(problem.detail(), null, false, false);
    this.problem = problem;
  }

  public CellarException(ErrorCode code, String detail) {
    this(new Problem(code, detail));
  }

  public static CellarException badRequest(String detail) {
    return new CellarException(ErrorCode.BAD_REQUEST, detail);
  }

  public static CellarException refused(String detail) {
    return new CellarException(ErrorCode.REFUSED, detail);
  }

  public static CellarException unavailable(String detail) {
    return new CellarException(ErrorCode.UNAVAILABLE, detail);
  }

  public static CellarException datastoreDropped() {
    return new CellarException(ErrorCode.DATASTORE_NOT_FOUND, "the datastore has been dropped");
  }

  public Problem problem() {
    return problem;
  }

  public ErrorCode code() {
    return problem.code();
  }
}
