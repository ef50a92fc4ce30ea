package dev.cellar.util;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets ordinary blocking code be tried on a thread that must not block, such as an event loop. The
 * attempt is abandoned where the code would wait, and its caller runs it again from the start on a
 * thread that may. So code that such an attempt can reach calls {@link #expect} before any wait,
 * and before any effect that must not happen twice.
 *
 * <p>{@link Deadline}, {@link Signal}, {@link Parallel}, the database and calls to other nodes do
 * that themselves.
 */
public final class Blocking {
  /** Copying more than this would hold up the thread's other work. */
  private static final long ATTEMPT_BYTES = 256 << 10;

  private static final ScopedValue<Blocking> ATTEMPT = ScopedValue.newInstance();

  /** An error, so that no handler of failures takes it for one. */
  private static final class Abandoned extends Error {
    Abandoned() {
      super(null, null, false, false);
    }
  }

  private long bytes;

  private Blocking() {}

  /** The result of the work, or null if it would have blocked. */
  public static <R> @Nullable R attempt(Supplier<R> work) {
    try {
      return ScopedValue.where(ATTEMPT, new Blocking()).call(work::get);
    } catch (Abandoned _) {
      return null;
    }
  }

  /** Abandons this thread's attempt, if it is in one. */
  public static void expect() {
    if (ATTEMPT.isBound()) {
      throw new Abandoned();
    }
  }

  /** The same once the attempt has taken on too many bytes in all. */
  public static void expectIfLarge(int moreBytes) {
    if (ATTEMPT.isBound()) {
      Blocking attempt = ATTEMPT.get();
      attempt.bytes += moreBytes;
      if (attempt.bytes > ATTEMPT_BYTES) {
        throw new Abandoned();
      }
    }
  }
}
