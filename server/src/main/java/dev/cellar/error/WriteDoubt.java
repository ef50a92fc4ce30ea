package dev.cellar.error;

import java.util.function.Supplier;

/**
 * Whether the work on one request may have changed anything so far. Once it may, no error that
 * leaves that work can promise that nothing was written, whoever throws it.
 *
 * <p>Each user's request and each message between nodes runs under one. Calls and commits note
 * themselves, so a handler of several steps has nothing to remember, and a note cannot be undone.
 * It sees only what is thrown. {@code Outcomes} keeps the same rule for failures inside an answer.
 */
public final class WriteDoubt {
  private static final ScopedValue<WriteDoubt> CURRENT = ScopedValue.newInstance();

  private volatile boolean possible;

  /** Notes that the request that this thread works on, if any, has or may have taken effect. */
  public static void note() {
    if (CURRENT.isBound()) {
      CURRENT.get().possible = true;
    }
  }

  /** The work, made to count towards this thread's request on whichever thread it runs. */
  public static <R> Supplier<R> inherited(Supplier<R> work) {
    if (!CURRENT.isBound()) {
      return work;
    }
    WriteDoubt doubt = CURRENT.get();
    return () -> ScopedValue.where(CURRENT, doubt).call(work::get);
  }

  /** Runs the work on a request. An error after a possible effect comes out as doubt. */
  public <R> R track(Supplier<R> work) {
    try {
      return ScopedValue.where(CURRENT, this).call(work::get);
    } catch (ProblemException e) {
      throw possible ? e.problem().inDoubt().exception() : e;
    }
  }

  public boolean possible() {
    return possible;
  }
}
