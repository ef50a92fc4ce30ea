package dev.cellar.error;

import dev.cellar.api.ErrorCode;
import org.jspecify.annotations.Nullable;

/**
 * An error as a value.
 *
 * @param detail names the cause, in words for users
 * @param hint where to try instead, for the codes that redirect
 */
public record Problem(ErrorCode code, String detail, @Nullable String hint) {
  private static final int HEAD_CHARACTERS = 280;
  private static final int TAIL_CHARACTERS = 120;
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

  /** The detail, without the words that {@link #inDoubt} puts before it. */
  public String cause() {
    return detail.startsWith(DOUBT) ? detail.substring(DOUBT.length()) : detail;
  }

  /** The same without the codes that only nodes understand. */
  public Problem withoutRedirect() {
    return code == ErrorCode.NOT_LEADER || code == ErrorCode.WRONG_SHARD
        ? new Problem(ErrorCode.UNAVAILABLE, detail)
        : this;
  }

  /** The detail without its middle if it is long, as when it quotes a bad value of any length. */
  public String briefDetail() {
    if (detail.codePointCount(0, detail.length()) <= HEAD_CHARACTERS + TAIL_CHARACTERS) {
      return detail;
    }
    return detail.substring(0, detail.offsetByCodePoints(0, HEAD_CHARACTERS))
        + "..."
        + detail.substring(detail.offsetByCodePoints(detail.length(), -TAIL_CHARACTERS));
  }

  public ProblemException exception() {
    return new ProblemException(this);
  }
}
