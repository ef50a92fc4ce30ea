package dev.cellar.util;

import java.util.concurrent.CompletableFuture;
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

  private final boolean repeat;
  private long bytes;
  private @Nullable CompletableFuture<?> prefetch;

  private Blocking(boolean repeat) {
    this.repeat = repeat;
  }

  /** An attempt that may begin a {@link #prefetch}. */
  public static Blocking first() {
    return new Blocking(false);
  }

  /** The attempt after that prefetch. */
  public static Blocking repeat() {
    return new Blocking(true);
  }

  /** The result of the work, or null if it would have blocked. Call it once. */
  public <R> @Nullable R run(Supplier<R> work) {
    try {
      return ScopedValue.where(ATTEMPT, this).call(work::get);
    } catch (Abandoned _) {
      return null;
    }
  }

  public boolean isRepeat() {
    return repeat;
  }

  /** If it was abandoned for want of data that is now on its way, this ends when that has come. */
  public @Nullable CompletableFuture<?> prefetch() {
    return prefetch;
  }

  /** Whether this thread is in the attempt after a prefetch. */
  public static boolean repeating() {
    return ATTEMPT.isBound() && ATTEMPT.get().repeat;
  }

  /** Abandons this thread's attempt, if it is in one. */
  public static void expect() {
    if (ATTEMPT.isBound()) {
      throw new Abandoned();
    }
  }

  /**
   * The same, but a first attempt starts to fetch what it lacks, so that a second may need no
   * thread. {@code start} must not block, and gives null if it cannot begin.
   */
  public static void expectUnlessPrefetched(Supplier<@Nullable CompletableFuture<?>> start) {
    if (ATTEMPT.isBound()) {
      Blocking attempt = ATTEMPT.get();
      attempt.prefetch = attempt.repeat ? null : start.get();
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
