package dev.cellar.cluster.plan;

import static dev.cellar.error.ProblemException.refused;

import dev.cellar.backup.BackupHost;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.DamagedLog;
import dev.cellar.catalog.Event;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Voters;
import dev.cellar.error.ProblemException;
import dev.cellar.index.IndexService;
import dev.cellar.util.Times;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The rebuilding of a group that has lost its majority, from the survivor that has got furthest.
 *
 * @param mayLose what that may cost, in words
 */
public record RecoveryPlan(String group, String survivor, String mayLose) {
  /** A voter's log may reach this much further than what it has applied. A standby has no log. */
  private static final long UNAPPLIED_MICROS = 2_000_000;

  public static RecoveryPlan ofShard(ClusterView view, String id) {
    Catalog catalog = view.catalog();
    Map<String, NodeReport.Replica> copies = copies(view, id);
    // A shard that a rebuilt catalog has lost is known only by its copies.
    List<String> voters = List.of();
    if (catalog.shards().containsKey(id) || copies.isEmpty() || catalog.recoveredAt() == 0) {
      voters = catalog.shard(id).voters().all();
      requireStopped(view, catalog.shard(id));
    }
    Set<String> withLog = Set.copyOf(undamaged(view, voters, DamagedLog.SHARD));
    Map.Entry<String, NodeReport.Replica> survivor =
        copies.entrySet().stream()
            .max(
                Comparator.<Map.Entry<String, NodeReport.Replica>>comparingInt(
                        it -> it.getValue().generation())
                    .thenComparingLong(it ->
                        it.getValue().clock()
                            + (withLog.contains(it.getKey()) ? UNAPPLIED_MICROS : 0)))
            .orElseThrow(() ->
                refused(
                    "no node with a copy of %s is up; start one of %s"
                        .formatted(id, Phrases.list(GroupView.ids(catalog.nodesOf(id))))));
    String since = Times.format(survivor.getValue().clock());
    String moved =
        catalog.nextShard() > 2 ? ", and any partition that moved to it after then," : "";
    String loss = "writes that %s acknowledged after %s%s may be lost".formatted(id, since, moved);
    return new RecoveryPlan(id, survivor.getKey(), loss);
  }

  private static void requireStopped(ClusterView view, Shard shard) {
    if (GroupView.of(view, shard).works()) {
      throw refused(
          "%s has a leader and repairs itself; recovery could only lose writes"
              .formatted(shard.id()));
    }
    if (view.justTookOver()) {
      throw ProblemException.unavailable("the orchestrator has just taken over; try again shortly");
    }
    List<String> voters = shard.voters().all();
    long able =
        undamaged(view, voters, DamagedLog.SHARD).stream()
            .filter(node -> view.replica(shard, node).filter(RecoveryPlan::hasData).isPresent())
            .count();
    if (able * 2 > voters.size()) {
      throw refused(
          "most voters of %s are up, or were seconds ago, so they may yet elect a leader"
              .formatted(shard.id()));
    }
  }

  /** A voter whose log is damaged takes no part in an election. */
  private static List<String> undamaged(ClusterView view, List<String> voters, DamagedLog damage) {
    return voters.stream().filter(node -> view.report(node).filter(damage::in).isEmpty()).toList();
  }

  /** By node. Copies from before an earlier recovery count: its survivor may have failed too. */
  private static Map<String, NodeReport.Replica> copies(ClusterView view, String shard) {
    Map<String, NodeReport.Replica> copies = new LinkedHashMap<>();
    for (Node node : view.catalog().nodes().values()) {
      if (node.shard() == null
          || node.shard().equals(shard)
          || !view.catalog().votersOf(node.shard()).includes(node.id())) {
        view.copy(node)
            .filter(it -> it.shard().equals(shard) && hasData(it))
            .ifPresent(it -> copies.put(node.id(), it));
      }
    }
    return copies;
  }

  /**
   * {@code view} has the newest catalog that a survivor holds, and just the nodes that answered.
   */
  public static RecoveryPlan ofCatalog(ClusterView view) {
    Catalog catalog = view.catalog();
    List<String> voters = catalog.voters().all();
    List<String> up = catalog.nodes().values().stream().filter(view::isUp).map(Node::id).toList();
    if (undamaged(view, voters, DamagedLog.CATALOG).stream().filter(up::contains).count() * 2
        > voters.size()) {
      throw refused("most voters of the catalog are up, so it has a leader or will soon elect one");
    }
    if (up.isEmpty()) {
      throw refused("no node of the cluster is in reach");
    }
    List<Event> events = catalog.events();
    String since = events.isEmpty() ? "" : " after " + Times.format(events.getLast().time());
    String loss = "changes to datastores, settings and membership%s may be lost".formatted(since);
    return new RecoveryPlan(Catalog.GROUP, up.getFirst(), loss);
  }

  public Catalog applyTo(Catalog catalog, long now) {
    Catalog rebuilt = IndexService.rebuildAfterLoss(withNewVoters(catalog, now), group);
    return group.equals(Catalog.GROUP) ? rebuilt : BackupHost.endSessions(rebuilt);
  }

  private Catalog withNewVoters(Catalog catalog, long now) {
    CatalogEditor edit = catalog.edit();
    if (group.equals(Catalog.GROUP)) {
      edit.skipLostHistory();
    } else {
      edit.put(catalog.node(survivor).inShard(group));
    }
    if (group.equals(Catalog.GROUP) || catalog.shards().containsKey(group)) {
      edit.putVoters(group, catalog.votersOf(group).rebuiltFrom(survivor));
    } else {
      edit.put(new Shard(group, Voters.afterLostHistory(survivor), false));
    }
    catalog.moves().stream()
        .filter(move ->
            move.phase() == Move.Phase.COPYING && List.of(move.from(), move.to()).contains(group))
        .forEach(move -> edit.put(move.inPhase(Move.Phase.ABORTING)));
    String detail = "rebuild %s from %s: %s".formatted(Phrases.group(group), survivor, mayLose);
    return edit.recovered(now).done(now, "recover", detail);
  }

  /** A standby that lost its donors reports that it is copying, so its progress is what counts. */
  private static boolean hasData(NodeReport.Replica copy) {
    return copy.applied() >= 0 && copy.clock() > 0;
  }
}
