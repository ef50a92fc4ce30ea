package dev.cellar.consumer;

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
  PartitionChanges next(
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
    return byRow
        .orElseGet(() ->
            PartitionChanges.read(
                view, datastore, partition, lane.after(), wanted, limit, FeedService.PAGE_BYTES))
        .shown();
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
