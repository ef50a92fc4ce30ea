package dev.cellar.cluster.plan;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.cellar.api.admin.ClusterReport.Warning;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Shard;
import dev.cellar.upgrade.LevelChange;
import dev.cellar.util.Durations;
import dev.cellar.util.Sizes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Finds what an operator should look at. */
final class Warnings {
  /** A smaller key may keep a partition from splitting too, but harms nothing below splitSize. */
  private static final long NOTABLE_KEY_BYTES = 64 << 20;

  /** An election is over well within this time. */
  private static final long ELECTION_MICROS = 10_000_000;

  /** The worst first, and among equals the nodes, since they are the cause of the rest. */
  private static final Comparator<Found> ORDER =
      Comparator.comparing(Found::severity).thenComparing(it -> !it.code.startsWith("node-"));

  private record Found(String code, Severity severity, String detail) {}

  private final PlanBuilder plan;
  private final ClusterView view;
  private final List<Found> found = new ArrayList<>();
  private final boolean hasRacks;
  private final boolean hasZones;

  /** Whether what is being found may be due only to an election, and so is no cause for alarm. */
  private boolean electing;

  private Warnings(PlanBuilder plan) {
    this.plan = plan;
    view = plan.view;
    Collection<Node> nodes = plan.catalog.nodes().values();
    hasRacks = nodes.stream().anyMatch(node -> !node.rack().isEmpty());
    hasZones = nodes.stream().map(Node::zone).distinct().count() > 1;
  }

  /** What the catalog's leader finds. */
  static List<Warning> of(PlanBuilder plan) {
    Warnings warnings = new Warnings(plan);
    ClusterView view = plan.view;
    // A new leader has yet to hear from the nodes.
    warnings.electing =
        view.justTookOver() && !view.heard().keySet().containsAll(plan.catalog.nodes().keySet());
    warnings.catalog();
    plan.shards.forEach(warnings::shard);
    warnings.reserve();
    warnings.keys();
    new LevelChange(view).warning().ifPresent(it -> warnings.add(it.code(), it.detail()));
    warnings.nodes(true);
    return warnings.finish();
  }

  /** What a node finds that has not heard from the catalog's leader for this long. */
  static List<Warning> withoutLeader(PlanBuilder plan, long micros) {
    Warnings warnings = new Warnings(plan);
    warnings.electing = micros < ELECTION_MICROS;
    String partial = "this status is only what this node knows";
    warnings.add(
        "no-catalog-leader",
        warnings.electing
            ? "the catalog may be electing a leader, which takes a few seconds; until then "
                + partial
            : "for %s the catalog has had no leader that this node can reach, so nothing is repaired or moved, and %s. If most of its voters are gone for good, run 'cellar recover catalog'"
                .formatted(Phrases.span(micros), partial));
    warnings.nodes(false);
    return warnings.finish();
  }

  /** Adds what nodes say of themselves, which no election explains. */
  private List<Warning> finish() {
    electing = false;
    view.recentReports().forEach(this::relay);
    return found.stream()
        .sorted(ORDER)
        .map(it -> new Warning(it.code(), it.severity.word(), it.detail))
        .toList();
  }

  static String lostMajority(GroupView group) {
    return "%s has lost its majority and is left alone: bring its nodes back, or run 'cellar recover %s'"
        .formatted(group.name(), group.id());
  }

  /** The voters that are up and take part in the shard's Raft group. */
  static long liveVoters(ClusterView view, Shard shard) {
    return shard.voters().current().stream()
        .flatMap(node -> view.replica(shard, node).stream())
        .filter(it -> it.role() == NodeReport.Role.LEADER || it.role() == NodeReport.Role.FOLLOWER)
        .count();
  }

  private void catalog() {
    GroupView catalog = GroupView.ofCatalog(view);
    long live = catalog.members().stream().filter(view::isUp).count();
    if (live < catalog.wanted()) {
      add(
          "catalog-under-replicated",
          "the catalog has %d of %d live voters".formatted(live, catalog.wanted()));
    }
    spread(catalog);
  }

  private void shard(GroupView shard) {
    long live = liveVoters(view, plan.catalog.shard(shard.id()));
    if (shard.lostMajority()) {
      add("lost-majority", lostMajority(shard));
    } else if (shard.leader() == null) {
      boolean canElect = shard.isMajority(live);
      String outlook = canElect ? "; most of its voters are up, so it should soon elect one" : "";
      add(
          "no-leader",
          canElect ? Severity.WARNING : Severity.CRITICAL,
          shard.id() + " has no leader" + outlook);
    }
    if (live < shard.wanted()) {
      String wanted = Phrases.count(shard.wanted(), "live voter");
      add("under-replicated", "%s has %d of %s".formatted(shard.id(), live, wanted));
    }
    spread(shard);
  }

