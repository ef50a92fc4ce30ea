package dev.cellar.shard;

import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Some of a partition's changes in order of position: what moves, feeds and backups are built on.
 *
 * @param through no wanted change up to this position is left out; go on after it
 * @param complete whether that is all so far, in which case {@code through} is the shard's clock
 */
public record PartitionChanges(List<CellVersion> cells, long through, boolean complete) {
  /** Bounds the work of one call where few rows are wanted. */
  private static final int MAX_QUERIES = 16;

  /** Bounds the memory of one statement, whose rows may each have a small body. */
  private static final int ROWS_WITH_BODIES = 1024;

  private static final int LEAST_ROWS = 32;

  /** Reads the wanted changes after a position, with their bodies. There may be none yet more. */
  public static PartitionChanges read(
      ReadView view,
      long datastore,
      PartitionState part,
      long after,
      Predicate<CellVersion> wanted,
      int limit,
      long maxBytes) {
    PartitionChanges found =
        outline(view, datastore, part, after, Long.MAX_VALUE, wanted, limit, Math.max(1, maxBytes));
    PartitionChanges fitting = found.cutTo(CellVersion.fitting(found.cells, maxBytes));
    return fitting.cells.stream().allMatch(CellVersion::loaded)
        ? fitting
        : fitting.cutTo(view.query(datastore, reader -> reader.loadUpTo(fitting.cells, maxBytes)));
  }

  /** The next changes after a position, with the small bodies among about so many bytes. */
  public static PartitionChanges page(
      ReadView view, long datastore, PartitionState part, long after, int limit, long bodyBytes) {
    return outline(view, datastore, part, after, Long.MAX_VALUE, _ -> true, limit, bodyBytes);
  }

  /** All changes after one position and up to another, perhaps without their bodies. */
  public static PartitionChanges outline(
      ReadView view, long datastore, PartitionState part, long after, long end, int limit) {
    return outline(view, datastore, part, after, end, _ -> true, limit, 0);
  }

  /** It reads small bodies too, until they pass {@code bodyBytes}, unless that is 0. */
  private static PartitionChanges outline(
      ReadView view,
      long datastore,
      PartitionState part,
      long after,
      long end,
      Predicate<CellVersion> wanted,
      int limit,
      long bodyBytes) {
    boolean smallBodies = bodyBytes > 0;
    if (after >= part.extent().lastPosition()) {
      return new PartitionChanges(List.of(), Math.max(after, view.state().clock()), true);
    }
    long newest = part.extent().lastPosition();
    Optional<List<CellVersion>> recent =
        end < newest ? Optional.empty() : view.recent().between(part.id(), after, newest);
    if (recent.isPresent()) {
      List<CellVersion> found = recent.get().stream().filter(wanted).limit(limit + 1L).toList();
      return new PartitionChanges(found, view.state().clock(), true)
          .cutTo(found.subList(0, Math.min(limit, found.size())));
    }
    return view.query(
        datastore,
        reader -> {
          List<CellVersion> found = new ArrayList<>();
          long through = after;
          int queries = 0;
          long bytes = 0;
          long seen = 0;
          for (PartitionState.Segment segment : part.segments()) {
            long last = Math.min(end, segment.lastPosition());
            while (through < last
                && found.size() < limit
                && (!smallBodies || bytes <= bodyBytes)
                && queries++ < MAX_QUERIES) {
              int rows = Math.max(limit - found.size(), queries == 1 ? 0 : 256);
              rows = smallBodies ? Math.min(rows, rowsToPass(bodyBytes, bytes, seen)) : rows;
              List<CellVersion> filed =
                  smallBodies
                      ? reader.filed(segment.partition(), through, last, rows)
                      : reader.filedOutline(segment.partition(), through, last, rows);
              for (CellVersion cell : filed) {
                if (part.range().contains(cell.key().token()) && wanted.test(cell)) {
                  found.add(cell);
                  bytes += cell.weight();
                }
              }
              seen += filed.size();
              through = filed.size() < rows ? last : filed.getLast().position();
            }
          }
          boolean complete = through >= part.extent().lastPosition();
          return new PartitionChanges(found, complete ? view.state().clock() : through, complete)
              .cutTo(found.subList(0, Math.min(limit, found.size())));
        });
  }

  /** How many more rows it may take to pass a size, if they are like those that gave so much. */
  private static int rowsToPass(long size, long bytes, long rowsSeen) {
    double rows = bytes == 0 ? ROWS_WITH_BODIES : 1.05 * (size - bytes) / bytes * rowsSeen;
    return (int) Math.clamp(rows, LEAST_ROWS, ROWS_WITH_BODIES);
  }

  /** The same as consumers see them. The records of erasures must have been left out. */
  public PartitionChanges shown() {
    return new PartitionChanges(cells.stream().map(Erasure::shown).toList(), through, complete);
  }

  /** The first of them that weigh so many bytes, and at least one. */
  public PartitionChanges within(long maxBytes) {
    int count = 0;
    for (long bytes = 0; count < cells.size() && bytes < maxBytes; count++) {
      bytes += cells.get(count).weight();
    }
    return cutTo(cells.subList(0, count));
  }

  private PartitionChanges cutTo(List<CellVersion> first) {
    return first.size() < cells.size()
        ? new PartitionChanges(first, first.getLast().position(), false)
        : new PartitionChanges(first, through, complete);
  }
}
