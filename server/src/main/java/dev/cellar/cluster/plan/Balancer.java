package dev.cellar.cluster.plan;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingDouble;
import static java.util.Comparator.comparingLong;

import dev.cellar.catalog.Placement;
import dev.cellar.cluster.plan.ShardLoads.ShardLoad;
import dev.cellar.cluster.plan.ShardLoads.SizedPartition;
import dev.cellar.util.Sizes;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Evens out bytes, and then load.
 *
 * <p>It comes to rest because a move for load lowers the load above {@link #hot}, while a move for
 * bytes narrows a gap in bytes and makes no shard hot. Bytes flow only from shards above the mean
 * to shards below it, so little is moved twice.
 */
final class Balancer {
  /** A shard within this share of the mean is even. */
  private static final double TOLERANCE = 0.04;

  /** Partitions are split for the sake of balance only past this share. */
  private static final double SPLIT_TOLERANCE = 0.08;

  private static final long LEAST_GAP_BYTES = 8 << 10;
  private static final long LEAST_SPLIT_BYTES = 128 << 10;
  private static final int MOVES_PER_PLAN = 100;

  /**
   * A shard is hot when it passes the mean load by this share and this many operations a second.
   */
  private static final double HOT_SHARE = 0.3;

  private static final double HOT_OPERATIONS = 100;

  /** Load is a slow average that starts afresh after a move or a split. */
  static final long LOAD_SETTLES_MICROS = 180_000_000;

  private final PlanBuilder plan;
  private final ShardLoads shardLoads;
  private final List<ShardLoad> shards;
  private final double mean;
  private final double meanLoad;
  private final double hot;
  private @Nullable Placement ring;

  Balancer(PlanBuilder plan, ShardLoads shardLoads) {
    this.plan = plan;
    this.shardLoads = shardLoads;
    shards = shardLoads.receivers();
    mean = shards.stream().mapToLong(it -> it.weight).average().orElse(0);
    meanLoad = shards.stream().mapToDouble(it -> it.load).average().orElse(0);
    hot = meanLoad + Math.max(HOT_OPERATIONS, meanLoad * HOT_SHARE);
  }

  void plan() {
    if (shards.size() < 2 || plan.shards.stream().anyMatch(it -> it.draining() && it.works())) {
      return;
    }
    for (ShardLoad owner : shardLoads.all()) {
      if (!owner.measured && !owner.shard.lostMajority()) {
        plan.hold("balancing waits for figures from " + owner.id());
        return;
      }
    }
    boolean uneven = isUneven(byWeight().getLast(), byWeight().getFirst(), TOLERANCE);
    if (!uneven && shards.stream().allMatch(it -> it.load <= hot)) {
      return;
    }
    String window = plan.catalog.settings().moveWindow();
    if (window != null && !MoveWindow.parse(window).isOpenAt(plan.view.now())) {
      plan.hold("the shards are uneven, and balancing waits for the move window, " + window);
      return;
    }
    int before = plan.steps.size();
    for (int i = 0; i < MOVES_PER_PLAN; i++) {
      if (!moveBytes(true)) {
        break;
      }
    }
    if (shards.stream().anyMatch(it -> it.moves > 0 || it.splitting)) {
      return;
    }
    if (!splitForBytes() && !moveBytes(false)) {
      moveLoad();
    }
    if (plan.steps.size() == before) {
      plan.hold("the shards are as even as their partitions allow");
    }
  }

  private List<ShardLoad> byWeight() {
    return shards.stream().sorted(comparingLong(it -> it.weight)).toList();
  }

  private boolean isUneven(ShardLoad from, ShardLoad to, double tolerance) {
    return from.weight > mean
        && to.weight < mean
        && from.weight - to.weight >= LEAST_GAP_BYTES
        && Math.max(from.weight - mean, mean - to.weight) > tolerance * mean;
  }

  /** Plans one move. A snug one takes neither shard past the mean by more than the tolerance. */
  private boolean moveBytes(boolean snug) {
    List<ShardLoad> open = byWeight().stream().filter(ShardLoad::canMove).toList();
    for (ShardLoad to : open) {
      for (ShardLoad from : open.reversed()) {
        if (!isUneven(from, to, snug ? TOLERANCE : SPLIT_TOLERANCE)) {
          break;
        }
        Optional<SizedPartition> sized =
            choose(from, to, snug ? snugLimit(from, to) : limit(from, to));
        if (sized.isPresent()) {
          String reason =
              "%s holds %s and %s holds %s"
                  .formatted(
                      from.id(), Sizes.rounded(from.weight), to.id(), Sizes.rounded(to.weight));
          shardLoads.move(sized.get(), to, reason);
          return true;
        }
      }
    }
    return false;
  }

  /** Moving the whole gap would only turn it round. */
  private static double limit(ShardLoad from, ShardLoad to) {
    return 0.75 * (from.weight - to.weight);
  }

  private double snugLimit(ShardLoad from, ShardLoad to) {
    double room = Math.min(from.weight - mean, mean - to.weight) + TOLERANCE * mean;
    return Math.min(room, limit(from, to));
  }

  /** Prefers what also spreads its own datastore, then what the ring gives to the target. */
  private Optional<SizedPartition> choose(ShardLoad from, ShardLoad to, double limit) {
    Comparator<SizedPartition> preference =
        comparing((SizedPartition sized) -> lead(sized, from, to) > 1.5)
            .thenComparing(sized -> prefers(sized, to))
            .thenComparingLong(SizedPartition::weight);
    return from.movable()
        .filter(sized -> sized.weight() <= limit)
        .filter(sized -> to.load + sized.load() <= hot || sized.load() < HOT_OPERATIONS / 100)
        // Crumbs do not close a gap, so they are not heaped on one shard for its sake.
        .filter(sized -> lead(sized, from, to) > 0.5 || sized.weight() > limit / 16)
        .max(preference);
  }

  /** How much more of the piece's datastore the source holds, in pieces of this size. */
  private static double lead(SizedPartition sized, ShardLoad from, ShardLoad to) {
    return (from.weightOf(sized.datastore()) - to.weightOf(sized.datastore()))
        / (double) sized.weight();
  }

  private boolean prefers(SizedPartition sized, ShardLoad shard) {
    if (ring == null) {
      ring = new Placement(plan.catalog);
    }
    return ring.favourite(sized.datastore().id(), sized.partition().range()).equals(shard.id());
  }

  /** Pairs the fullest shards with the emptiest, and halves what is too large to pass between. */
  private boolean splitForBytes() {
    List<ShardLoad> sorted = byWeight();
    int before = plan.steps.size();
    int served = 0;
    for (ShardLoad from : sorted.reversed()) {
      ShardLoad to = sorted.get(served);
      if (!isUneven(from, to, SPLIT_TOLERANCE)) {
        break;
      }
      Optional<SizedPartition> sized =
          from.movable()
              .filter(it -> it.canSplit() && it.figures().bytes() >= LEAST_SPLIT_BYTES)
              .filter(it -> it.weight() > snugLimit(from, to))
              .min(comparingLong(SizedPartition::weight));
      if (sized.isPresent()) {
        shardLoads.split(
            sized.get(), "it is too large to even out " + from.id() + " and " + to.id());
        served++;
      }
    }
    return plan.steps.size() > before;
  }

  private void moveLoad() {
    List<ShardLoad> hottestFirst =
        shards.stream()
            .filter(it -> it.load > hot)
            .sorted(comparingDouble(it -> -it.load))
            .toList();
    if (!hottestFirst.isEmpty() && !loadHasSettled()) {
      plan.hold("%s is busy; waiting to see if that lasts".formatted(hottestFirst.getFirst().id()));
      return;
    }
    for (ShardLoad from : hottestFirst) {
      boolean moved = true;
      while (moved && from.load > hot && from.canMove()) {
        moved = shed(from, shards.stream().min(comparingDouble(it -> it.load)).orElseThrow());
      }
    }
  }

  private boolean shed(ShardLoad from, ShardLoad to) {
    double gap = from.load - to.load;
    String reason =
        "%s serves %s operations a second and %s serves %s"
            .formatted(from.id(), Math.round(from.load), to.id(), Math.round(to.load));
    Optional<SizedPartition> sized =
        from.movable()
            .filter(it -> it.load() >= gap / 100 && it.load() <= gap * 0.6)
            .filter(it -> to.load + it.load() <= hot)
            .max(comparingDouble(it -> it.load() / it.weight()));
    if (sized.isPresent() && to.canMove()) {
      shardLoads.move(sized.get(), to, reason);
      return true;
    }
    if (sized.isEmpty() && from.moves == 0) {
      // The floor on size ends the splitting of a range whose hot end moves on with each new key.
      from.movable()
          .filter(it -> it.canSplit() && it.load() > hot - meanLoad)
          .filter(it -> it.figures().bytes() > it.datastore().settings().splitBytes() / 64)
          .max(comparingDouble(SizedPartition::load))
          .ifPresent(it -> shardLoads.split(it, reason));
    }
    return false;
  }

  private boolean loadHasSettled() {
    long since = plan.view.now() - LOAD_SETTLES_MICROS;
    return plan.view.listeningSince() <= since
        && plan.catalog.events().stream()
            .filter(event -> event.kind().startsWith("move") || event.kind().startsWith("split"))
            .allMatch(event -> event.time() <= since);
  }
}
