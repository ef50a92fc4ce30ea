package dev.cellar.datastore;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Placement;
import dev.cellar.datastore.DatastoreService.CreateDatastore;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.ring.RingChanges;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Quorum;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What creating and dropping datastores does to the catalog. */
public final class DatastoreEdits {
  private static final int MAX_DATASTORES = 2000;
  private static final int LEAST_PARTITIONS = 32;
  private static final long PARTITIONS_PER_SHARD = 16;

  /** Leaderless partitions never split, so there are enough for a cluster that grows. */
  private static final int LEAST_RING_PARTITIONS = 256;

  private static final long PARTITIONS_PER_NODE = 32;

  private DatastoreEdits() {}

  static Catalog create(Catalog catalog, CreateDatastore request, List<CreateDatastore> owned) {
    DatastoreDescriptor existing = catalog.datastores().get(request.name());
    if (existing != null && existing.state() == DatastoreDescriptor.State.DROPPING) {
      throw ProblemException.unavailable("a datastore of that name is still being dropped");
    }
    if (existing != null) {
      return catalog;
    }
    if (!request.name().equals(DatastoreNames.LEDGER)) {
      requireRoom(catalog);
    }
    if (request.owner() != 0
        && catalog
            .datastore(request.owner())
            .filter(it -> it.state() != DatastoreDescriptor.State.DROPPING)
            .isEmpty()) {
      throw ProblemException.datastoreDropped();
    }
    CatalogEditor edit = catalog.edit();
    long id = add(catalog, edit, request);
    if (request.settings().partitioning() == Partitioning.LOOKUP) {
      String name = DatastoreNames.lookupDirectory(request.name());
      DatastoreSettings hashed = DatastoreSettings.of(Partitioning.HASH, 0);
      add(catalog, edit, new CreateDatastore(name, id, hashed, Map.of()));
    }
    for (CreateDatastore one : owned) {
      add(catalog, edit, new CreateDatastore(one.name(), id, one.settings(), one.attachments()));
    }
    return edit.done();
  }

  public static void requireRoom(Catalog catalog) {
    if (catalog.datastores().size() >= MAX_DATASTORES) {
      throw ProblemException.refused(
          "a cluster holds at most " + MAX_DATASTORES + " datastores, indexes and queues");
    }
  }

  /** Moves and splits end with it, since the shards forget every record of its partitions. */
  static Catalog drop(Catalog catalog, long id) {
    List<DatastoreDescriptor> dropped =
        withOwned(catalog, id).stream()
            .filter(it -> it.state() != DatastoreDescriptor.State.DROPPING)
            .toList();
    CatalogEditor edit = catalog.edit();
    for (DatastoreDescriptor datastore : dropped) {
      edit.put(datastore.withState(DatastoreDescriptor.State.DROPPING));
      catalog.moves().stream()
          .filter(move -> move.datastore() == datastore.id())
          .forEach(move -> edit.removeMove(move.id()));
      catalog.splits().stream()
          .filter(split -> split.datastore() == datastore.id())
          .forEach(edit::removeSplit);
    }
    return dropped.isEmpty() ? catalog : edit.done();
  }

  /** Drops a datastore that owns no others, and gives its name to an empty one, in one step. */
  public static Catalog startOver(
      Catalog catalog, DatastoreDescriptor old, Map<String, Bytes> attachments) {
    CatalogEditor edit = drop(catalog, old.id()).edit();
    edit.put(
        new DatastoreDescriptor(
            old.id(),
            DatastoreNames.retired(old.name(), old.id()),
            old.owner(),
            DatastoreDescriptor.State.DROPPING,
            old.revision(),
            old.settings(),
            Map.of(),
            old.partitions()));
    add(catalog, edit, new CreateDatastore(old.name(), old.owner(), old.settings(), attachments));
    return edit.done();
  }

  /**
   * Records that the shards have heard of a datastore's state, unless that has changed again or one
   * was left out.
   */
  static Catalog settle(Catalog catalog, DatastoreDescriptor announced, Set<String> told) {
    DatastoreDescriptor current =
        catalog
            .datastore(announced.id())
            .filter(it -> it.state() == announced.state() && it.revision() == announced.revision())
            .orElse(null);
    if (current == null || !allTold(catalog, announced, told)) {
      return catalog;
    }
    return current.state() == DatastoreDescriptor.State.DROPPING
        ? catalog.edit().removeDatastore(current.name()).done()
        : catalog.edit().put(current.withState(DatastoreDescriptor.State.READY)).done();
  }

  /** A move that began meanwhile may have given its target the definition from before. */
  static boolean allTold(Catalog catalog, DatastoreDescriptor announced, Set<String> told) {
    return announced.state() != DatastoreDescriptor.State.ALTERING
        || catalog.datastore(announced.id()).stream()
            .allMatch(now -> told.containsAll(catalog.shardsOf(now)));
  }

  /** A datastore, after those that it owns. */
  static List<DatastoreDescriptor> withOwned(Catalog catalog, long id) {
    return Stream.concat(catalog.ownedBy(id).stream(), catalog.datastore(id).stream()).toList();
  }

  /** Adds a datastore and gives its id. In leader mode each range becomes a partition. */
  public static long add(
      Catalog catalog, CatalogEditor edit, CreateDatastore wanted, List<TokenRange> ranges) {
    long id = edit.newId();
    Quorum quorum = wanted.settings().quorum();
    List<Partition> partitions = new ArrayList<>();
    if (quorum != null) {
      RingChanges.admit(catalog, edit, quorum);
    } else {
      for (String shard : Placement.place(catalog, id, ranges)) {
        partitions.add(new Partition(edit.newId(), ranges.get(partitions.size()), shard, null));
      }
    }
    edit.put(
        new DatastoreDescriptor(
            id,
            wanted.name(),
            wanted.owner(),
            quorum != null ? DatastoreDescriptor.State.READY : DatastoreDescriptor.State.CREATING,
            1,
            wanted.settings(),
            wanted.attachments(),
            List.copyOf(partitions)));
    return id;
  }

  private static long add(Catalog catalog, CatalogEditor edit, CreateDatastore wanted) {
    int count = partitionCount(catalog, wanted.settings());
    DatastoreSettings settings = wanted.settings().withPartitions(count);
    boolean ranged = !settings.leaderless() && settings.partitioning() == Partitioning.RANGE;
    var sized = new CreateDatastore(wanted.name(), wanted.owner(), settings, wanted.attachments());
    return add(
        catalog, edit, sized, ranged ? TokenRange.overText(count) : TokenRange.evenly(count));
  }

  private static int partitionCount(Catalog catalog, DatastoreSettings settings) {
    int most = DatastoreSettings.MAX_PARTITIONS;
    if (settings.partitions() != 0) {
      return settings.partitions();
    }
    if (settings.leaderless()) {
      return Math.clamp(PARTITIONS_PER_NODE * catalog.nodes().size(), LEAST_RING_PARTITIONS, most);
    }
    return settings.partitioning() == Partitioning.RANGE
        ? 1
        : Math.clamp(PARTITIONS_PER_SHARD * catalog.shards().size(), LEAST_PARTITIONS, most);
  }
}
