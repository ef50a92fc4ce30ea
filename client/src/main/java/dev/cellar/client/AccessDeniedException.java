package dev.cellar.client;

/** The token is missing, unknown or revoked (401), or does not allow the call (403). */
public final class AccessDeniedException extends CellarException {
  private static final long serialVersionUID = 1;

  AccessDeniedException(AttemptFailure problem) {
    super(problem);
  }
}
