package dev.cellar.shard.partitions;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Partition;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.PartitionState.Status;
import dev.cellar.shard.state.PartitionState.Transfer;
import dev.cellar.shard.state.ShardState;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Fits a survivor's state to the catalog. The survivor may have missed creations, splits and moves,
 * and so may a rebuilt catalog. Where they differ on a move, the other shard says which is behind.
 */
public record StateReconciliation(
    Catalog catalog, String shard, Function<String, Ownership> census) {
  /**
   * A census in which a waiting survivor answers for a shard that has no leader yet. For what the
   * map gives to that shard, it answers as it will once aligned; for the rest, by what it holds.
   * Neither answer waits on the asker's, and any two survivors agree on one owner.
   */
  public static Function<String, Ownership> census(
      Catalog catalog,
      Function<String, Optional<ShardState>> survivors,
      Function<String, Ownership> leaders) {
    Function<String, Ownership> held =
        shard -> survivors.apply(shard).map(Ownership::of).orElseGet(() -> leaders.apply(shard));
    return shard ->
        survivors
            .apply(shard)
            .map(state ->
                Ownership.of(new StateReconciliation(catalog, shard, held).align(state, false)))
            .orElseGet(() -> leaders.apply(shard));
  }

  public ShardState align(ShardState survivor) {
    return align(survivor, true);
  }

  /** {@code yields} says whether it gives up what the map's shard turns out to own. */
  private ShardState align(ShardState survivor, boolean yields) {
    ShardState state = survivor;
    for (long id : survivor.datastores().keySet()) {
      if (catalog.datastore(id).isEmpty()) {
        state = state.after(new Effect.Drop(id));
      }
    }
    for (DatastoreDescriptor datastore : catalog.datastores().values()) {
      if (datastore.state() != DatastoreDescriptor.State.DROPPING) {
        List<PartitionState> parts =
            datastore.partitions().stream()
                .flatMap(partition -> align(datastore, partition, survivor, yields).stream())
                .toList();
        state = state.with(DatastoreState.of(DatastoreDefinition.of(datastore), parts));
      }
    }
    return state;
  }

  private List<PartitionState> align(
      DatastoreDescriptor datastore, Partition partition, ShardState survivor, boolean yields) {
    TokenRange range = partition.range();
    DatastoreState known = survivor.datastores().get(datastore.id());
    List<PartitionState> held =
        known == null
            ? List.of()
            : known.parts().stream().filter(it -> it.range().overlaps(range)).toList();
    if (held.stream().anyMatch(it -> !it.range().intersect(range).equals(range))) {
      return held; // A split that the catalog has yet to publish, or has lost.
    }
    Optional<PartitionState> own =
        held.stream()
            .findAny()
            .map(part ->
                part.range().equals(range)
                    ? part
                    : part.child(partition.id(), range, part.extent().bytes() / 2));
    Optional<Move> move =
        catalog.moves().stream()
            .filter(it -> it.partition() == partition.id() && it.phase() != Move.Phase.CLEANING)
            .findAny();
    boolean current =
        move.isPresent() && own.isPresent() && own.get().transfer().move() == move.get().id();
    if (!partition.shard().equals(shard)) {
      return own
          .map(part ->
              current
                      || (part.owned()
                          && datastore.usable()
                          && !(yields && census.apply(partition.shard()).covers(datastore, range)))
                  ? part
                  : part.in(Status.RELEASED, Transfer.NONE))
          .stream()
          .toList();
    }
    if (own.isEmpty() && known != null && move.isEmpty() && ownedElsewhere(datastore, range)) {
      return List.of();
    }
    PartitionState part = own.orElse(PartitionState.empty(partition.id(), range));
    if (move.isEmpty()) {
      String to = part.transfer().to();
      boolean gone =
          to != null
              && catalog.shards().containsKey(to)
              && census.apply(to).touches(datastore, range);
      return List.of(
          gone ? part.in(Status.RELEASED, part.transfer()) : part.in(Status.OWNED, Transfer.NONE));
    }
    // The target may have taken over already, so nothing is written until it has been asked.
    return List.of(
        survivor.past().ended(move.get().id())
            ? part
            : part.in(Status.FENCED, new Transfer(move.get().id(), move.get().to())));
  }

  /** A rebuilt catalog may have lost a move of which its source keeps no trace. */
  private boolean ownedElsewhere(DatastoreDescriptor datastore, TokenRange range) {
    return catalog.rebuilds() > 0
        && datastore.usable()
        && catalog.shards().keySet().stream()
            .anyMatch(
                other -> !other.equals(shard) && census.apply(other).touches(datastore, range));
  }
}
