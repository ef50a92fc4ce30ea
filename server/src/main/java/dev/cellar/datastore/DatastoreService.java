package dev.cellar.datastore;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogDiff;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Creates, changes and drops datastores from any node, by asking the catalog's leader. */
public record DatastoreService(ShardRouter router) {
  /** A datastore to make. {@code settings.partitions} is 0 to leave the number to the cluster. */
  public record CreateDatastore(
      String name, long owner, DatastoreSettings settings, Map<String, Bytes> attachments) {}

  /** Each of these messages names the sender's catalog, so that the answer can be a diff. */
  @JsonTypeName("CreateDatastore")
  record Create(Catalog.Version known, CreateDatastore wanted, List<CreateDatastore> owned)
      implements Message<Changed> {
    @Override
    public boolean tookEffect(Changed reply) {
      return reply.done;
    }
  }

  /** It takes effect only on the revision that it was made from. */
  @JsonTypeName("AlterDatastore")
  record AlterDatastore(
      Catalog.Version known,
      long id,
      long revision,
      DatastoreSettings settings,
      Map<String, Bytes> attachments)
      implements Message<Changed> {
    @Override
    public boolean repeatable() {
      return false;
    }

    @Override
    public boolean tookEffect(Changed reply) {
      return reply.done;
    }
  }

  @JsonTypeName("DropDatastore")
  record DropDatastore(Catalog.Version known, long id) implements Message<Changed> {}

  /** {@code done} is false if the request found nothing to do, or came too late. */
  record Changed(CatalogDiff diff, boolean done) {}

  private record Answer(Catalog catalog, boolean done) {}

  /** The datastore with that name, and whether this call made it. */
  public record Created(DatastoreDescriptor datastore, boolean isNew) {}

  /** Creates a datastore unless the name is taken. {@code owner} is 0 for one that stands alone. */
  public Created create(
      String name, long owner, DatastoreSettings settings, Map<String, Bytes> attachments) {
    return create(new CreateDatastore(name, owner, settings, attachments), List.of());
  }

  /** The same, in one step with others whose owner it becomes. */
  public Created create(CreateDatastore wanted, List<CreateDatastore> owned) {
    Answer changed = send(known -> new Create(known, wanted, owned));
    DatastoreDescriptor created = changed.catalog.datastores().get(wanted.name());
    if (created == null) {
      throw ProblemException.refused("the datastore was dropped as soon as it was made");
    }
    return new Created(created, changed.done);
  }

  /**
   * Changes settings or attachments to those of {@link DatastoreDescriptor#altered}, and returns
   * once the shards know. The function may be called again; it returns its argument to change
   * nothing.
   */
  public DatastoreDescriptor alter(String name, UnaryOperator<DatastoreDescriptor> change) {
    for (Deadline deadline = ShardRouter.deadline(); !deadline.passed(); ) {
      DatastoreDescriptor before = router.freshDatastore(name);
      DatastoreDescriptor after = change.apply(before);
      if (after.revision() == before.revision()
          || send(known ->
                  new AlterDatastore(
                      known, before.id(), before.revision(), after.settings(), after.attachments()))
              .done) {
        return after;
      }
    }
    throw ProblemException.unavailable("others keep changing the datastore");
  }

  /** Drops a datastore with those that it owns. */
  public void drop(DatastoreDescriptor datastore) {
    send(known -> new DropDatastore(known, datastore.id()));
  }

  /** Tells the shards of a change that the catalog has recorded, so that no failure is certain. */
  public static void finishRecorded(Runnable tellShards) {
    try {
      tellShards.run();
    } catch (ProblemException e) {
      throw new ProblemException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the change is recorded, and completes by itself once every shard answers: "
              + e.getMessage());
    }
  }

  private Answer send(Function<Catalog.Version, Message<Changed>> message) {
    ClusterDirectory directory = router.directory();
    Catalog known = directory.catalog();
    Changed changed =
        directory.callLeader(Catalog.GROUP, message.apply(known.version()), ShardRouter.deadline());
    Catalog after = changed.diff.applyTo(known);
    directory.accept(after);
    return new Answer(after, changed.done);
  }
}
