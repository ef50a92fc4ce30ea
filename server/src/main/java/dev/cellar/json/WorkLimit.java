package dev.cellar.json;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;

/**
 * Counts the work of one write's condition and update, which hold up the shard's sequencer. The
 * unit is the reading of one byte, so the count is the same on every machine.
 */
public final class WorkLimit {
  /** Eight passes over the largest body. */
  public static final long PER_WRITE = 8L * JsonText.MAX_BODY_BYTES;

  private final long limit;
  private long spent;

  private WorkLimit(long limit) {
    this.limit = limit;
  }

  public static WorkLimit ofWrite() {
    return new WorkLimit(PER_WRITE);
  }

  public static WorkLimit none() {
    return new WorkLimit(Long.MAX_VALUE);
  }

  public long spent() {
    return spent;
  }

  /** Counts work, or refuses it. */
  public void spend(long bytes) {
    expect(bytes);
    spent += bytes;
  }

  /** Refuses now what {@link #spend} would refuse later. */
  void expect(long bytes) {
    if (bytes > limit - spent) {
      throw new ProblemException(
          ErrorCode.TOO_LARGE,
          "the steps and conditions of one write may read %d MiB in all, and each reads the body; use fewer on a body of this size"
              .formatted(limit >> 20));
    }
  }
}
