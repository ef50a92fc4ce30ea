package dev.cellar.api.admin;

import java.util.List;

/**
 * The nodes that are kept to replace voters, and the calculation behind the setting {@code auto}.
 *
 * @param reserve the setting: a number of nodes, or text such as {@code auto} or {@code 0.5/shard}
 * @param outChance the share of the time that a node has failed and is not yet replaced
 * @param auto the least reserve whose coverage reaches {@code confidence}
 */
public record ReserveInfo(
    Object reserve,
    double failureRate,
    String replaceTime,
    int wanted,
    int available,
    int voters,
    double outChance,
    double confidence,
    int auto,
    List<Coverage> coverage) {
  /** The chance that a reserve of this size covers all the nodes that are out at once. */
  public record Coverage(int reserve, double chance) {}
}
