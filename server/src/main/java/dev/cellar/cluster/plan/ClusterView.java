package dev.cellar.cluster.plan;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Shard;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * All that the planner knows.
 *
 * @param heard each node's latest heartbeat, by node id; gateways are here too
 * @param listeningSince when this orchestrator took over; a silence counts from then at the
 *     earliest
 * @param now microseconds since the epoch
 */
public record ClusterView(
    Catalog catalog, Map<String, Heard> heard, long listeningSince, long now) {
  /** A node that has been silent for this long is suspect. */
  public static final long SUSPECT_MICROS = 3_000_000;

  /** A heartbeat and when it arrived. */
  public record Heard(NodeReport report, long at) {}

  /** What heartbeats say of a node. */
  public enum Liveness {
    UP,
    SUSPECT,
    DEAD
  }

  /** The same heartbeats beside another catalog. */
  public ClusterView with(Catalog changed) {
    return new ClusterView(changed, heard, listeningSince, now);
  }

  /** A node that answers but cannot store counts as silent for as long as that has lasted. */
  public Liveness liveness(Node node) {
    if (node.standing() == Node.Standing.LOST) {
      return Liveness.DEAD;
    }
    long silence = absence(node);
    if (heard.containsKey(node.id()) && silence < SUSPECT_MICROS) {
      return Liveness.UP;
    }
    return silence >= deadAfter() ? Liveness.DEAD : Liveness.SUSPECT;
  }

  /** For how long a node has been silent, or unable to store. */
  long absence(Node node) {
    return silence(node) + failing(node);
  }

  /** How much longer a suspect node is waited for. */
  long patienceLeft(Node node) {
    return Math.max(deadAfter() - absence(node), node.maintenanceUntil() - now);
  }

  /** Whether a node's trouble is its database or disk, rather than silence. */
  boolean isFailing(Node node) {
    return failing(node) > silence(node);
  }

  private long deadAfter() {
    return Math.max(SUSPECT_MICROS, catalog.settings().deadAfterMicros());
  }

  public boolean isUp(Node node) {
    return liveness(node) == Liveness.UP;
  }

  boolean inMaintenance(Node node) {
    return node.maintenanceUntil() > now && node.standing() != Node.Standing.LOST;
  }

  /** Whether it is dead and nobody has asked to wait for it. */
  public boolean isGone(Node node) {
    return liveness(node) == Liveness.DEAD && !inMaintenance(node);
  }

  /** Whether the orchestrator is so new that it may not have heard from every running node. */
  public boolean justTookOver() {
    return now - listeningSince < SUSPECT_MICROS;
  }

  /** The latest report of each node and gateway, however old. */
  public Stream<NodeReport> reports() {
    return heard.values().stream().map(Heard::report);
  }

  /** The latest reports of the nodes and gateways that are not silent. */
  public Stream<NodeReport> recentReports() {
    return heard.values().stream().filter(it -> now - it.at < SUSPECT_MICROS).map(Heard::report);
  }

  /** For how long nothing has been heard of a node. */
  public long silence(Node node) {
    Heard last = heard.get(node.id());
    return now - (last == null ? listeningSince : last.at());
  }

  /** A node's latest report, however old. */
  public Optional<NodeReport> report(String node) {
    return Optional.ofNullable(heard.get(node)).map(Heard::report);
  }

  /** For how long the node's database or disk had kept failing when it was last heard. */
  long failing(Node node) {
    return report(node.id()).map(NodeReport::failingMicros).orElse(0L);
  }

  /** The copy that a node which is up has, of whichever shard and generation. */
  Optional<NodeReport.Replica> copy(Node node) {
    return report(node.id()).filter(_ -> isUp(node)).map(NodeReport::replica);
  }

  /** What a node that is up says of its copy of the shard's present generation. */
  public Optional<NodeReport.Replica> replica(Shard shard, String node) {
    return copy(catalog.node(node))
        .filter(replica ->
            replica.shard().equals(shard.id())
                && replica.generation() == shard.voters().generation());
  }

  /** The sizes and loads of a shard's partitions, as its leader reports them. */
  public Map<Long, NodeReport.PartitionLoad> loads(Shard shard) {
    return leader(shard)
        .flatMap(it -> replica(shard, it))
        .map(NodeReport.Replica::partitions)
        .orElse(Map.of());
  }

  /**
   * The same for all shards, by partition, since a moving one changes hands before the map says.
   */
  public Map<Long, NodeReport.PartitionLoad> loads() {
    Map<Long, NodeReport.PartitionLoad> loads = new HashMap<>();
    for (Shard shard : catalog.shards().values()) {
      loads.putAll(loads(shard));
    }
    return loads;
  }

  /** The voter that is up and claims to lead in the highest term. */
  public Optional<String> leader(Shard shard) {
    return shard.voters().all().stream()
        .filter(node ->
            replica(shard, node).filter(it -> it.role() == NodeReport.Role.LEADER).isPresent())
        .max(Comparator.comparingLong(node -> replica(shard, node).orElseThrow().term()));
  }
}
