package dev.cellar.orchestrator;

import static dev.cellar.cell.CellarException.refused;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Shard;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Times;
import dev.cellar.index.Indexes;
import java.util.Comparator;
import java.util.List;

/**
 * The rebuilding of a group that has lost its majority, from the survivor that has got furthest.
 *
 * @param mayLose what that may cost, in words
 */
public record Recovery(String group, String survivor, String mayLose) {
  /** A voter's log may reach this much further than what it has applied. A standby has no log. */
  private static final long UNAPPLIED_MICROS = 2_000_000;

  static Recovery ofShard(ClusterView view, String id) {
    Shard shard = view.catalog().shard(id);
    if (Group.of(view, shard).works()) {
      throw refused(
          "%s has a leader and repairs itself; recovery could only lose writes".formatted(id));
    }
    if (view.now() - view.listeningSince() < ClusterView.SUSPECT_MICROS) {
      throw CellarException.unavailable("the orchestrator has just taken over; try again shortly");
    }
    List<String> voters = shard.voters().all();
    if (voters.stream().filter(node -> hasCopy(view, shard, node)).count() * 2 > voters.size()) {
      throw refused(
          "most voters of %s are up, or were seconds ago, so they may yet elect a leader"
              .formatted(id));
    }
    String survivor =
        view.catalog().nodesOf(id).stream()
            .map(Node::id)
            .filter(node -> hasCopy(view, shard, node))
            .max(
                Comparator.comparingLong(node ->
                    view.replica(shard, node).orElseThrow().clock()
                        + (voters.contains(node) ? UNAPPLIED_MICROS : 0)))
            .orElseThrow(() ->
                refused(
                    "no node with a copy of %s is up; start one of %s"
                        .formatted(id, Words.list(voters))));
    String since = Times.format(view.replica(shard, survivor).orElseThrow().clock());
    return new Recovery(
        id, survivor, "writes that %s acknowledged after %s may be lost".formatted(id, since));
  }

  /**
   * {@code view} has the newest catalog that a survivor holds, and just the nodes that answered.
   */
  static Recovery ofCatalog(ClusterView view) {
    Catalog catalog = view.catalog();
    List<String> voters = catalog.voters().all();
    List<String> up = catalog.nodes().values().stream().filter(view::isUp).map(Node::id).toList();
    if (voters.stream().filter(up::contains).count() * 2 > voters.size()) {
      throw refused("most voters of the catalog are up, so it has a leader or will soon elect one");
    }
    if (up.isEmpty()) {
      throw refused("no node of the cluster is in reach");
    }
    String since =
        catalog.events().isEmpty()
            ? ""
            : " after " + Times.format(catalog.events().getLast().time());
    return new Recovery(
        Catalog.GROUP,
        up.getFirst(),
        "changes to datastores, settings and membership%s may be lost".formatted(since));
  }

  Catalog applyTo(Catalog catalog, long now) {
    return Indexes.rebuildAfterLoss(withNewVoters(catalog, now), group);
  }

  private Catalog withNewVoters(Catalog catalog, long now) {
    CatalogEditor edit = catalog.edit();
    if (group.equals(Catalog.GROUP)) {
      edit.skipLostHistory();
    }
    catalog.moves().stream()
        .filter(move ->
            move.phase() == Move.Phase.COPYING && List.of(move.from(), move.to()).contains(group))
        .forEach(move -> edit.put(move.inPhase(Move.Phase.ABORTING)));
    return edit.putVoters(group, catalog.votersOf(group).rebuiltFrom(survivor))
        .recovered(now)
        .log(
            now,
            "recover",
            "rebuild %s from %s: %s".formatted(Words.group(group), survivor, mayLose))
        .done();
  }

  /** A standby that lost its donors reports that it is copying, so its progress is what counts. */
  private static boolean hasCopy(ClusterView view, Shard shard, String node) {
    return view.replica(shard, node).filter(it -> it.applied() >= 0 && it.clock() > 0).isPresent();
  }
}
