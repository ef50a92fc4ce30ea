package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport.PartitionLoad;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Placement;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Voters;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.TokenRange;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.IntToLongFunction;
import java.util.function.UnaryOperator;

/** A modelled cluster run by the real planner, with every step checked by {@link Safety}. */
final class Fleet {
  static final long SECOND = 1_000_000;
  static final long NOON = 20_000L * 86_400 * SECOND + 12 * 3_600 * SECOND;

  final ClusterModel model;
  final List<Step> taken = new ArrayList<>();
  long slowestPlanNanos;

  private Fleet(Catalog catalog) {
    model = new ClusterModel(catalog, NOON);
  }

  /** One node, as {@code cellar serve} leaves it. */
  static Fleet founded(String rack, String zone) {
    return new Fleet(Catalog.founded("c-test", "new-n1", rack, zone));
  }

  /** Nodes without racks that joined one by one. */
  static Fleet of(int nodes, String reserve) {
    Fleet fleet = founded("", "").set(3, reserve);
    return fleet.grow(nodes - 1);
  }

  /**
   * Shards split by {@code /}, of nodes such as {@code b@rack:dead}; a {@code +} marks a standby.
   * Node {@code a} is the catalog's one voter.
   */
  static Fleet described(int replication, String shards, String spares) {
    CatalogEditor edit = Catalog.founded("c-test", "x", "", "").edit();
    edit.removeNode("n1").removeShard("s1");
    List<String> words = new ArrayList<>();
    int number = 0;
    for (String members : shards.split("/", -1)) {
      String shard = ++number == 1 ? "s1" : edit.newShardId();
      List<String> voters = new ArrayList<>();
      for (String word : members.strip().split(" +", -1)) {
        Node node = parse(word).inShard(shard);
        edit.put(node);
        words.add(word);
        if (!word.startsWith("+")) {
          voters.add(node.id());
        }
      }
      edit.put(new Shard(shard, Voters.foundedBy(voters), false));
    }
    for (String word : spares.isBlank() ? new String[0] : spares.split(" +", -1)) {
      edit.put(parse(word));
      words.add(word);
    }
    edit.putVoters(Catalog.GROUP, Voters.foundedBy(List.of("a")));
    Fleet fleet = new Fleet(edit.done()).set(replication, "auto");
    words.forEach(fleet::setCondition);
    return fleet;
  }

  private static Node parse(String word) {
    String[] place = word.replace("+", "").split(":", -1)[0].split("@", -1);
    return Node.spare(
        place[0], place[0], place.length > 1 ? place[1] : "", place.length > 2 ? place[2] : "");
  }

  private void setCondition(String word) {
    String id = parse(word).id();
    if (word.startsWith("+") && !word.contains(":copying")) {
      model.copies.put(id, catalog().node(id).shard());
    }
    if (word.contains(":dead")) {
      model.down.put(id, model.now - 600 * SECOND);
    }
    if (word.contains(":suspect") || word.contains(":lost")) {
      model.down.put(id, model.now - 5 * SECOND);
    }
    if (word.contains(":lost")) {
      change(id, node -> node.withStanding(Node.Standing.LOST));
    }
    if (word.contains(":draining")) {
      change(id, node -> node.withStanding(Node.Standing.DRAINING));
    }
    if (word.contains(":maintenance")) {
      change(id, node -> node.withMaintenanceUntil(model.now + 3_600 * SECOND));
    }
  }

  Catalog catalog() {
    return model.catalog;
  }

  Fleet edit(UnaryOperator<CatalogEditor> change) {
    model.catalog = change.apply(catalog().edit()).done();
    return this;
  }

  Fleet change(String node, UnaryOperator<Node> change) {
    return edit(edit -> edit.put(change.apply(catalog().node(node))));
  }

  Fleet set(int replication, String reserve) {
    ClusterSettings old = catalog().settings();
    return edit(edit ->
        edit.put(
            new ClusterSettings(
                replication,
                reserve,
                old.deadAfterMicros(),
                old.moveWindow(),
                old.moveRate(),
                old.failureRate(),
                old.replaceMicros(),
                old.purgeRate(),
                old.slowRequestMicros())));
  }

