package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/** No node could serve the call in time. Nothing was written. */
public final class UnavailableException extends CellarException {
  private static final long serialVersionUID = 1;

  UnavailableException(AttemptFailure problem) {
    super(problem);
  }
}
