package dev.cellar.routing;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Creates, changes and drops datastores from any node, by asking the catalog's leader. */
public record Datastores(Router router) {
  /** {@code settings.partitions} is 0 to leave the number to the cluster. */
  record CreateDatastore(
      String name, long owner, DatastoreSettings settings, Map<String, Bytes> attachments)
      implements Message<Changed> {
    @Override
    public boolean tookEffect(Changed reply) {
      return reply.done;
    }
  }

  /** It takes effect only on the revision that it was made from. */
  record AlterDatastore(
      long id, long revision, DatastoreSettings settings, Map<String, Bytes> attachments)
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

  record DropDatastore(long id) implements Message<Changed> {}

  /** {@code done} is false if the request found nothing to do, or came too late. */
  record Changed(Catalog catalog, boolean done) {}

  /** The datastore with that name, and whether this call made it. */
  public record Created(Datastore datastore, boolean isNew) {}

  /** Creates a datastore unless the name is taken. {@code owner} is 0 for one that stands alone. */
  public Created create(
      String name, long owner, DatastoreSettings settings, Map<String, Bytes> attachments) {
    Changed changed = send(new CreateDatastore(name, owner, settings, attachments));
    Datastore created = changed.catalog.datastores().get(name);
    if (created == null) {
      throw CellarException.refused("the datastore was dropped as soon as it was made");
    }
    return new Created(created, changed.done);
  }

  /**
   * Changes settings or attachments to those of {@link Datastore#altered}, and returns once the
   * shards know. The function may be called again; it returns its argument to change nothing.
   */
  public Datastore alter(String name, UnaryOperator<Datastore> change) {
    for (Deadline deadline = Router.deadline(); !deadline.passed(); ) {
      Datastore before = router.freshDatastore(name);
      Datastore after = change.apply(before);
      if (after.revision() == before.revision()
          || send(new AlterDatastore(
                  before.id(), before.revision(), after.settings(), after.attachments()))
              .done) {
        return after;
      }
    }
    throw CellarException.unavailable("others keep changing the datastore");
  }

  /** Drops a datastore with those that it owns. */
  public void drop(Datastore datastore) {
    send(new DropDatastore(datastore.id()));
  }

  private Changed send(Message<Changed> message) {
    Changed changed = router.directory().callLeader(Catalog.GROUP, message, Router.deadline());
    router.directory().accept(changed.catalog);
    return changed;
  }
}
