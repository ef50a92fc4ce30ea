package dev.cellar.sql;

import dev.cellar.model.CellVersion;
import dev.cellar.util.Blocking;
import java.util.concurrent.Semaphore;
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

  private boolean hasTurn;
  private boolean closed;

  /** Begins a request on this thread, which must be the request's own. */
  public static LargeReads begin() {
    LargeReads request = new LargeReads();
    CURRENT.set(request);
    return request;
  }

  /** The work as part of this thread's request, for a thread that it has not started. */
  public static <R> Supplier<R> inherited(Supplier<R> work) {
    LargeReads request = CURRENT.get();
    return () -> {
      CURRENT.set(request);
      try {
        return work.get();
      } finally {
        CURRENT.remove();
      }
    };
  }

  private LargeReads() {}

  /** Background work is not counted: there is little of it, and it reads a page at a time. */
  public static void awaitTurn(CellVersion cell) {
    Blocking.expectIfLarge(cell.size());
    LargeReads request = cell.size() > LARGE_BYTES ? CURRENT.get() : null;
    if (request != null) {
      request.take();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (hasTurn) {
      hasTurn = false;
      TURNS.release();
    }
  }

  private synchronized void take() {
    if (!hasTurn && !closed) {
      Database.await(TURNS, "large bodies");
      hasTurn = true;
    }
  }
}
