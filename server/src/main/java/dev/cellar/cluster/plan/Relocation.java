package dev.cellar.cluster.plan;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Partition;
import dev.cellar.cluster.plan.ShardLoads.Holder;
import dev.cellar.cluster.plan.ShardLoads.Piece;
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

  static void plan(PlanBuilder draft, ShardLoads holdings) {
    for (Move move : draft.catalog.moves()) {
      if (move.phase() == Move.Phase.COPYING) {
        whyAbort(draft, holdings, move)
            .ifPresent(reason -> draft.steps.add(new Step.AbortMove(move.id(), reason)));
      }
    }
    for (Holder holder : holdings.all()) {
      sendPinned(draft, holdings, holder);
      if (holder.shard.draining()) {
        drain(draft, holdings, holder);
      } else if (!holder.splitting) {
        splitOversize(holdings, holder);
      }
    }
  }

  private static Optional<String> whyAbort(PlanBuilder draft, ShardLoads holdings, Move move) {
    GroupView target = holdings.of(move.to()).shard;
    if (target.draining() || target.lostMajority()) {
      return Optional.of(move.to() + (target.draining() ? " is draining" : " lost its majority"));
    }
    Optional<DatastoreDescriptor> datastore = draft.catalog.datastore(move.datastore());
    if (datastore.filter(it -> it.state() == DatastoreDescriptor.State.DROPPING).isPresent()) {
      return Optional.of("its datastore is being dropped");
    }
    return datastore
        .flatMap(it -> it.partition(move.partition()))
        .map(Partition::pinnedTo)
        .filter(pin -> !pin.equals(move.to()))
        .map(pin -> "the partition is pinned to " + pin);
  }

  private static void sendPinned(PlanBuilder draft, ShardLoads holdings, Holder holder) {
    for (Piece piece : List.copyOf(holder.idle)) {
      String pin = piece.partition().pinnedTo();
      if (pin == null || pin.equals(holder.id())) {
        continue;
      }
      Holder target = holdings.of(pin);
      if (holder.canMove() && target.canMove()) {
        holdings.move(piece, target, "it is pinned there");
      } else {
        draft.hold("partition %d waits to move to %s".formatted(piece.partition().id(), pin));
      }
    }
  }

  private static void drain(PlanBuilder draft, ShardLoads holdings, Holder holder) {
    if (holder.owned == 0 && holder.moves == 0) {
      dissolve(draft, holder.shard);
      return;
    }
    List<Piece> largestFirst =
        holder.idle.stream()
            .filter(piece -> piece.partition().pinnedTo() == null)
            .sorted(Comparator.comparingLong(Piece::weight).reversed())
            .toList();
    for (Piece piece : largestFirst) {
      Optional<Holder> emptiest =
          holdings.all().stream()
              .filter(it -> !it.shard.draining() && it.shard.works())
              .min(Comparator.comparingLong(it -> it.weight));
      if (!holder.canMove() || emptiest.filter(Holder::canMove).isEmpty()) {
        break;
      }
      holdings.move(piece, emptiest.get(), holder.id() + " is draining");
    }
    draft.hold(
        "%s is draining and has %s left"
            .formatted(holder.id(), Phrases.count(holder.owned, "partition")));
  }

  /** The map of a rebuilt catalog may lack what has moved to a shard, so the shard must agree. */
  private static void dissolve(PlanBuilder draft, GroupView shard) {
    int held = shard.leaderReplica().map(it -> it.partitions().size()).orElse(0);
    if (held > 0) {
      draft.hold(
          "%s is not dissolved while it reports owning %s"
              .formatted(shard.id(), Phrases.count(held, "partition")));
    } else if (shard.works()
        ? shard.voters().next() == null
        : shard.lostMajority() || draft.catalog.recoveredAt() == 0) {
      draft.steps.add(new Step.DissolveShard(shard.id(), "it is drained"));
    }
  }

  private static void splitOversize(ShardLoads holdings, Holder holder) {
    List<Piece> oversize =
        holder.idle.stream()
            .filter(it -> it.figures().bytes() > it.datastore().settings().splitBytes())
            .filter(Piece::canSplit)
            .limit(SPLITS_PER_SHARD)
            .toList();
    for (Piece piece : oversize) {
      holdings.split(
          piece, "its %s are past splitSize".formatted(Sizes.rounded(piece.figures().bytes())));
    }
  }
}
