package dev.cellar.datastore;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.TableSchema;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** On the catalog's leader: records changes to datastores and tells the shards of them. */
public final class DatastoreController {
  private static final long ANNOUNCE_MILLIS = 6000;

  private final CatalogHost host;
  private final ClusterDirectory directory;

  /** The names that a request is creating, and will announce. */
  private final Set<String> creating = ConcurrentHashMap.newKeySet();

  public DatastoreController(CatalogHost host, ClusterDirectory directory) {
    this.host = host;
    this.directory = directory;
    host.serve(DatastoreService.Create.class, this::create);
    host.serve(DatastoreService.AlterDatastore.class, this::alter);
    host.serve(
        DatastoreService.DropDatastore.class,
        drop ->
            finish(
                host.update(it -> {
                  it.datastore(drop.id()).ifPresent(TableSchema::checkDroppable);
                  return DatastoreEdits.drop(it, drop.id());
                }),
                drop.id(),
                true,
                drop.known()));
  }

  /** Finishes a change that its own request may have left undone. */
  public void resume(Catalog catalog, DatastoreDescriptor datastore) {
    if (!creating.contains(datastore.name())) {
      announce(catalog, datastore);
    }
  }

  /** Tells the shards of a datastore that is not READY, and records that they know. */
  public void announce(Catalog catalog, DatastoreDescriptor datastore) {
    Deadline deadline = Deadline.inMillis(ANNOUNCE_MILLIS);
    Set<String> told = shardsToTell(catalog, datastore);
    Parallel.map(
        told,
        shard -> directory.callLeader(shard, ConfigureDatastore.of(datastore, shard), deadline));
    Catalog after = host.update(current -> DatastoreEdits.settle(current, datastore, told));
    if (!DatastoreEdits.allTold(after, datastore, told)) {
      after
          .datastore(datastore.id())
          .filter(it -> it.state() != DatastoreDescriptor.State.READY)
          .ifPresent(it -> announce(after, it));
    }
  }

  private DatastoreService.Changed create(DatastoreService.Create request) {
    String name = request.wanted().name();
    AtomicBoolean isNew = new AtomicBoolean();
    creating.add(name);
    try {
      Catalog catalog =
          host.update(current -> {
            isNew.set(!current.datastores().containsKey(name));
            return DatastoreEdits.create(current, request.wanted(), request.owned());
          });
      long id = requireNonNull(catalog.datastores().get(name)).id();
      return finish(catalog, id, isNew.get(), request.known());
    } finally {
      creating.remove(name);
    }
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
    return finish(catalog, request.id(), done.get(), request.known());
  }

  private DatastoreService.Changed finish(
      Catalog catalog, long id, boolean done, Catalog.Version known) {
    DatastoreService.finishRecorded(() ->
        DatastoreEdits.withOwned(catalog, id).stream()
            .filter(it -> it.state() != DatastoreDescriptor.State.READY)
            .forEach(it -> announce(catalog, it)));
    return new DatastoreService.Changed(directory.diff(known, directory.catalog()), done);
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
