package dev.cellar.feed;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.Erasure;
import dev.cellar.cell.KeyRange;
import dev.cellar.shard.Changes;
import dev.cellar.shard.Part;
import dev.cellar.shard.View;
import dev.cellar.storage.CellReader;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The reads that groups make of one partition. */
record PartReader(View view, long datastore, Part part) {
  /** A row with more versions than this is cheaper to find in the partition's own order. */
  private static final int MAX_ROW_VERSIONS = 2000;

  /** The next changes of a row that is catching up, or else of the main lane. */
  Changes next(Standing standing, @Nullable Aside aside, GroupSettings settings, int max) {
    Bytes row = aside == null ? null : aside.row();
    Lane lane = standing.lane(row);
    Predicate<Cell> wanted = standing.inLane(row).and(settings::wants);
    int limit = lane.oneAtATime(settings.maxAttempts()) ? 1 : max;
    Optional<Changes> byRow =
        aside == null
            ? Optional.empty()
            : view.query(
                datastore, reader -> ofRow(reader, aside, wanted, limit, standing.main().after()));
    return byRow
        .orElseGet(
            () -> Changes.read(view, datastore, part, lane.after(), wanted, limit, Feed.PAGE_BYTES))
        .shown();
  }

  /** The change at a position, perhaps without its body, unless it has been erased. */
  Optional<Cell> at(long position) {
    return part.segments().stream()
        .filter(segment -> position <= segment.lastPosition())
        .findFirst()
        .flatMap(segment ->
            view
                .query(
                    datastore,
                    reader -> reader.filed(segment.partition(), position - 1, position, 1))
                .stream()
                .findAny())
        .filter(cell -> part.range().contains(cell.key().token()) && !Erasure.isRecord(cell))
        .map(Erasure::shown);
  }

  private static Optional<Changes> ofRow(
      CellReader reader, Aside aside, Predicate<Cell> wanted, int limit, long end)
      throws SQLException {
    List<Cell> versions =
        reader.outline(KeyRange.row(aside.token(), aside.row()), null, MAX_ROW_VERSIONS);
    if (versions.size() == MAX_ROW_VERSIONS) {
      return Optional.empty();
    }
    List<Cell> due =
        versions.stream()
            .filter(wanted.and(cell -> cell.position() > aside.lane().after()))
            .sorted(Comparator.comparingLong(Cell::position))
            .toList();
    List<Cell> page = reader.loadUpTo(due.subList(0, Math.min(limit, due.size())), Feed.PAGE_BYTES);
    boolean all = page.size() == due.size();
    return Optional.of(new Changes(page, all ? end : page.getLast().position(), all));
  }
}
