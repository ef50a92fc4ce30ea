package dev.cellar.leaderless.replica;

/** Sizes the commits of background removal, so that it gains on the writes between them. */
public final class RemovalBatchSize {
  private static final int LEAST_ROWS = 1000;
  private static final int MOST_ROWS = 20_000;

  private final LocalStore store;
  private long seen;

  public RemovalBatchSize(LocalStore store) {
    this.store = store;
    seen = store.added();
  }

  /** Twice what was added since the last call, within bounds. */
  public int rows() {
    long before = seen;
    seen = store.added();
    return Math.clamp(2 * (seen - before), LEAST_ROWS, MOST_ROWS);
  }
}
