package dev.cellar.consumer;

import dev.cellar.catalog.DatastoreNames;
import dev.cellar.feed.ChangeIds;
import dev.cellar.feed.FeedChange;
import dev.cellar.feed.FeedService;
import dev.cellar.feed.ShownChanges;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.state.PartitionState;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The reads that groups make of one partition. */
record GroupReader(ReadView view, long datastore, PartitionState partition) {
  boolean queue() {
    return DatastoreNames.isQueue(name());
  }

  Predicate<CellVersion> wanted(GroupSettings settings) {
    return queue() ? QueueCells::delivered : settings::wants;
  }

  String id(CellVersion cell) {
    return queue() ? QueueCells.id(name(), cell) : ChangeIds.of(name(), cell);
  }

  /** What a group gets of some loaded changes: those that it wants, and no more than a page. */
  ShownChanges deliverable(PartitionChanges shown, GroupSettings settings) {
    List<CellVersion> wanted = shown.cells().stream().filter(settings::wants).toList();
    ShownChanges changes =
        ShownChanges.of(
            view, datastore, new PartitionChanges(wanted, shown.through(), shown.complete()));
    return settings.previous()
        ? changes.withPrevious(view, datastore, partition, FeedService.PAGE_BYTES)
        : changes;
  }

  /** The change at a position as a dead letter shows it, unless it has been erased. */
  Optional<FeedChange> letter(long position, GroupSettings settings, boolean bodies) {
    return at(position)
        .map(cell -> bodies ? view.load(datastore, cell) : cell.withBody(null))
        .map(cell ->
            ShownChanges.of(view, datastore, new PartitionChanges(List.of(cell), position, true)))
        .map(it ->
            bodies && settings.previous() ? it.withPrevious(view, datastore, partition, 0) : it)
        .map(it -> it.get(0));
  }

  /** The change at a position, perhaps without its body, unless it has been erased. */
  Optional<CellVersion> at(long position) {
    return partition.segments().stream()
        .filter(segment -> position <= segment.lastPosition())
        .findFirst()
        .flatMap(segment ->
            view
                .query(
                    datastore,
                    reader -> reader.filed(segment.partition(), position - 1, position, 1))
                .stream()
                .findAny())
        .filter(cell -> partition.range().contains(cell.key().token()) && !Erasure.isRecord(cell))
        .map(Erasure::shown);
  }

  private String name() {
    return view.state().datastore(datastore).definition().name();
  }
}
