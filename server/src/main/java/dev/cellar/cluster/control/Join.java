package dev.cellar.cluster.control;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import dev.cellar.level.Build;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Asks any node to have a new node entered in the catalog.
 *
 * @param replaces the node that has this address so far, without which a delayed copy of the
 *     request would evict the very node that sent it
 */
@JsonTypeName("Join")
public record Join(String address, String rack, String zone, Build build, @Nullable String replaces)
    implements Message<Join.Joined> {
  /** The new node's id, in a catalog that has it. */
  public record Joined(String node, Catalog catalog) {}

  /** The same request on its way from the node that was asked to the catalog's leader. */
  @JsonTypeName("Enroll")
  record Enroll(Join join) implements Message<Joined> {
    @Override
    public boolean repeatable() {
      return false;
    }
  }

  /** The request of a node that finds the cluster as this catalog has it. */
  public static Join to(Catalog catalog, String address, String rack, String zone) {
    String former = catalog.nodesAt(address).stream().map(Node::id).findFirst().orElse(null);
    return new Join(address, rack, zone, Build.CURRENT, former);
  }

  /** Lets this node take requests to join. */
  public static void relay(Rpc rpc, ClusterDirectory directory) {
    rpc.serve(
        Join.class,
        (_, join) ->
            directory.callLeader(Catalog.GROUP, new Enroll(join), Deadline.inMillis(5000)));
  }

  /** Two processes cannot share an address, so a node that had this one is gone, or has moved. */
  Catalog enroll(Catalog catalog, long now) {
    build.requireSupport(catalog.level());
    Optional<Node> former = catalog.nodesAt(address).stream().findFirst();
    if (former.isPresent() && !former.get().id().equals(replaces)) {
      throw new ProblemException(
          ErrorCode.PRECONDITION_FAILED, former.get().id() + " has meanwhile joined at " + address);
    }
    CatalogEditor edit = catalog.edit();
    Node joined = Node.spare(edit.newNodeId(), address, rack, zone);
    String detail = joined.id() + " joined at " + address;
    if (former.isPresent()) {
      edit.put(former.get().withStanding(Node.Standing.LOST));
      // Its database may still hold that shard's data, which it then need not copy.
      joined = joined.inShard(former.get().shard()).placedOnRing(former.get().placeOnRing());
      detail += ", in the place of " + former.get().id();
    } else if (catalog.nodes().values().stream()
        .anyMatch(it -> it.standing() != Node.Standing.LOST && it.placeOnRing().equals(address))) {
      joined = joined.placedApart();
    }
    return edit.put(joined).done(now, "join", detail);
  }
}
