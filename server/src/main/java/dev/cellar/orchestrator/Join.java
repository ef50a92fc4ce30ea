package dev.cellar.orchestrator;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.Node;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import dev.cellar.raft.Rpc;

/** Asks any node to have a new node entered in the catalog. */
public record Join(String address, String rack, String zone) implements Message<Join.Joined> {
  /** The new node's id, in a catalog that has it. */
  public record Joined(String node, Catalog catalog) {}

  /** The same request on its way from the node that was asked to the catalog's leader. */
  record Enroll(Join join) implements Message<Joined> {
    @Override
    public boolean repeatable() {
      return false;
    }
  }

  /** Lets this node take requests to join. */
  public static void relay(Rpc rpc, Directory directory) {
    rpc.serve(
        Join.class,
        (_, join) ->
            directory.callLeader(Catalog.GROUP, new Enroll(join), Deadline.inMillis(5000)));
  }

  /** Two processes cannot share an address, so a node that had this one is gone for good. */
  Catalog enroll(Catalog catalog, long now) {
    CatalogEditor edit = catalog.edit();
    Node joined = Node.spare(edit.newNodeId(), address, rack, zone);
    String detail = joined.id() + " joined at " + address;
    for (Node former : catalog.nodes().values()) {
      if (former.address().equals(address) && former.standing() != Node.Standing.LOST) {
        edit.put(former.withStanding(Node.Standing.LOST));
        // Its database may still hold that shard's data, which it then need not copy.
        joined = joined.inShard(former.shard());
        detail += ", in the place of " + former.id();
      }
    }
    return edit.put(joined).log(now, "join", detail).done();
  }
}
