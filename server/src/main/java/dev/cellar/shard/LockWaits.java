package dev.cellar.shard;

import dev.cellar.model.CellRef;
import dev.cellar.shard.state.Blocked;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.util.Blocking;
import dev.cellar.util.Deadline;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * The reads and operations that wait for locks on one replica. A waiter holds back younger
 * transactions until its own work is done, so that it cannot starve. That is only for fairness, and
 * is kept in memory.
 */
public final class LockWaits {
  /** After this long the caller is told, and its router asks again. */
  private static final long WAIT_MILLIS = 500;

  private final ShardStore store;
  private final BooleanSupplier leading;
  private final Queue<Blocked> waiting = new ConcurrentLinkedQueue<>();

  LockWaits(ShardStore store, BooleanSupplier leading) {
    this.store = store;
    this.leading = leading;
  }

  /** Whether an older waiter wants the cell. */
  public boolean holdBack(CellRef cell, long age) {
    for (Blocked waiter : waiting) {
      if (waiter.holdsBack(cell, age)) {
        return true;
      }
    }
    return false;
  }

  /** Runs work again whenever what blocked it is gone, until it is not blocked. */
  <R> R retry(Blocked first, Supplier<R> work) {
    Blocking.expect();
    Deadline deadline = Deadline.inMillis(WAIT_MILLIS);
    waiting.add(first);
    try {
      for (Blocked latest = first; ; ) {
        Blocked blocked = latest;
        boolean led = leading.getAsBoolean();
        BooleanSupplier over =
            () -> !blocked.blocking(store.state()) || leading.getAsBoolean() != led;
        if (deadline.passed() || !store.changed().await(over, deadline)) {
          throw Blocked.TOO_LONG.exception();
        }
        try {
          return work.get();
        } catch (Blocked again) {
          latest = again;
        }
      }
    } finally {
      waiting.remove(first);
      store.changed().raise();
    }
  }
}
