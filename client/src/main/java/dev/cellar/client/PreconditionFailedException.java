package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/** The cell was not in the state that a conditional write asked for. */
public final class PreconditionFailedException extends CellarException {
  private static final long serialVersionUID = 1;

  PreconditionFailedException(AttemptFailure problem) {
    super(problem);
  }
}
