package dev.cellar.sql;

import dev.cellar.model.CellVersion;
import dev.cellar.util.Blocking;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets only a few requests at a time hold large bodies, since each is copied several times on its
 * way out. A request takes its turn at its first large body and keeps it until it is closed.
 */
public final class LargeReads implements AutoCloseable {
  private static final int LARGE_BYTES = 256 << 10;

  private static final long HEAP_PER_TURN = 192L << 20;
  private static final Semaphore TURNS =
      new Semaphore(Math.clamp(Runtime.getRuntime().maxMemory() / HEAP_PER_TURN, 1, 16), true);

  /** Inherited, since a request may call several shards on threads of its own. */
  private static final ThreadLocal<@Nullable LargeReads> CURRENT = new InheritableThreadLocal<>();

  /** Set on a thread that holds something which the holders of turns may be waiting for. */
  private static final ScopedValue<Boolean> MUST_NOT_WAIT = ScopedValue.newInstance();

  /** Ends work that must not wait. Its caller lets go of what it holds, waits, and tries again. */
  public static final class TurnNeeded extends RuntimeException {
    private final transient LargeReads request;

    private TurnNeeded(LargeReads request) {
      super(null, null, false, false);
      this.request = request;
    }

    private void await() {
      request.take();
    }
  }

  /** Held while waiting for the turn, so that a request's threads take only one. */
  private final Lock taking = new ReentrantLock();

  private boolean hasTurn;
  private boolean closed;

  /** Begins a request on this thread, which must be the request's own. */
  public static LargeReads begin() {
    LargeReads request = new LargeReads();
    CURRENT.set(request);
    return request;
  }

  /**
   * The work as part of this thread's request, for a thread that it has not started. It throws
   * {@link TurnNeeded} where it would have to wait.
   */
  public static <R> Supplier<R> inheritedWithoutWaiting(Supplier<R> work) {
    LargeReads request = CURRENT.get();
    return () -> {
      CURRENT.set(request);
      try {
        return ScopedValue.where(MUST_NOT_WAIT, true).call(work::get);
      } finally {
        CURRENT.remove();
      }
    };
  }

  /** Runs a read that may be run twice, so that it holds no connection while it waits its turn. */
  public static <R> R waitingOutside(Supplier<R> read) {
    if (CURRENT.get() == null || MUST_NOT_WAIT.isBound()) {
      return read.get();
    }
    try {
      return ScopedValue.where(MUST_NOT_WAIT, true).call(read::get);
    } catch (TurnNeeded needed) {
      needed.await();
      return read.get();
    }
  }

  private LargeReads() {}

  /** Background work is not counted: there is little of it, and it reads a page at a time. */
  public static void awaitTurn(CellVersion cell) {
    Blocking.expectIfLarge(cell.size());
    LargeReads request = cell.size() > LARGE_BYTES ? CURRENT.get() : null;
    if (request == null || request.tryTake()) {
      return;
    }
    if (MUST_NOT_WAIT.isBound()) {
      throw new TurnNeeded(request);
    }
    request.take();
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (hasTurn) {
      hasTurn = false;
      TURNS.release();
    }
  }

  /** It does not overtake those that wait. */
  private synchronized boolean tryTake() {
    if (!hasTurn && !closed && !TURNS.hasQueuedThreads()) {
      hasTurn = TURNS.tryAcquire();
    }
    return hasTurn || closed;
  }

  private void take() {
    taking.lock();
    try {
      if (!tryTake()) {
        Database.await(TURNS, "large bodies");
        keepUnlessSpare();
      }
    } finally {
      taking.unlock();
    }
  }

  private synchronized void keepUnlessSpare() {
    if (hasTurn || closed) {
      TURNS.release();
    } else {
      hasTurn = true;
    }
  }
}
