package dev.cellar.node;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.GroupAssignments;
import dev.cellar.raft.PeerAddresses;
import dev.cellar.util.Loop;
import java.util.List;

/** Passes the nodes' addresses on to Raft, at once and whenever the catalog changes. */
final class AddressBook implements AutoCloseable {
  private final ClusterDirectory directory;
  private final PeerAddresses raft;
  private final Loop loop = new Loop("addresses", this::pass);

  AddressBook(ClusterDirectory directory, PeerAddresses raft) {
    this.directory = directory;
    this.raft = raft;
    pass();
    directory.onChange(loop::wake);
    loop.start();
  }

  @Override
  public void close() {
    loop.close();
  }

  private long pass() {
    Catalog catalog = directory.catalog();
    raft.update(GroupAssignments.peers(catalog, List.copyOf(catalog.nodes().keySet())));
    return 60_000;
  }
}
