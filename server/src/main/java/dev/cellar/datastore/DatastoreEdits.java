package dev.cellar.datastore;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Placement;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.ring.RingChanges;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Quorum;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What creating and dropping datastores does to the catalog. */
public final class DatastoreEdits {
  private static final int MAX_DATASTORES = 2000;
  private static final int LEAST_PARTITIONS = 32;
  private static final int PARTITIONS_PER_SHARD = 16;

  /** Leaderless partitions never split, so there are enough for a cluster that grows. */
  private static final int LEAST_RING_PARTITIONS = 256;

  private static final int PARTITIONS_PER_NODE = 32;

  private DatastoreEdits() {}

  static Catalog create(Catalog catalog, DatastoreService.CreateDatastore request) {
    DatastoreDescriptor existing = catalog.datastores().get(request.name());
    if (existing != null && existing.state() == DatastoreDescriptor.State.DROPPING) {
      throw ProblemException.unavailable("a datastore of that name is still being dropped");
    }
    if (existing != null) {
      return catalog;
    }
    requireRoom(catalog);
    if (request.owner() != 0
        && catalog
            .datastore(request.owner())
            .filter(it -> it.state() != DatastoreDescriptor.State.DROPPING)
            .isEmpty()) {
      throw ProblemException.datastoreDropped();
    }
    CatalogEditor edit = catalog.edit();
    long id =
        add(
            catalog,
            edit,
            request.name(),
            request.owner(),
            request.settings(),
            request.attachments());
    if (request.settings().partitioning() == Partitioning.LOOKUP) {
      add(
          catalog,
          edit,
          DatastoreNames.lookupDirectory(request.name()),
          id,
          DatastoreSettings.of(Partitioning.HASH, 0),
          Map.of());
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
    add(catalog, edit, old.name(), old.owner(), old.settings(), attachments);
    return edit.done();
  }

  /** Records that the shards have heard of a datastore's state, unless that has changed again. */
  static Catalog settle(Catalog catalog, DatastoreDescriptor announced) {
    DatastoreDescriptor current =
        catalog
            .datastore(announced.id())
            .filter(it -> it.state() == announced.state() && it.revision() == announced.revision())
            .orElse(null);
    if (current == null) {
      return catalog;
    }
    return current.state() == DatastoreDescriptor.State.DROPPING
        ? catalog.edit().removeDatastore(current.name()).done()
        : catalog.edit().put(current.withState(DatastoreDescriptor.State.READY)).done();
  }

  /** A datastore, after those that it owns. */
  static List<DatastoreDescriptor> withOwned(Catalog catalog, long id) {
    return Stream.concat(
            catalog.datastores().values().stream().filter(it -> it.owner() == id),
            catalog.datastore(id).stream())
        .toList();
  }

  private static long add(
      Catalog catalog,
      CatalogEditor edit,
      String name,
      long owner,
      DatastoreSettings settings,
      Map<String, Bytes> attachments) {
    Quorum quorum = settings.quorum();
    if (quorum != null) {
      RingChanges.admit(catalog, edit, quorum);
      int usual =
          Math.clamp(
              (long) PARTITIONS_PER_NODE * catalog.nodes().size(),
              LEAST_RING_PARTITIONS,
              DatastoreSettings.MAX_PARTITIONS);
      long id = edit.newId();
      edit.put(
          new DatastoreDescriptor(
              id,
              name,
              owner,
              DatastoreDescriptor.State.READY,
              1,
              settings.partitions() == 0 ? settings.withPartitions(usual) : settings,
              attachments,
              List.of()));
      return id;
    }
    boolean ranged = settings.partitioning() == Partitioning.RANGE;
    int count =
        settings.partitions() != 0
            ? settings.partitions()
            : ranged
                ? 1
                : Math.clamp(
                    (long) PARTITIONS_PER_SHARD * catalog.shards().size(),
                    LEAST_PARTITIONS,
                    DatastoreSettings.MAX_PARTITIONS);
    List<TokenRange> ranges = ranged ? TokenRange.overText(count) : TokenRange.evenly(count);
    long id = edit.newId();
    List<String> shards = Placement.place(catalog, id, ranges);
    List<Partition> partitions =
        IntStream.range(0, count)
            .mapToObj(i -> new Partition(edit.newId(), ranges.get(i), shards.get(i), null))
            .toList();
    edit.put(
        new DatastoreDescriptor(
            id,
            name,
            owner,
            DatastoreDescriptor.State.CREATING,
            1,
            settings.withPartitions(count),
            attachments,
            partitions));
    return id;
  }
}
