package dev.cellar.node;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.Directory;
import dev.cellar.cell.Bytes;
import dev.cellar.raft.Loop;
import dev.cellar.raft.Member;

/**
 * Marks a cluster that was founded on purpose as forming, until it first reaches its replication.
 * No node is ready before then, so a load balancer sends no data to a single copy.
 */
final class Formation implements AutoCloseable {
  private static final String MARK = "forming";

  private final CatalogHost host;
  private final Directory directory;
  private final Loop loop = new Loop("formation", this::step);

  Formation(CatalogHost host, Directory directory) {
    this.host = host;
    this.directory = directory;
    if (underWay(directory.catalog())) {
      loop.start();
    }
  }

  static Catalog begin(Catalog founded) {
    return founded.edit().attach(MARK, Bytes.utf8(MARK)).done();
  }

  static boolean underWay(Catalog catalog) {
    return catalog.attachments().containsKey(MARK);
  }

  @Override
  public void close() {
    loop.close();
  }

  private long step() {
    Catalog known = directory.catalog();
    Member member = host.member();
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
