package dev.cellar.catalog;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.level.Build;
import dev.cellar.level.Feature;
import dev.cellar.util.Bytes;
import dev.cellar.util.SharedMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The cluster's whole definition, as one immutable value.
 *
 * @param epoch rises with every change, so the higher of two copies is the newer
 * @param level the feature level, which never falls
 * @param nextId the next unused id for a datastore, partition or move
 * @param nextNode the number of the next node; node and shard ids are never reused
 * @param voters the catalog's own Raft group
 * @param events the latest {@link #KEPT_EVENTS}, oldest first
 * @param attachments what upper layers keep for the whole cluster, by name
 */
public record Catalog(
    String cluster,
    long epoch,
    int level,
    long nextId,
    int nextNode,
    int nextShard,
    ClusterSettings settings,
    Voters voters,
    Map<String, Node> nodes,
    Map<String, Shard> shards,
    Map<String, DatastoreDescriptor> datastores,
    List<Move> moves,
    List<Split> splits,
    List<Event> events,
    Map<String, Bytes> attachments) {
  /** The name of the catalog's group, wherever a shard's id could stand. */
  public static final String GROUP = "catalog";

  static final int KEPT_EVENTS = 500;

  /** Format 1 recorded no level. */
  public Catalog {
    level = Math.max(level, Feature.BASELINE.level());
    datastores = Datastores.of(datastores);
  }

  /** Names one value of the catalog. An epoch alone does not: two recoveries may reach the same. */
  public record Version(long epoch, long recoveredAt) {}

  public Version version() {
    return new Version(epoch, recoveredAt());
  }

  /** A new cluster whose one node, {@code n1}, is the catalog and the first shard. */
  public static Catalog founded(String cluster, String address, String rack, String zone) {
    Voters founder = Voters.foundedBy(List.of("n1"));
    return new Catalog(
        cluster,
        1,
        Build.CURRENT.highestLevel(),
        1,
        2,
        2,
        ClusterSettings.DEFAULTS,
        founder,
        Map.of("n1", Node.spare("n1", address, rack, zone).inShard("s1")),
        Map.of("s1", new Shard("s1", founder, false)),
        Map.of(),
        List.of(),
        List.of(),
        List.of(),
        Map.of());
  }

  static final String RECOVERED = "recovered";
  static final String REBUILDS = "rebuilds";

  /** The time of the cluster's last recovery, or 0. It outlasts the shard that was rebuilt. */
  public long recoveredAt() {
    return attachments.getOrDefault(RECOVERED, Bytes.EMPTY).leadingLong();
  }

  /** How often the catalog itself has been rebuilt, each time perhaps losing its last changes. */
  public long rebuilds() {
    return attachments.getOrDefault(REBUILDS, Bytes.EMPTY).leadingLong();
  }

  public CatalogEditor edit() {
    return new CatalogEditor(this);
  }

  /** The same epoch at this level, unless it has a higher one. */
  public Catalog atLeastLevel(int least) {
    return least > level ? edit().done(epoch, least) : this;
  }

  /** Whether the feature may be used, which means that every node understands it. */
  public boolean has(Feature feature) {
    return level >= feature.level();
  }

  /** Refuses a user's request for a feature that may not be used yet. */
  public void require(Feature feature) {
    if (!has(feature)) {
      throw ProblemException.refused(
          "%s needs feature level %d, and the cluster is at %d; upgrade every node, then run 'cellar finalize-upgrade'"
              .formatted(feature.description(), feature.level(), level));
    }
  }

  public Node node(String id) {
    return found(nodes.get(id), "node " + id);
  }

  public Shard shard(String id) {
    return found(shards.get(id), "shard " + id);
  }

  /** The voters of a shard, or of {@link #GROUP}. */
  public Voters votersOf(String group) {
    return group.equals(GROUP) ? voters : shard(group).voters();
  }

  /** The shard's voters and standbys. */
  public List<Node> nodesOf(String shard) {
    return nodesWhere(node -> shard.equals(node.shard()));
  }

  /** The nodes that are listed at an address and have not been replaced. */
  public List<Node> nodesAt(String address) {
    return nodesWhere(node -> node.address().equals(address) && !retired(node.id()));
  }

  public List<Node> nodesWhere(Predicate<Node> test) {
    return nodes.values().stream().filter(test).toList();
  }

  public Optional<DatastoreDescriptor> datastore(long id) {
    return Datastores.of(datastores).withId(id);
  }

  /** The datastores that serve another, in order of name. */
  public List<DatastoreDescriptor> ownedBy(long id) {
    return Datastores.of(datastores).ownedBy(id);
  }

  /** The datastores in no order, for finding what has changed among them. */
  public SharedMap<String, DatastoreDescriptor> byName() {
    return Datastores.of(datastores).byName;
  }

  /** How many partitions the map gives a shard. */
  public int partitionsOn(String shard) {
    return Datastores.of(datastores).partitionsOn(shard);
  }

  /** The shards that hold part of a datastore. A move's target does before the map says so. */
  public Set<String> shardsOf(DatastoreDescriptor datastore) {
    return Stream.concat(
            datastore.partitions().stream().map(Partition::shard),
            moves.stream().filter(move -> move.datastore() == datastore.id()).map(Move::to))
        .collect(Collectors.toSet());
  }

  /** Whether the cluster has given up on a node, which can come back only under a new id. */
  public boolean retired(String node) {
    return !nodes.containsKey(node) || node(node).standing() == Node.Standing.LOST;
  }

  /** Whether the partition is in the middle of a move or a split. */
  public boolean isBusy(long partition) {
    return moves.stream().anyMatch(move -> move.partition() == partition)
        || splits.stream().anyMatch(split -> split.partition() == partition);
  }

  private static <T> T found(@Nullable T value, String name) {
    if (value == null) {
      throw new ProblemException(ErrorCode.NOT_FOUND, "there is no " + name);
    }
    return value;
  }
}
