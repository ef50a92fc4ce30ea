package dev.cellar.index;

/**
 * How far an index has got in some partitions of its base.
 *
 * @param bytesRead an estimate of how much of {@code bytes} the backfill has read
 * @param lagMicros the age of the oldest change that is not indexed, or 0
 */
public record IndexProgress(long bytes, long bytesRead, boolean backfilling, long lagMicros) {
  static final IndexProgress NONE = new IndexProgress(0, 0, false, 0);

  /** From 0 to 1, and 1 only when the backfill has read everything. */
  public double share() {
    return backfilling ? Math.min(0.99, (double) bytesRead / Math.max(1, bytes)) : 1;
  }

  IndexProgress plus(IndexProgress other) {
    return new IndexProgress(
        bytes + other.bytes,
        bytesRead + other.bytesRead,
        backfilling || other.backfilling,
        Math.max(lagMicros, other.lagMicros));
  }
}
