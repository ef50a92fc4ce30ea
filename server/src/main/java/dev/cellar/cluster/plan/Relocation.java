package dev.cellar.cluster.plan;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Partition;
import dev.cellar.cluster.plan.ShardLoads.ShardLoad;
import dev.cellar.cluster.plan.ShardLoads.SizedPartition;
import dev.cellar.util.Sizes;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The moves and splits that must happen, whatever the hour: pins, drains and oversize partitions.
 */
final class Relocation {
  private static final int SPLITS_PER_SHARD = 4;

  private Relocation() {}

  static void plan(PlanBuilder plan, ShardLoads shardLoads) {
    for (Move move : plan.catalog.moves()) {
      if (move.phase() == Move.Phase.COPYING) {
        whyAbort(plan, shardLoads, move)
            .ifPresent(reason -> plan.steps.add(new Step.AbortMove(move.id(), reason)));
      }
    }
    for (ShardLoad owner : shardLoads.all()) {
      sendPinned(plan, shardLoads, owner);
      if (owner.shard.draining()) {
        drain(plan, shardLoads, owner);
      } else if (!owner.splitting) {
        splitOversize(shardLoads, owner);
      }
    }
  }

  private static Optional<String> whyAbort(PlanBuilder plan, ShardLoads shardLoads, Move move) {
    GroupView target = shardLoads.of(move.to()).shard;
    if (target.draining() || target.lostMajority()) {
      return Optional.of(move.to() + (target.draining() ? " is draining" : " lost its majority"));
    }
    Optional<DatastoreDescriptor> datastore = plan.catalog.datastore(move.datastore());
    if (datastore.filter(it -> it.state() == DatastoreDescriptor.State.DROPPING).isPresent()) {
      return Optional.of("its datastore is being dropped");
    }
    return datastore
        .flatMap(it -> it.partition(move.partition()))
        .map(Partition::pinnedTo)
        .filter(pin -> !pin.equals(move.to()))
        .map(pin -> "the partition is pinned to " + pin);
  }

  private static void sendPinned(PlanBuilder plan, ShardLoads shardLoads, ShardLoad owner) {
    for (SizedPartition sized : List.copyOf(owner.idle)) {
      String pin = sized.partition().pinnedTo();
      if (pin == null || pin.equals(owner.id())) {
        continue;
      }
      ShardLoad target = shardLoads.of(pin);
      if (owner.canMove() && target.canMove()) {
        shardLoads.move(sized, target, "it is pinned there");
      } else {
        plan.hold("partition %d waits to move to %s".formatted(sized.partition().id(), pin));
      }
    }
  }

  private static void drain(PlanBuilder plan, ShardLoads shardLoads, ShardLoad owner) {
    if (owner.owned == 0 && owner.moves == 0) {
      dissolve(plan, owner.shard);
      return;
    }
    List<SizedPartition> largestFirst =
        owner
            .movable()
            .sorted(Comparator.comparingLong(SizedPartition::weight).reversed())
            .toList();
    for (SizedPartition sized : largestFirst) {
      Optional<ShardLoad> emptiest =
          shardLoads.receivers().stream().min(Comparator.comparingLong(it -> it.weight));
      if (!owner.canMove() || emptiest.filter(ShardLoad::canMove).isEmpty()) {
        break;
      }
      shardLoads.move(sized, emptiest.get(), owner.id() + " is draining");
    }
    plan.hold(
        "%s is draining and has %s left"
            .formatted(owner.id(), Phrases.count(owner.owned, "partition")));
  }

  /** The map of a rebuilt catalog may lack what has moved to a shard, so the shard must agree. */
  private static void dissolve(PlanBuilder plan, GroupView shard) {
    int held = shard.loads().size();
    if (held > 0) {
      plan.hold(
          "%s is not dissolved while it reports owning %s"
              .formatted(shard.id(), Phrases.count(held, "partition")));
    } else if (shard.works()
        ? shard.voters().next() == null
        : shard.lostMajority() || plan.catalog.recoveredAt() == 0) {
      plan.steps.add(new Step.DissolveShard(shard.id(), "it is drained"));
    }
  }

  private static void splitOversize(ShardLoads shardLoads, ShardLoad owner) {
    List<SizedPartition> oversize =
        owner.idle.stream()
            .filter(it -> it.figures().bytes() > it.datastore().settings().splitBytes())
            .filter(SizedPartition::canSplit)
            .limit(SPLITS_PER_SHARD)
            .toList();
    for (SizedPartition sized : oversize) {
      shardLoads.split(
          sized, "its %s are past splitSize".formatted(Sizes.rounded(sized.figures().bytes())));
    }
  }
}
