package dev.cellar.rpc;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Deadline;
import java.util.EnumSet;
import java.util.Set;

/**
 * Decides whether a failed call is tried again, and what its caller is told in the end. Once one
 * attempt's outcome is unknown, no later error may claim that nothing was written.
 */
public final class Attempts {
  private static final Set<ErrorCode> TRANSIENT =
      EnumSet.of(
          ErrorCode.NOT_LEADER,
          ErrorCode.WRONG_SHARD,
          ErrorCode.UNAVAILABLE,
          ErrorCode.OUTCOME_UNKNOWN);

  private static final long LONGEST_PAUSE_MILLIS = 50;

  private final Message<?> message;
  private final Deadline deadline;
  private boolean unknown;
  private int retries;

  public Attempts(Message<?> message, Deadline deadline) {
    this.message = message;
    this.deadline = deadline;
  }

  /** The attempts at a part of this message, which start with the doubt that there is so far. */
  public Attempts continuedWith(Message<?> part) {
    Attempts continued = new Attempts(part, deadline);
    continued.unknown = unknown;
    return continued;
  }

  /** Returns, after a short pause, if the call should be made again. Otherwise it throws. */
  public void failed(ProblemException error) {
    unknown |= error.problem().doubtful() && !message.readOnly();
    if (!TRANSIENT.contains(error.code())
        || deadline.passed()
        || (unknown && !message.repeatable())) {
      throw verdict(error.problem()).exception();
    }
    // The first retry mostly follows a redirect, and needs no pause. Each later one waits a
    // millisecond longer: doubling would overshoot a hand-over by as long as that takes.
    deadline.pause(Math.min(retries++, LONGEST_PAUSE_MILLIS));
    if (deadline.passed()) {
      throw verdict(error.problem()).exception();
    }
  }

  /**
   * What the caller is told of the last attempt's problem. Even a refusal that the shard decided
   * becomes doubt, since an earlier attempt may still be on its way. Only a message that changes
   * nothing fails for certain when no answer came.
   */
  public Problem verdict(Problem last) {
    if (message.readOnly() && last.code() == ErrorCode.OUTCOME_UNKNOWN) {
      return new Problem(ErrorCode.UNAVAILABLE, last.detail());
    }
    return unknown ? last.inDoubt() : last.withoutRedirect();
  }
}
