package dev.cellar.cluster.plan;

import static dev.cellar.error.ProblemException.refused;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Node.Standing;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Shard;
import dev.cellar.leaderless.ring.RingChanges;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Operators' commands, as edits of the catalog that the planner then acts on. Each can be repeated,
 * and returns the catalog itself when there is nothing to change.
 */
public final class OperatorEdits {
  private OperatorEdits() {}

  /** Finds a node by its id or its address. */
  public static Node node(Catalog catalog, String name) {
    List<Node> there = catalog.nodesAt(name);
    if (there.size() > 1) { // One has moved to the last address of another, which is silent.
      throw refused(
          "%s are all listed at %s; name one by its id"
              .formatted(Phrases.list(GroupView.ids(there)), name));
    }
    return there.isEmpty() ? catalog.node(name) : there.getFirst();
  }

  public static Catalog configure(ClusterView view, JsonNode patch) {
    Catalog catalog = view.catalog();
    ClusterSettings settings = SettingsJson.patched(catalog.settings(), patch);
    return settings.equals(catalog.settings()) ? catalog : catalog.edit().put(settings).done();
  }

  public static Catalog drainNode(ClusterView view, String name) {
    Node node = node(view.catalog(), name);
    // Only an order given while the node is silent gives up the leaderless writes that it alone
    // has.
    Catalog catalog =
        view.isUp(node) ? view.catalog() : RingChanges.writeOff(view.catalog(), node.id());
    if (node.standing() != Standing.ACTIVE) {
      return catalog;
    }
    Node draining = node.withStanding(Standing.DRAINING);
    Catalog after = catalog.edit().put(draining).done();
    long lacking = shortfall(view.with(after));
    if (lacking > Math.max(0, shortfall(view))) {
      boolean others = new PlanBuilder(view).lastingShards() > 1;
      throw refused(
          "draining %s would break replication: the shards would be %s short of %s each. Add nodes, %slower replication first"
              .formatted(
                  node.id(),
                  Phrases.count(lacking, "node"),
                  Phrases.count(catalog.settings().replication(), "voter"),
                  others ? "drain a whole shard, or " : "or "));
    }
    return after;
  }

  public static Catalog keepNode(ClusterView view, String name) {
    Catalog catalog = view.catalog();
    Node node = node(catalog, name);
    if (node.standing() != Standing.DRAINING) {
      return catalog;
    }
    Node active = node.withStanding(Standing.ACTIVE);
    return catalog.edit().put(active).done();
  }

  /** Its voters leave with it, or they would only form a new shard. */
  public static Catalog drainShard(ClusterView view, String id) {
    Catalog catalog = view.catalog();
    if (catalog.shard(id).draining()) {
      return catalog;
    }
    if (new PlanBuilder(view)
        .shards.stream().noneMatch(it -> !it.id().equals(id) && !it.draining() && it.works())) {
      throw refused("%s cannot be drained: no other working shard can take its data".formatted(id));
    }
    for (DatastoreDescriptor datastore : catalog.datastores().values()) {
      if (datastore.partitions().stream().anyMatch(it -> id.equals(it.pinnedTo()))) {
        throw refused(
            "%s cannot be drained: keys of %s are pinned to it; unpin them or pin them elsewhere"
                .formatted(id, datastore.name()));
      }
    }
    return setDraining(view, id, true);
  }

  public static Catalog keepShard(ClusterView view, String id) {
    return view.catalog().shard(id).draining() ? setDraining(view, id, false) : view.catalog();
  }

  /** Keeps a node from being replaced for so long; 0 ends that. */
  public static Catalog maintain(ClusterView view, String name, long micros) {
    Node node = node(view.catalog(), name);
    if (micros == 0 && !view.inMaintenance(node)) {
      return view.catalog();
    }

    Node changed = node.withMaintenanceUntil(micros == 0 ? 0 : view.now() + micros);
    return view.catalog().edit().put(changed).done();
  }

  /** Refuses a shard that keys cannot be pinned to. */
  public static void checkPin(Catalog catalog, String shard) {
    if (catalog.shard(shard).draining()) {
      throw refused(shard + " is draining, so nothing can be pinned to it");
    }
  }

  /** Where to cut next to leave the token in a partition of its own, or null once it is. */
  public static @Nullable Bytes nextCut(Partition partition, Bytes token) {
    TokenRange range = partition.range();
    return range.canSplitAt(token)
        ? token
        : range.canSplitAt(token.successor()) ? token.successor() : null;
  }

  /** Pins a partition to a shard or, with null, frees it. */
  public static Catalog pin(
      ClusterView view,
      DatastoreDescriptor datastore,
      Partition partition,
      @Nullable String shard) {
    Partition pinned = new Partition(partition.id(), partition.range(), partition.shard(), shard);
    if (pinned.equals(partition)) {
      return view.catalog();
    }
    String name = "partition %d of %s".formatted(partition.id(), datastore.name());
    CatalogEditor edit = view.catalog().edit().put(datastore.replacing(partition.id(), pinned));
    return edit.done(
        view.now(), "pin", shard == null ? "unpin " + name : "pin " + name + " to " + shard);
  }

  private static Catalog setDraining(ClusterView view, String id, boolean draining) {
    Catalog catalog = view.catalog();
    Shard shard = catalog.shard(id);
    CatalogEditor edit = catalog.edit().put(new Shard(id, shard.voters(), draining));
    shard.voters().target().stream()
        .map(catalog::node)
        .filter(node -> node.standing() != Standing.LOST)
        .forEach(
            node -> edit.put(node.withStanding(draining ? Standing.DRAINING : Standing.ACTIVE)));
    return edit.done();
  }

  /** How many voters the shards lack once the free nodes are used up; negative if some are left. */
  private static long shortfall(ClusterView view) {
    PlanBuilder plan = new PlanBuilder(view);
    long lacking = -plan.free.size();
    for (GroupView shard : plan.shards) {
      lacking += shard.wanted() - shard.target().stream().filter(shard::stays).count();
    }
    return lacking;
  }
}
