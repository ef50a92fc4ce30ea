package dev.cellar.shard;

import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Partition;
import dev.cellar.raft.Message;
import java.util.List;

/**
 * Tells a shard of a datastore's creation, new settings or end. It can be repeated, and does
 * nothing once it is out of date.
 *
 * @param first the partitions that this shard starts with, which count only at creation
 */
public record Configure(Definition definition, List<Partition> first, boolean dropped)
    implements Message<Boolean> {
  public static Configure of(Datastore datastore, String shard) {
    List<Partition> first =
        datastore.state() == Datastore.State.CREATING
            ? datastore.partitions().stream()
                .filter(partition -> partition.shard().equals(shard))
                .toList()
            : List.of();
    return new Configure(
        Definition.of(datastore), first, datastore.state() == Datastore.State.DROPPING);
  }

  Boolean run(Replica replica) {
    replica.submit(this::decide);
    replica.store().flush();
    return true;
  }

  Boolean decide(Draft draft) {
    long id = definition.id();
    Holding known = draft.state().holdings().get(id);
    if (draft.state().past().droppedDatastores().contains(id)) {
      return true;
    }
    if (dropped) {
      draft.emit(new Effect.Drop(id));
    } else if (known == null || known.definition().revision() < definition.revision()) {
      draft.emit(new Effect.Define(definition));
      if (known == null) {
        first.forEach(partition ->
            draft.emit(new Effect.SetPart(id, Part.empty(partition.id(), partition.range()))));
      }
    }
    return true;
  }
}
