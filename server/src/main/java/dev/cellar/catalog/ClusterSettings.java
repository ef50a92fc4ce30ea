package dev.cellar.catalog;

import org.jspecify.annotations.Nullable;

/**
 * The cluster's settings.
 *
 * @param reserve {@code auto}, a number of nodes, or a share per shard such as {@code 0.5/shard}
 * @param moveWindow daily hours such as {@code 22:00-06:00 Europe/Paris}, or null for any time
 * @param moveRate bytes a second, for each move
 * @param failureRate the chance that a given node fails in a year
 * @param replaceMicros how long it takes operators to supply a new node
 * @param purgeRate rows a second that each shard reads or deletes for purging; 0 stops it
 * @param slowRequestMicros a request that takes longer is logged; {@link #NEVER_SLOW} logs none
 */
public record ClusterSettings(
    int replication,
    String reserve,
    long deadAfterMicros,
    @Nullable String moveWindow,
    long moveRate,
    double failureRate,
    long replaceMicros,
    long purgeRate,
    long slowRequestMicros) {
  public static final long NEVER_SLOW = -1;
  private static final long USUAL_SLOW_MICROS = 1_000_000;
  public static final ClusterSettings DEFAULTS =
      new ClusterSettings(
          3,
          "auto",
          300_000_000L,
          null,
          32L << 20,
          0.05,
          86_400_000_000L,
          20_000,
          USUAL_SLOW_MICROS);

  /** Format 1 recorded no threshold. */
  public ClusterSettings {
    slowRequestMicros = slowRequestMicros == 0 ? USUAL_SLOW_MICROS : slowRequestMicros;
  }

  public boolean isSlow(long micros) {
    return slowRequestMicros != NEVER_SLOW && micros > slowRequestMicros;
  }

  /** With one copy and no reserve, a lone node is a healthy cluster. */
  public ClusterSettings forOneNode() {
    return new ClusterSettings(
        1,
        "0",
        deadAfterMicros,
        moveWindow,
        moveRate,
        failureRate,
        replaceMicros,
        purgeRate,
        slowRequestMicros);
  }

  public ClusterSettings withMoveWindow(@Nullable String changed) {
    return new ClusterSettings(
        replication,
        reserve,
        deadAfterMicros,
        changed,
        moveRate,
        failureRate,
        replaceMicros,
        purgeRate,
        slowRequestMicros);
  }
}
