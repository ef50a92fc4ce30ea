package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/** The request is malformed or past a limit, so repeating it cannot help. */
public final class InvalidRequestException extends CellarException {
  private static final long serialVersionUID = 1;

  InvalidRequestException(AttemptFailure problem) {
    super(problem);
  }
}
