package dev.cellar.raft;

import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Problem;
import java.util.EnumSet;
import java.util.Set;

/**
 * Decides whether a failed call is tried again, and what its caller is told in the end. Once one
 * attempt's outcome is unknown, no later error may claim that nothing was written.
 */
public final class Attempts {
  private static final Set<ErrorCode> PASSING =
      EnumSet.of(
          ErrorCode.NOT_LEADER,
          ErrorCode.WRONG_SHARD,
          ErrorCode.UNAVAILABLE,
          ErrorCode.OUTCOME_UNKNOWN);

  private final Message<?> message;
  private final Deadline deadline;
  private boolean unknown;
  private int count;

  public Attempts(Message<?> message, Deadline deadline) {
    this.message = message;
    this.deadline = deadline;
  }

  /** Whether some attempt may have taken effect. */
  public boolean unknown() {
    return unknown;
  }

  /** Returns, after a short pause, if the call should be made again. Otherwise it throws. */
  public void failed(CellarException error) {
    unknown |= error.code() == ErrorCode.OUTCOME_UNKNOWN && !message.readOnly();
    if (!PASSING.contains(error.code())
        || deadline.passed()
        || (unknown && !message.repeatable())) {
      throw verdict(error.problem(), unknown).exception();
    }
    deadline.pause(Math.min(50, 3L * count++));
    if (deadline.passed()) {
      throw verdict(error.problem(), unknown).exception();
    }
  }

  /** The problem as users see it. */
  public static Problem verdict(Problem last, boolean unknown) {
    if (unknown) {
      String prefix = "the write may or may not take effect: ";
      return new Problem(
          ErrorCode.OUTCOME_UNKNOWN,
          last.detail().startsWith(prefix) ? last.detail() : prefix + last.detail());
    }
    return PASSING.contains(last.code()) ? new Problem(ErrorCode.UNAVAILABLE, last.detail()) : last;
  }
}
