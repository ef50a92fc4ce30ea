package dev.cellar.consumer;

import dev.cellar.feed.Change;
import dev.cellar.feed.Changes;
import dev.cellar.feed.FeedService;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.model.KeyRange;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.CellReader;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The reads that groups make of one partition. */
record GroupReader(ReadView view, long datastore, PartitionState partition) {
  /** A row with more versions than this is cheaper to find in the partition's own order. */
  private static final int MAX_ROW_VERSIONS = 2000;

  /** The next changes of a row that is catching up, or else of the main lane. */
  Changes next(
      GroupProgress progress, @Nullable BlockedRow blocked, GroupSettings settings, int max) {
    Bytes row = blocked == null ? null : blocked.row();
    DeliveryCursor lane = progress.lane(row);
    Predicate<CellVersion> wanted = progress.inLane(row).and(settings::wants);
    int limit = lane.oneAtATime(settings.maxAttempts()) ? 1 : max;
    Optional<PartitionChanges> byRow =
        blocked == null
            ? Optional.empty()
            : view.query(
                datastore,
                reader -> ofRow(reader, blocked, wanted, limit, progress.main().after()));
    PartitionChanges found =
        byRow.orElseGet(() ->
            PartitionChanges.read(
                view, datastore, partition, lane.after(), wanted, limit, FeedService.PAGE_BYTES));
    return deliverable(found.shown(), settings);
  }

  /** What a group gets of some loaded changes: those that it wants, and no more than a page. */
  Changes deliverable(PartitionChanges shown, GroupSettings settings) {
    List<CellVersion> wanted = shown.cells().stream().filter(settings::wants).toList();
    Changes changes =
        Changes.of(
            view, datastore, new PartitionChanges(wanted, shown.through(), shown.complete()));
    return settings.previous()
        ? changes.withPrevious(view, datastore, partition, FeedService.PAGE_BYTES)
        : changes;
  }

  /** The change at a position as a dead letter shows it, unless it has been erased. */
  Optional<Change> letter(long position, GroupSettings settings, boolean bodies) {
    return at(position)
        .map(cell -> bodies ? view.load(datastore, cell) : cell.withBody(null))
        .map(cell ->
            Changes.of(view, datastore, new PartitionChanges(List.of(cell), position, true)))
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

  private static Optional<PartitionChanges> ofRow(
      CellReader reader, BlockedRow blocked, Predicate<CellVersion> wanted, int limit, long end)
      throws SQLException {
    List<CellVersion> versions =
        reader.outline(KeyRange.row(blocked.token(), blocked.row()), null, MAX_ROW_VERSIONS);
    if (versions.size() == MAX_ROW_VERSIONS) {
      return Optional.empty();
    }
    List<CellVersion> due =
        versions.stream()
            .filter(wanted.and(cell -> cell.position() > blocked.lane().after()))
            .sorted(Comparator.comparingLong(CellVersion::position))
            .toList();
    List<CellVersion> page =
        reader.loadUpTo(due.subList(0, Math.min(limit, due.size())), FeedService.PAGE_BYTES);
    boolean all = page.size() == due.size();
    return Optional.of(new PartitionChanges(page, all ? end : page.getLast().position(), all));
  }
}
