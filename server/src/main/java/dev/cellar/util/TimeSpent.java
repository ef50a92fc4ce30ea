package dev.cellar.util;

import java.util.function.Supplier;

/**
 * What one request's thread has waited for, for the log of slow requests. It only reports, so it
 * reads the real clock. A wait within another counts as the outer one.
 */
public final class TimeSpent {
  private static final ScopedValue<TimeSpent> CURRENT = ScopedValue.newInstance();
  private static final Span NOTHING = () -> {};

  /** What a thread waits for. */
  public enum On {
    /** An answer from another node. */
    NODES,
    /** Calls that run side by side, as to several shards. */
    PARALLEL,
    DATABASE,
    /**
     * Anything else on this node, such as a commit in the log, a lock or a pause before a retry.
     */
    WAITING
  }

  /** A wait that is under way. */
  public interface Span extends AutoCloseable {
    @Override
    void close();
  }

  private final long[] nanos = new long[On.values().length];
  private boolean inSpan;

  public static Span on(On what) {
    return CURRENT.isBound() ? CURRENT.get().begin(what) : NOTHING;
  }

  public <R> R track(Supplier<R> work) {
    return ScopedValue.where(CURRENT, this).call(work::get);
  }

  @SuppressWarnings("EnumOrdinal") // The array never leaves this object.
  public long nanos(On what) {
    return nanos[what.ordinal()];
  }

  @SuppressWarnings("EnumOrdinal")
  private Span begin(On what) {
    if (inSpan) {
      return NOTHING;
    }
    inSpan = true;
    long start = System.nanoTime();
    return () -> {
      nanos[what.ordinal()] += System.nanoTime() - start;
      inSpan = false;
    };
  }
}
