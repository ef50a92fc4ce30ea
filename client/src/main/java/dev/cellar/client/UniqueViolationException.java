package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/** A write would give two cells the same value of a unique index, or a build found two such. */
public final class UniqueViolationException extends CellarException {
  private static final long serialVersionUID = 1;

  UniqueViolationException(AttemptFailure problem) {
    super(problem);
  }
}
