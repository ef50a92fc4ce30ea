package dev.cellar.util;

import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/** Lets threads wait for a condition on volatile state. Whoever changes that state raises it. */
public final class Signal {
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition raised = lock.newCondition();

  public void raise() {
    lock.lock();
    try {
      raised.signalAll();
    } finally {
      lock.unlock();
    }
  }

  /** Returns whether the condition came true in time. The condition must not block. */
  public boolean await(BooleanSupplier condition, Deadline deadline) {
    if (condition.getAsBoolean()) {
      return true;
    }
    lock.lock();
    try {
      for (long left = deadline.nanosLeft();
          !condition.getAsBoolean();
          left = raised.awaitNanos(left)) {
        if (left <= 0) {
          return false;
        }
      }
      return true;
    } catch (InterruptedException e) {
      throw Deadline.interrupted();
    } finally {
      lock.unlock();
    }
  }
}
