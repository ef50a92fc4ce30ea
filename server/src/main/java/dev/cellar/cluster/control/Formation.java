package dev.cellar.cluster.control;

import dev.cellar.catalog.Catalog;
import dev.cellar.util.Bytes;

/**
 * Marks a cluster that {@code cellar init} founded as forming, until it first reaches its
 * replication. No node is ready before then, so a load balancer sends no data to a single copy.
 */
public final class Formation {
  private static final String MARK = "forming";

  private Formation() {}

  public static Catalog begin(Catalog founded) {
    return founded.edit().attach(MARK, Bytes.utf8(MARK)).done();
  }

  public static boolean underWay(Catalog catalog) {
    return catalog.attachments().containsKey(MARK);
  }

  static boolean canEnd(Catalog catalog) {
    return underWay(catalog)
        && catalog.shards().values().stream()
            .allMatch(shard -> shard.voters().current().size() >= catalog.settings().replication());
  }

  static Catalog end(Catalog catalog) {
    return catalog.edit().attach(MARK, null).done();
  }
}
