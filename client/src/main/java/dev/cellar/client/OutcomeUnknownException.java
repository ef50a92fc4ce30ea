package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/** A write may have taken effect, or may still. Resend it with its idempotency key to find out. */
public final class OutcomeUnknownException extends CellarException {
  private static final long serialVersionUID = 1;

  OutcomeUnknownException(AttemptFailure problem) {
    super(problem);
  }
}
