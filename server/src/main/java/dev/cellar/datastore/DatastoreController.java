package dev.cellar.datastore;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/** On the catalog's leader: records changes to datastores and tells the shards of them. */
public final class DatastoreController {
  private static final long ANNOUNCE_MILLIS = 6000;

  private final CatalogHost host;
  private final ClusterDirectory directory;

  public DatastoreController(CatalogHost host, ClusterDirectory directory) {
    this.host = host;
    this.directory = directory;
    host.serve(DatastoreService.CreateDatastore.class, this::create);
    host.serve(DatastoreService.AlterDatastore.class, this::alter);
    host.serve(
        DatastoreService.DropDatastore.class,
        drop -> finish(host.update(it -> DatastoreEdits.drop(it, drop.id())), drop.id(), true));
  }

  /** Tells the shards of a datastore that is not READY, and records that they know. */
  public void announce(Catalog catalog, DatastoreDescriptor datastore) {
    Deadline deadline = Deadline.inMillis(ANNOUNCE_MILLIS);
    Parallel.map(
        shardsToTell(catalog, datastore),
        shard -> directory.callLeader(shard, ConfigureDatastore.of(datastore, shard), deadline));
    host.update(current -> DatastoreEdits.settle(current, datastore));
  }

  private DatastoreService.Changed create(DatastoreService.CreateDatastore request) {
    AtomicBoolean isNew = new AtomicBoolean();
    Catalog catalog =
        host.update(current -> {
          isNew.set(!current.datastores().containsKey(request.name()));
          return DatastoreEdits.create(current, request);
        });
    return finish(
        catalog, requireNonNull(catalog.datastores().get(request.name())).id(), isNew.get());
  }

  private DatastoreService.Changed alter(DatastoreService.AlterDatastore request) {
    AtomicBoolean done = new AtomicBoolean();
    Catalog catalog =
        host.update(current -> {
          Optional<DatastoreDescriptor> same =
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

  private DatastoreService.Changed finish(Catalog catalog, long id, boolean done) {
    DatastoreService.finishRecorded(() ->
        DatastoreEdits.withOwned(catalog, id).stream()
            .filter(it -> it.state() != DatastoreDescriptor.State.READY)
            .forEach(it -> announce(catalog, it)));
    return new DatastoreService.Changed(directory.catalog(), done);
  }

  /** Any shard may have held part of a datastore once, and so have a table to drop. */
  private static Set<String> shardsToTell(Catalog catalog, DatastoreDescriptor datastore) {
    if (datastore.state() == DatastoreDescriptor.State.DROPPING
        && !datastore.settings().leaderless()) {
      return catalog.shards().keySet();
    }
    return catalog.shardsOf(datastore);
  }
}
