package dev.cellar.metrics;

import dev.cellar.auth.Grant;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.consumer.GroupDescriptor;
import dev.cellar.consumer.GroupService;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.consumer.Lag;
import dev.cellar.index.IndexDescriptor;
import dev.cellar.index.IndexProgress;
import dev.cellar.index.IndexService;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** How far every group, queue and index is behind. It needs no leader of the catalog. */
public final class Backlogs {
  /** Well inside the 10 s that Prometheus waits by default. */
  private static final long PATIENCE_MILLIS = 4000;

  /** How many rows a shard looks at for one group. The age is exact even beyond that. */
  private static final int COUNTED_ROWS = 20_000;

  /** {@code lag} is null if some shard did not answer. */
  record OfGroup(GroupTarget source, @Nullable Lag lag) {
    public String name() {
      return source.name();
    }

    public boolean paused() {
      return source.group().settings().paused();
    }
  }

  /** {@code progress} is null if some shard did not answer. */
  record OfIndex(IndexDescriptor index, @Nullable IndexProgress progress) {}

  /** Each in order of name. */
  record All(List<OfGroup> groups, List<OfGroup> queues, List<OfIndex> indexes) {}

  /** The revision fixes which groups a datastore has. */
  private record Revision(long datastore, long revision) {}

  private final GroupService groups;
  private final IndexService indexes;
  private final Probes<Revision, List<Lag>> lags = new Probes<>();
  private final Probes<Long, Optional<IndexProgress>> progress = new Probes<>();

  public Backlogs(GroupService groups, IndexService indexes) {
    this.groups = groups;
    this.indexes = indexes;
  }

  /** Measures all that the grant covers, side by side. */
  All measure(Grant grant) {
    Catalog catalog = groups.router().directory().catalog();
    Deadline deadline = Deadline.inMillis(PATIENCE_MILLIS);
    List<Supplier<OfGroup>> ofGroups = new ArrayList<>();
    List<Supplier<OfIndex>> ofIndexes = new ArrayList<>();
    catalog.datastores().values().stream()
        .filter(it -> it.usable() && (it.madeByUser() || DatastoreNames.isQueue(it.name())))
        .filter(it -> covers(grant, it))
        .sorted(Comparator.comparing(DatastoreDescriptor::name))
        .forEach(datastore -> {
          ofGroups.addAll(startGroups(datastore, deadline));
          if (datastore.madeByUser()) {
            IndexDescriptor.allOf(catalog, datastore)
                .forEach(it -> ofIndexes.add(startIndex(it, deadline)));
          }
        });
    List<OfGroup> measured = ofGroups.stream().map(Supplier::get).toList();
    return new All(
        measured.stream().filter(it -> !it.source.queue()).toList(),
        measured.stream().filter(it -> it.source.queue()).toList(),
        ofIndexes.stream().map(Supplier::get).toList());
  }

  private static boolean covers(Grant grant, DatastoreDescriptor datastore) {
    return datastore.madeByUser()
        ? grant.covers(datastore.name())
        : grant.wholeCluster()
            || grant.queues().stream()
                .map(DatastoreNames::queue)
                .anyMatch(datastore.name()::equals);
  }

  private List<Supplier<OfGroup>> startGroups(DatastoreDescriptor datastore, Deadline deadline) {
    List<GroupDescriptor> all = GroupDescriptor.allOf(datastore);
    if (all.isEmpty()) {
      return List.of();
    }
    var probe =
        lags.start(
            new Revision(datastore.id(), datastore.revision()),
            () -> groups.measure(datastore, all, COUNTED_ROWS));
    List<Supplier<OfGroup>> pending = new ArrayList<>();
    for (GroupDescriptor group : all) {
      int place = pending.size();
      pending.add(() ->
          new OfGroup(
              new GroupTarget(datastore, group),
              probe.apply(deadline).map(found -> found.get(place)).orElse(null)));
    }
    return pending;
  }

  private Supplier<OfIndex> startIndex(IndexDescriptor index, Deadline deadline) {
    var probe = progress.start(index.id(), () -> indexes.progress(index));
    return () -> new OfIndex(index, probe.apply(deadline).flatMap(found -> found).orElse(null));
  }
}
