package dev.cellar.cluster.control;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.raft.RaftMember;
import dev.cellar.util.Bytes;
import dev.cellar.util.Loop;

/**
 * Marks a cluster that was founded on purpose as forming, until it first reaches its replication.
 * No node is ready before then, so a load balancer sends no data to a single copy.
 */
public final class Formation implements AutoCloseable {
  private static final String MARK = "forming";

  private final CatalogHost host;
  private final ClusterDirectory directory;
  private final Loop loop = new Loop("formation", this::step);

  public Formation(CatalogHost host, ClusterDirectory directory) {
    this.host = host;
    this.directory = directory;
    if (underWay(directory.catalog())) {
      loop.start();
    }
  }

  public static Catalog begin(Catalog founded) {
    return founded.edit().attach(MARK, Bytes.utf8(MARK)).done();
  }

  public static boolean underWay(Catalog catalog) {
    return catalog.attachments().containsKey(MARK);
  }

  @Override
  public void close() {
    loop.close();
  }

  private long step() {
    Catalog known = directory.catalog();
    RaftMember member = host.member();
    if (!underWay(known)) {
      loop.stop();
    } else if (member != null && member.leading() && replicated(known)) {
      host.update(catalog -> catalog.edit().attach(MARK, null).done());
    }
    return 100;
  }

  private static boolean replicated(Catalog catalog) {
    return catalog.shards().values().stream()
        .allMatch(shard -> shard.voters().current().size() >= catalog.settings().replication());
  }
}
