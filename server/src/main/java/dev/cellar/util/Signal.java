package dev.cellar.util;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;

/** Lets threads wait for a condition on volatile state. Whoever changes that state raises it. */
public final class Signal {
  private final AtomicReference<CompletableFuture<Boolean>> nextRaise =
      new AtomicReference<>(new CompletableFuture<>());

  public void raise() {
    nextRaise.getAndSet(new CompletableFuture<>()).complete(true);
  }

  /** Returns whether the condition came true in time. */
  public boolean await(BooleanSupplier condition, Deadline deadline) {
    while (true) {
      // Taken before the test, so that a raise just after the test ends the wait.
      CompletableFuture<Boolean> raised = nextRaise.get();
      if (condition.getAsBoolean()) {
        return true;
      }
      if (deadline.passed()) {
        return false;
      }
      deadline.await(raised);
    }
  }
}
