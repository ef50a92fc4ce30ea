package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/** The datastore, or the cell to delete, does not exist. {@link #code()} says which. */
public final class NotFoundException extends CellarException {
  private static final long serialVersionUID = 1;

  NotFoundException(AttemptFailure problem) {
    super(problem);
  }
}
