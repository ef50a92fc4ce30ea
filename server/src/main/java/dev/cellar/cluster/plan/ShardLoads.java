package dev.cellar.cluster.plan;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.NodeReport.PartitionLoad;
import dev.cellar.catalog.Partition;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What each shard will hold once the moves under way, and those planned so far, have ended. */
public final class ShardLoads {
  /** Few enough to leave a shard time for its users, and enough to hide each move's fixed cost. */
  static final int MOVES_PER_SHARD = 4;

  /** Added to every partition's bytes, so that empty ones spread before they fill. */
  private static final long EMPTY_WEIGHT = 4096;

  /** A partition with its latest figures. */
  public record SizedPartition(
      DatastoreDescriptor datastore, Partition partition, PartitionLoad figures) {
    public long weight() {
      return figures.bytes() + EMPTY_WEIGHT;
    }

    /** One hot key is as hot on any shard, so its load is no reason to move anything. */
    double load() {
      return figures.hotKey() == null ? figures.load() : 0;
    }

    /** A partition of one shard key is tried too: that cuts nothing, and finds the key's name. */
    boolean canSplit() {
      return datastore.settings().splitBytes() > 0 && figures.hugeKey() == null;
    }
  }

  /** One shard's share. */
  public static final class ShardLoad {
    final GroupView shard;

    /** Its partitions that may start a move or a split. */
    public final List<SizedPartition> idle = new ArrayList<>();

    private final Map<Long, PartitionLoad> reported;
    private final Map<Long, Long> weightByDatastore = new HashMap<>();
    long weight;
    double load;
    int moves;
    int owned;
    boolean splitting;

    /** False while its leader has yet to report on some partition. */
    boolean measured;

    private ShardLoad(GroupView shard) {
      this.shard = shard;
      measured = shard.works();
      reported = shard.loads();
    }

    String id() {
      return shard.id();
    }

    boolean canMove() {
      return shard.works() && moves < MOVES_PER_SHARD;
    }

    Stream<SizedPartition> movable() {
      return idle.stream().filter(sized -> sized.partition().pinnedTo() == null);
    }

    long weightOf(DatastoreDescriptor datastore) {
      return weightByDatastore.getOrDefault(datastore.id(), 0L);
    }

    private void count(SizedPartition sized, int sign) {
      weight += sign * sized.weight();
      load += sign * sized.load();
      weightByDatastore.merge(sized.datastore().id(), sign * sized.weight(), Long::sum);
    }
  }

  private final PlanBuilder plan;
  private final Map<String, ShardLoad> byShard = new LinkedHashMap<>();

  public ShardLoads(PlanBuilder plan) {
    this.plan = plan;
    plan.shards.forEach(shard -> byShard.put(shard.id(), new ShardLoad(shard)));
    Map<Long, Move> moving = new HashMap<>();
    for (Move move : plan.catalog.moves()) {
      moving.put(move.partition(), move);
      of(move.from()).moves++;
      of(move.to()).moves++;
    }
    Set<Long> splitting = new HashSet<>();
    plan.catalog.splits().forEach(split -> splitting.add(split.partition()));
    for (DatastoreDescriptor datastore : plan.catalog.datastores().values()) {
      for (Partition partition : datastore.partitions()) {
        add(datastore, partition, moving.get(partition.id()), splitting.contains(partition.id()));
      }
    }
  }

  public Collection<ShardLoad> all() {
    return byShard.values();
  }

  /** The shards that can take partitions. */
  List<ShardLoad> receivers() {
    return all().stream().filter(it -> !it.shard.draining() && it.shard.works()).toList();
  }

  ShardLoad of(String shard) {
    return requireNonNull(byShard.get(shard));
  }

  void move(SizedPartition sized, ShardLoad to, String reason) {
    ShardLoad from = of(sized.partition().shard());
    from.idle.removeIf(it -> it.partition().id() == sized.partition().id());
    from.count(sized, -1);
    to.count(sized, 1);
    from.moves++;
    to.moves++;
    Partition moved = sized.partition();
    boolean pinned = moved.pinnedTo() != null;
    plan.steps.add(new Step.StartMove(sized.datastore().id(), moved.id(), to.id(), pinned, reason));
  }

  void split(SizedPartition sized, String reason) {
    ShardLoad owner = of(sized.partition().shard());
    owner.idle.removeIf(it -> it.partition().id() == sized.partition().id());
    owner.splitting = true;
    plan.steps.add(new Step.StartSplit(sized.datastore().id(), sized.partition().id(), reason));
  }

  private void add(
      DatastoreDescriptor datastore, Partition partition, @Nullable Move move, boolean splitting) {
    ShardLoad owner = of(partition.shard());
    owner.owned++;
    owner.splitting |= splitting;
    if (datastore.state() == DatastoreDescriptor.State.DROPPING) {
      return;
    }
    PartitionLoad figures = owner.reported.get(partition.id());
    if (figures == null && move != null) {
      String other = move.to().equals(partition.shard()) ? move.from() : move.to();
      figures = of(other).reported.get(partition.id());
    }
    boolean busy = move != null || splitting;
    if (figures == null && (busy || !owner.shard.reportIsCurrent())) {
      owner.measured = false;
    }
    PartitionLoad unknown = new PartitionLoad(partition.id(), 0, 0, null, null);
    var sized = new SizedPartition(datastore, partition, figures == null ? unknown : figures);
    boolean leaving = move != null && move.phase() == Move.Phase.COPYING;
    (leaving ? of(requireNonNull(move).to()) : owner).count(sized, 1);
    if (!busy
        && datastore.state() == DatastoreDescriptor.State.READY
        && !datastore.restoring()
        && owner.shard.works()) {
      owner.idle.add(sized);
    }
  }
}
