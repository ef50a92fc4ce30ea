package dev.cellar.shard;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Partition;
import java.util.List;
import java.util.Optional;

/**
 * Fits a survivor's state to the catalog. The survivor may have missed creations, splits and moves,
 * and the shard that is rebuilt from it must own exactly what the rest of the cluster thinks it
 * does.
 */
final class Recovery {
  private Recovery() {}

  static ShardState align(ShardState survivor, Catalog catalog, String shard) {
    ShardState state = survivor;
    for (long id : survivor.holdings().keySet()) {
      if (catalog.datastore(id).isEmpty()) {
        state = state.after(new Effect.Drop(id));
      }
    }
    for (Datastore datastore : catalog.datastores().values()) {
      if (datastore.state() != Datastore.State.DROPPING) {
        Holding known = survivor.holdings().get(datastore.id());
        List<Part> held = known == null ? List.of() : known.parts();
        List<Part> parts =
            datastore.partitions().stream()
                .flatMap(partition ->
                    align(
                        partition,
                        held.stream()
                            .filter(part -> part.range().overlaps(partition.range()))
                            .toList(),
                        catalog,
                        shard,
                        survivor.past())
                        .stream())
                .toList();
        state = state.with(Holding.of(Definition.of(datastore), parts));
      }
    }
    return state;
  }

  /** {@code held} is what the survivor has of the partition's tokens. */
  private static List<Part> align(
      Partition partition, List<Part> held, Catalog catalog, String shard, ShardState.Past past) {
    if (held.size() > 1) {
      return held; // A split that the catalog has yet to publish.
    }
    Optional<Part> own =
        held.stream()
            .findAny()
            .map(part ->
                part.id() == partition.id()
                    ? part
                    : part.child(partition.id(), partition.range(), part.extent().bytes() / 2));
    Optional<Move> move =
        catalog.moves().stream()
            .filter(it -> it.partition() == partition.id() && it.phase() != Move.Phase.CLEANING)
            .findAny();
    boolean current =
        move.isPresent() && own.isPresent() && own.get().transfer().move() == move.get().id();
    if (!partition.shard().equals(shard)) {
      return own
          .map(part -> current ? part : part.in(Part.Status.RELEASED, Part.Transfer.NONE))
          .stream()
          .toList();
    }
    Part part = own.orElse(Part.empty(partition.id(), partition.range()));
    if (move.isEmpty()) {
      return List.of(part.in(Part.Status.OWNED, Part.Transfer.NONE));
    }
    // The target may have taken over already, so nothing is written until it has been asked.
    return List.of(
        past.ended(move.get().id())
            ? part
            : part.in(Part.Status.FENCED, new Part.Transfer(move.get().id(), move.get().to())));
  }
}
