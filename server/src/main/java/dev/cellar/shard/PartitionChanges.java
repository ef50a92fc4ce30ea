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
        outline(view, datastore, part, after, Long.MAX_VALUE, wanted, limit, true);
    if (found.cells.stream().allMatch(CellVersion::loaded)
        && found.cells.stream().mapToLong(CellVersion::weight).sum() <= maxBytes) {
      return found;
    }
    return found.cutTo(view.query(datastore, reader -> reader.loadUpTo(found.cells, maxBytes)));
  }

  /** All changes after one position and up to another, perhaps without their bodies. */
  public static PartitionChanges outline(
      ReadView view, long datastore, PartitionState part, long after, long end, int limit) {
    return outline(view, datastore, part, after, end, _ -> true, limit, false);
  }

  private static PartitionChanges outline(
      ReadView view,
      long datastore,
      PartitionState part,
      long after,
      long end,
      Predicate<CellVersion> wanted,
      int limit,
      boolean smallBodies) {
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
          for (PartitionState.Segment segment : part.segments()) {
            long last = Math.min(end, segment.lastPosition());
            while (through < last && found.size() < limit && queries++ < MAX_QUERIES) {
              int rows = Math.max(limit - found.size(), queries == 1 ? 0 : 256);
              List<CellVersion> filed =
                  smallBodies
                      ? reader.filed(segment.partition(), through, last, rows)
                      : reader.filedOutline(segment.partition(), through, last, rows);
              filed.stream()
                  .filter(cell -> part.range().contains(cell.key().token()) && wanted.test(cell))
                  .forEach(found::add);
              through = filed.size() < rows ? last : filed.getLast().position();
            }
          }
          boolean complete = through >= part.extent().lastPosition();
          return new PartitionChanges(found, complete ? view.state().clock() : through, complete)
              .cutTo(found.subList(0, Math.min(limit, found.size())));
        });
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
