package dev.cellar.shard.partitions;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Blocked;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import java.util.List;

/**
 * Tells a shard of a datastore's creation, new settings or end. It can be repeated, and does
 * nothing once it is out of date.
 *
 * @param first the partitions that this shard starts with, which count only at creation
 */
@JsonTypeName("ConfigureDatastore")
public record ConfigureDatastore(
    DatastoreDefinition definition, List<Partition> first, boolean dropped)
    implements Message<Boolean> {
  public static ConfigureDatastore of(DatastoreDescriptor datastore, String shard) {
    List<Partition> first =
        datastore.state() == DatastoreDescriptor.State.CREATING
            ? datastore.partitions().stream()
                .filter(partition -> partition.shard().equals(shard))
                .toList()
            : List.of();
    return new ConfigureDatastore(
        DatastoreDefinition.of(datastore),
        first,
        datastore.state() == DatastoreDescriptor.State.DROPPING);
  }

  public Boolean run(ShardReplica replica) {
    replica.submit(this::decide);
    replica.store().flush();
    return true;
  }

  public Boolean decide(DecisionContext context) {
    long id = definition.id();
    DatastoreState known = context.state().datastores().get(id);
    if (context.state().past().droppedDatastores().contains(id)) {
      return true;
    }
    if (dropped) {
      if (inUse(context.state())) {
        throw new Blocked(this::inUse, cell -> cell.datastore() == id, Blocked.OLDEST);
      }
      context.emit(new Effect.Drop(id));
    } else if (known == null || known.definition().revision() < definition.revision()) {
      context.emit(new Effect.Define(definition));
      if (known == null) {
        first.forEach(partition ->
            context.emit(
                new Effect.SetPart(id, PartitionState.empty(partition.id(), partition.range()))));
      }
    }
    return true;
  }

  /**
   * Whether a transaction that has prepared in the datastore may yet commit, and so must come
   * before the drop. An intent behind a fence cannot be resolved here, so its deadline is waited
   * for.
   */
  private boolean inUse(ShardState state) {
    DatastoreState known = state.datastores().get(definition.id());
    return known != null
        && known.parts().stream()
            .filter(PartitionState::owned)
            .anyMatch(part ->
                part.intents().stream()
                    .anyMatch(intent ->
                        part.status() == PartitionState.Status.OWNED
                            || intent.attempt().deadline() >= state.clock()));
  }
}