  private void spread(GroupView group) {
    if (hasRacks) {
      fatalPlace(group, Spread.Place::of)
          .ifPresent(place -> add("no-rack-spread", atRisk(group, "rack", place.rack())));
    }
    if (hasZones) {
      fatalPlace(group, Node::zone)
          .ifPresent(zone -> add("no-zone-spread", atRisk(group, "zone", zone)));
    }
  }

  private static String atRisk(GroupView group, String kind, String name) {
    return "%s would lose its majority with %s '%s'; a node in another %s would help"
        .formatted(group.name(), kind, name, kind);
  }

  /** A place that holds several of the group's voters, and so many that it cannot do without. */
  private static <T> Optional<T> fatalPlace(GroupView group, Function<Node, T> placeOf) {
    return group.members().stream().collect(groupingBy(placeOf, counting())).entrySet().stream()
        .filter(
            it -> it.getValue() > 1 && !group.isMajority(group.members().size() - it.getValue()))
        .map(Map.Entry::getKey)
        .findFirst();
  }

  private void reserve() {
    int wanted = Reserve.wanted(plan.catalog.settings(), plan.lastingShards());
    if (plan.free.size() < wanted) {
      add(
          "low-reserve",
          "the reserve has " + plan.free.size() + " of " + Phrases.count(wanted, "node"));
    }
  }

  private void keys() {
    Map<Long, DatastoreDescriptor> owners = new HashMap<>();
    for (DatastoreDescriptor datastore : plan.catalog.datastores().values()) {
      datastore.partitions().forEach(partition -> owners.put(partition.id(), datastore));
    }
    for (Shard shard : plan.catalog.shards().values()) {
      for (NodeReport.PartitionLoad load : view.loads(shard).values()) {
        DatastoreDescriptor owner = owners.get(load.partition());
        if (owner == null) {
          continue;
        }
        String name = owner.name();
        if (load.hugeKey() != null
            && load.bytes() > Math.min(owner.settings().splitBytes(), NOTABLE_KEY_BYTES)) {
          add(
              "huge-key",
              "the shard key of row '%s' holds most of partition %d of %s (%s), which cannot split"
                  .formatted(load.hugeKey(), load.partition(), name, Sizes.rounded(load.bytes())));
        }
        if (load.hotKey() != null) {
          add(
              "hot-key",
              "the shard key of row '%s' takes most of the load of partition %d of %s"
                  .formatted(load.hotKey(), load.partition(), name));
        }
      }
    }
  }

  private void nodes(boolean hearsAll) {
    for (Node node : plan.catalog.nodes().values()) {
      String name = Phrases.node(node);
      boolean failing = view.isFailing(node);
      if (view.inMaintenance(node)) {
        long minutes = Math.ceilDiv(node.maintenanceUntil() - view.now(), 60_000_000L);
        String left = Durations.formatMicros(minutes * 60_000_000L);
        add("maintenance", name + " is in maintenance for another " + left);
      } else if (hearsAll && view.isGone(node)) {
        String fate = failing ? " counts as dead: its database or disk keeps failing" : " is dead";
        boolean lost = node.standing() == Node.Standing.LOST;
        add(
            "node-dead",
            name
                + fate
                + (lost || failing ? "" : ", silent for " + Phrases.span(view.absence(node))));
      } else if (hearsAll && !view.isUp(node)) {
        add(
            "node-suspect",
            "%s has %s for %s, and is due for replacement in %s"
                .formatted(
                    name,
                    failing ? "had a failing database or disk" : "been silent",
                    Phrases.span(view.absence(node)),
                    Phrases.span(view.patienceLeft(node))));
      }
    }
  }

  /** A node speaks of itself, so its warnings get its name. */
  private void relay(NodeReport report) {
    for (var own : report.warnings()) {
      add(own.code(), "%s (%s): %s".formatted(report.node(), report.address(), own.detail()));
    }
  }

  private void add(String code, String detail) {
    add(code, Severity.of(code), detail);
  }

  private void add(String code, Severity severity, String detail) {
    found.add(new Found(code, electing ? Severity.NOTICE : severity, detail));
  }
}
