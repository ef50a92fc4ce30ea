package dev.cellar.shard;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Partition;
import dev.cellar.cell.TokenRange;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Fits a survivor's state to the catalog. The survivor may have missed creations, splits and moves,
 * and so may a rebuilt catalog. Where they differ on a move, the other shard says which is behind.
 */
record Recovery(Catalog catalog, String shard, Function<String, Ownership> census) {
  /**
   * A census in which a waiting survivor answers for a shard that has no leader yet. For what the
   * map gives to that shard, it answers as it will once aligned; for the rest, by what it holds.
   * Neither answer waits on the asker's, and any two survivors agree on one owner.
   */
  static Function<String, Ownership> census(
      Catalog catalog,
      Function<String, Optional<ShardState>> survivors,
      Function<String, Ownership> leaders) {
    Function<String, Ownership> held =
        shard -> survivors.apply(shard).map(Ownership::of).orElseGet(() -> leaders.apply(shard));
    return shard ->
        survivors
            .apply(shard)
            .map(state -> Ownership.of(new Recovery(catalog, shard, held).align(state, false)))
            .orElseGet(() -> leaders.apply(shard));
  }

  ShardState align(ShardState survivor) {
    return align(survivor, true);
  }

  /** {@code yields} says whether it gives up what the map's shard turns out to own. */
  private ShardState align(ShardState survivor, boolean yields) {
    ShardState state = survivor;
    for (long id : survivor.holdings().keySet()) {
      if (catalog.datastore(id).isEmpty()) {
        state = state.after(new Effect.Drop(id));
      }
    }
    for (Datastore datastore : catalog.datastores().values()) {
      if (datastore.state() != Datastore.State.DROPPING) {
        List<Part> parts =
            datastore.partitions().stream()
                .flatMap(partition -> align(datastore, partition, survivor, yields).stream())
                .toList();
        state = state.with(Holding.of(Definition.of(datastore), parts));
      }
    }
    return state;
  }

  private List<Part> align(
      Datastore datastore, Partition partition, ShardState survivor, boolean yields) {
    TokenRange range = partition.range();
    Holding known = survivor.holdings().get(datastore.id());
    List<Part> held =
        known == null
            ? List.of()
            : known.parts().stream().filter(it -> it.range().overlaps(range)).toList();
    if (held.stream().anyMatch(it -> !it.range().intersect(range).equals(range))) {
      return held; // A split that the catalog has yet to publish, or has lost.
    }
    Optional<Part> own =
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
                  : part.in(Part.Status.RELEASED, Part.Transfer.NONE))
          .stream()
          .toList();
    }
    if (own.isEmpty() && known != null && move.isEmpty() && ownedElsewhere(datastore, range)) {
      return List.of();
    }
    Part part = own.orElse(Part.empty(partition.id(), range));
    if (move.isEmpty()) {
      String to = part.transfer().to();
      boolean gone =
          to != null
              && catalog.shards().containsKey(to)
              && census.apply(to).touches(datastore, range);
      return List.of(
          gone
              ? part.in(Part.Status.RELEASED, part.transfer())
              : part.in(Part.Status.OWNED, Part.Transfer.NONE));
    }
    // The target may have taken over already, so nothing is written until it has been asked.
    return List.of(
        survivor.past().ended(move.get().id())
            ? part
            : part.in(Part.Status.FENCED, new Part.Transfer(move.get().id(), move.get().to())));
  }

  /** A rebuilt catalog may have lost a move of which its source keeps no trace. */
  private boolean ownedElsewhere(Datastore datastore, TokenRange range) {
    return catalog.rebuilds() > 0
        && datastore.usable()
        && catalog.shards().keySet().stream()
            .anyMatch(
                other -> !other.equals(shard) && census.apply(other).touches(datastore, range));
  }
}
