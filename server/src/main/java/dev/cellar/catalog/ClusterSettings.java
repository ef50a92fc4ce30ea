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
 */
public record ClusterSettings(
    int replication,
    String reserve,
    long deadAfterMicros,
    @Nullable String moveWindow,
    long moveRate,
    double failureRate,
    long replaceMicros,
    long purgeRate) {
  public static final ClusterSettings DEFAULTS =
      new ClusterSettings(3, "auto", 300_000_000L, null, 32L << 20, 0.05, 86_400_000_000L, 20_000);

  public ClusterSettings withMoveWindow(@Nullable String changed) {
    return new ClusterSettings(
        replication,
        reserve,
        deadAfterMicros,
        changed,
        moveRate,
        failureRate,
        replaceMicros,
        purgeRate);
  }
}