  Fleet grow(int nodes) {
    for (int i = 0; i < nodes; i++) {
      model.addNode("", "");
      settle();
    }
    return this;
  }

  Fleet create(String name, int partitions, IntToLongFunction bytes) {
    CatalogEditor edit = catalog().edit();
    long id = edit.newId();
    List<TokenRange> ranges = TokenRange.evenly(partitions);
    List<String> shards = Placement.place(catalog(), id, ranges);
    List<Partition> made = new ArrayList<>();
    for (int i = 0; i < partitions; i++) {
      long partition = edit.newId();
      made.add(new Partition(partition, ranges.get(i), shards.get(i), null));
      model.figures.put(
          partition, new PartitionLoad(partition, bytes.applyAsLong(i), 0, null, null));
    }
    DatastoreSettings settings = DatastoreSettings.of(Partitioning.HASH, partitions);
    model.catalog =
        edit.put(
                new DatastoreDescriptor(
                    id, name, 0, DatastoreDescriptor.State.READY, 1, settings, Map.of(), made))
            .done();
    return this;
  }

  List<Partition> partitions(String datastore) {
    return catalog().datastores().get(datastore).partitions();
  }

  List<Step> plan() {
    ClusterView view = model.view();
    long start = System.nanoTime();
    List<Step> steps = Planner.plan(view);
    slowestPlanNanos = Math.max(slowestPlanNanos, System.nanoTime() - start);
    return steps;
  }

  List<String> explain() {
    return plan().stream().map(step -> Steps.describe(catalog(), step)).toList();
  }

  /** One plan and some work on it. Returns whether the plan had anything but holds. */
  boolean round(long micros, BooleanSupplier progresses) {
    model.now += micros;
    List<Step> steps = model.hasQuorum(Catalog.GROUP) ? plan() : List.of();
    int before = taken.size();
    ClusterView view = model.view();
    for (Step step : steps) {
      if (!(step instanceof Step.Hold)) {
        Safety.check(model, view, step);
        model.apply(step);
        taken.add(step);
      }
    }
    Safety.advance(model, progresses);
    return taken.size() > before;
  }

  /** Runs until several rounds in a row, which span the waits for load and death, do nothing. */
  Fleet settle() {
    for (int round = 0, quiet = 0; quiet < 5; round++) {
      assertThat(round).as(() -> "rounds to settle; still: " + explain()).isLessThan(1_500);
      long epoch = catalog().epoch();
      boolean acted = round(100 * SECOND, () -> true);
      quiet = acted || catalog().epoch() != epoch ? 0 : quiet + 1;
    }
    return this;
  }

  Map<String, Long> bytes() {
    Map<String, Long> bytes = new TreeMap<>();
    catalog().shards().keySet().forEach(shard -> bytes.put(shard, 0L));
    for (DatastoreDescriptor datastore : catalog().datastores().values()) {
      for (Partition partition : datastore.partitions()) {
        bytes.merge(partition.shard(), model.figuresOf(partition.id()).bytes(), Long::sum);
      }
    }
    return bytes;
  }

  /** How far the shard that is furthest from the mean is from it, as a share. */
  double unevenness() {
    LongSummaryStatistics bytes = bytes().values().stream().mapToLong(it -> it).summaryStatistics();
    double mean = bytes.getAverage();
    return Math.max(bytes.getMax() - mean, mean - bytes.getMin()) / mean;
  }

  /** The least that must move to make the present shards even, given what they held before. */
  double leastToMove(Map<String, Long> before) {
    double mean = bytes().values().stream().mapToLong(it -> it).average().orElseThrow();
    return bytes().keySet().stream()
        .mapToDouble(shard -> Math.max(0, mean - before.getOrDefault(shard, 0L)))
        .sum();
  }

  List<String> warnings() {
    return StatusReport.of(model.view(), "n1").warnings().stream().map(it -> it.code()).toList();
  }
}
