package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;

/** Other writers kept a transaction from its cells until the timeout. It can be tried again. */
public final class TransactionConflictException extends CellarException {
  private static final long serialVersionUID = 1;

  TransactionConflictException(AttemptFailure problem) {
    super(problem);
  }
}
