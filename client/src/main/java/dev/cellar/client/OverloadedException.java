package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/** The cluster, or this client's queue, had no room. Nothing was written. */
public final class OverloadedException extends CellarException {
  private static final long serialVersionUID = 1;

  OverloadedException(AttemptFailure problem) {
    super(problem);
  }
}
