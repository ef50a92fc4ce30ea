package dev.cellar.routing;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Parallel;
import dev.cellar.shard.Configure;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/** On the catalog's leader: records changes to datastores and tells the shards of them. */
public final class DatastoreKeeper {
  private static final long ANNOUNCE_MILLIS = 6000;

  private final CatalogHost host;
  private final Directory directory;

  public DatastoreKeeper(CatalogHost host, Directory directory) {
    this.host = host;
    this.directory = directory;
    host.serve(Datastores.CreateDatastore.class, this::create);
    host.serve(Datastores.AlterDatastore.class, this::alter);
    host.serve(
        Datastores.DropDatastore.class,
        drop -> finish(host.update(it -> DatastoreEdits.drop(it, drop.id())), drop.id(), true));
  }

  /** Tells the shards of a datastore that is not READY, and records that they know. */
  public void announce(Catalog catalog, Datastore datastore) {
    Deadline deadline = Deadline.inMillis(ANNOUNCE_MILLIS);
    Parallel.map(
        audience(catalog, datastore),
        shard -> directory.callLeader(shard, Configure.of(datastore, shard), deadline));
    host.update(current -> DatastoreEdits.settle(current, datastore));
  }

  private Datastores.Changed create(Datastores.CreateDatastore request) {
    AtomicBoolean isNew = new AtomicBoolean();
    Catalog catalog =
        host.update(current -> {
          isNew.set(!current.datastores().containsKey(request.name()));
          return DatastoreEdits.create(current, request);
        });
    return finish(
        catalog, requireNonNull(catalog.datastores().get(request.name())).id(), isNew.get());
  }

  private Datastores.Changed alter(Datastores.AlterDatastore request) {
    AtomicBoolean done = new AtomicBoolean();
    Catalog catalog =
        host.update(current -> {
          Optional<Datastore> same =
              current
                  .datastore(request.id())
                  .filter(it -> it.revision() == request.revision() && it.usable());
          done.set(same.isPresent());
          return same.map(it ->
                  current.edit().put(it.altered(request.settings(), request.attachments())).done())
              .orElse(current);
        });
    return finish(catalog, request.id(), done.get());
  }

  private Datastores.Changed finish(Catalog catalog, long id, boolean done) {
    try {
      DatastoreEdits.family(catalog, id).stream()
          .filter(it -> it.state() != Datastore.State.READY)
          .forEach(it -> announce(catalog, it));
    } catch (CellarException e) {
      throw new CellarException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the change is recorded, and completes by itself once every shard answers: "
              + e.getMessage());
    }
    return new Datastores.Changed(directory.catalog(), done);
  }

  /** Any shard may have held part of a datastore once, and so have a table to drop. */
  private static Set<String> audience(Catalog catalog, Datastore datastore) {
    if (datastore.state() == Datastore.State.DROPPING && !datastore.settings().leaderless()) {
      return catalog.shards().keySet();
    }
    return catalog.shardsOf(datastore);
  }
}
