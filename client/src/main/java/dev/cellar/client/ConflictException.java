package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/**
 * The request contradicts what is stored: a version, an idempotency key or a datastore's settings.
 */
public final class ConflictException extends CellarException {
  private static final long serialVersionUID = 1;

  ConflictException(AttemptFailure problem) {
    super(problem);
  }
}
