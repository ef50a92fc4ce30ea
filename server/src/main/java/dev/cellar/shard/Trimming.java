package dev.cellar.shard;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.Wire;
import dev.cellar.storage.CellReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Keeps only a datastore's {@code keepVersions} latest versions of each cell. It follows the
 * changes, so its work grows with the writes and not with the data.
 */
final class Trimming {
  static final String NOTE = "trimming";
  private static final int ROUND_ROWS = 16_000;

  /** The history up to the position has been cut to this many versions. */
  private record Cursor(int keep, long position) {}

  private Trimming() {}

  /** The position up to which the partition needs no trimming. */
  static long position(Part part, int keep) {
    Note note = part.notes().get(NOTE);
    Cursor cursor = note == null ? null : Wire.decode(note.value(), Cursor.class);
    return cursor == null || cursor.keep > keep ? 0 : cursor.position;
  }

  /** Trims behind the next changes, in the partitions that trail most. */
  static Purge.Progress step(Replica replica, Holding known) {
    long datastore = known.definition().id();
    return !hasWork(known)
        ? Purge.Progress.NONE
        : Purge.run(replica, view -> plan(view, view.state().holding(datastore)));
  }

  static boolean hasWork(Holding holding) {
    return !behind(holding).isEmpty();
  }

  private record Behind(Part part, long after) {
    /** A version goes only once every consumer has had its successor. */
    long limit() {
      return Math.min(part.lowestHold(), part.extent().lastPosition());
    }
  }

  private static List<Behind> behind(Holding holding) {
    int keep = holding.definition().settings().keepVersions();
    return holding.parts().stream()
        .filter(part -> keep > 0 && part.settled())
        .map(part -> new Behind(part, position(part, keep)))
        .filter(it -> it.after < it.limit())
        .sorted(Comparator.comparingLong(Behind::after))
        .toList();
  }

  private static List<Purge> plan(View view, Holding holding) {
    long datastore = holding.definition().id();
    int keep = holding.definition().settings().keepVersions();
    Victims victims = new Victims(2 * ROUND_ROWS);
    List<Purge> purges = new ArrayList<>();
    int rowsLeft = ROUND_ROWS;
    for (Behind next : behind(holding)) {
      if (rowsLeft <= 0 || !victims.whole()) {
        break;
      }
      Changes changes =
          Changes.outline(view, datastore, next.part, next.after, next.limit(), rowsLeft)
              .within(Victims.MAX_BYTES / 2);
      List<Cell> surplus =
          view.query(datastore, reader -> surplus(reader, changes.cells(), keep, victims));
      long through = victims.whole() ? Math.min(next.limit(), changes.through()) : next.after;
      rowsLeft -= 1 + changes.cells().size();
      purges.add(
          new Purge(
              new Trim(
                  new Removal(datastore, next.part, surplus, List.of(), List.of(), next.limit()),
                  new Cursor(keep, through)),
              () -> {},
              new Purge.Progress(
                  1 + Math.max(changes.cells().size(), surplus.size()),
                  surplus.size(),
                  victims.whole() ? changes.cells().size() : surplus.size(),
                  changes.cells().isEmpty()
                      ? 0
                      : view.now() - changes.cells().getFirst().position(),
                  through < next.limit() || rowsLeft <= 0)));
    }
    return purges;
  }

  /** The versions of the changed cells that have {@code keep} later ones. */
  private static List<Cell> surplus(
      CellReader reader, List<Cell> changes, int keep, Victims victims) throws SQLException {
    Map<CellKey, List<Cell>> byCell =
        changes.stream()
            .filter(cell -> cell.version() > keep)
            .collect(Collectors.groupingBy(Cell::key, LinkedHashMap::new, Collectors.toList()));
    List<CellReader.Window> windows = new ArrayList<>();
    for (List<Cell> changed : byCell.values()) {
      Cell latest = changed.getLast();
      long last =
          keep == 1
              ? latest.version() - 1
              : changed.size() > keep
                  ? changed.get(changed.size() - 1 - keep).version()
                  : reader.versionBelow(latest.key(), latest.version(), keep);
      windows.add(new CellReader.Window(latest.key(), last, changed.size() + 1));
    }
    // A cell that is erased meanwhile starts again with low versions, at later positions.
    return victims.takeOldest(
        reader,
        windows,
        cell -> cell.position() < requireNonNull(byCell.get(cell.key())).getLast().position());
  }

  private record Trim(Removal removal, Cursor cursor) implements Operation<Boolean> {
    @Override
    public long bytes() {
      return removal.bytes();
    }

    @Override
    public Boolean decide(Draft draft) {
      long datastore = removal.datastore();
      if (draft.state().holding(datastore).definition().settings().keepVersions() != cursor.keep
          || !removal.decide(draft)) {
        return false;
      }
      draft.emit(
          new Effect.SetNote(
              datastore, removal.part().id(), NOTE, new Note(Long.MAX_VALUE, Wire.encode(cursor))));
      return true;
    }
  }
}
