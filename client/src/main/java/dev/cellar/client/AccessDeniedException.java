package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/** The token is missing, unknown or revoked (401), or does not allow the call (403). */
public final class AccessDeniedException extends CellarException {
  private static final long serialVersionUID = 1;

  AccessDeniedException(AttemptFailure problem) {
    super(problem);
  }
}
