package dev.cellar.cell;

import org.jspecify.annotations.Nullable;

/**
 * An error as a value.
 *
 * @param detail names the cause, in words for users
 * @param hint where to try instead, for the codes that redirect
 */
public record Problem(ErrorCode code, String detail, @Nullable String hint) {
  private static final String DOUBT = "the write may or may not take effect: ";

  public Problem(ErrorCode code, String detail) {
    this(code, detail, null);
  }

  /** Whether a write may have taken effect. Every other problem promises that none did. */
  public boolean doubtful() {
    return code == ErrorCode.OUTCOME_UNKNOWN || code == ErrorCode.INTERNAL;
  }

  /** This problem after something that may have taken effect. There is no way back. */
  public Problem inDoubt() {
    return doubtful() ? this : new Problem(ErrorCode.OUTCOME_UNKNOWN, DOUBT + detail);
  }

  /** The same without the codes that only nodes understand. */
  public Problem withoutRedirect() {
    return code == ErrorCode.NOT_LEADER || code == ErrorCode.WRONG_SHARD
        ? new Problem(ErrorCode.UNAVAILABLE, detail)
        : this;
  }

  public CellarException exception() {
    return new CellarException(this);
  }
}
