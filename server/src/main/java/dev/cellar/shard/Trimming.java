package dev.cellar.shard;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Wire;
import dev.cellar.storage.CellReader;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps only a datastore's {@code keepVersions} latest versions of each cell. It follows the
 * changes, so its work grows with the writes and not with the data.
 */
final class Trimming {
  static final String NOTE = "trimming";
  private static final int PAGE_ROWS = 500;

  /** The history up to the position has been cut to this many versions. */
  private record Cursor(int keep, long position) {}

  private record Round(Victims victims, long through, int read) {}

  private Trimming() {}

  /** The position up to which the partition needs no trimming. */
  static long position(Part part, int keep) {
    Note note = part.notes().get(NOTE);
    Cursor cursor = note == null ? null : Wire.decode(note.value(), Cursor.class);
    return cursor == null || cursor.keep > keep ? 0 : cursor.position;
  }

  /** Trims behind the next changes, and returns how many rows that read or removed. */
  static int step(Replica replica, long datastore, Part part, int keep) {
    long after = position(part, keep);
    // A version goes only once every consumer has had its successor.
    long limit = Math.min(part.lowestHold(), part.extent().lastPosition());
    if (after >= limit) {
      return 0;
    }
    Round round =
        replica.read(
            Consistency.STRONG,
            view -> {
              Changes changes = Changes.outline(view, datastore, part, after, limit, PAGE_ROWS);
              Victims victims =
                  view.query(
                      datastore,
                      reader -> Victims.upTo(reader, doomed(reader, changes.cells(), keep)));
              return new Round(
                  victims,
                  victims.whole() ? Math.min(limit, changes.through()) : after,
                  changes.cells().size());
            });
    Removal removal = new Removal(datastore, part, round.victims.cells(), limit);
    replica.submit(
        new Operation<Boolean>() {
          @Override
          public List<Lookup> lookups() {
            return removal.lookups();
          }

          @Override
          public Boolean decide(Draft draft) {
            if (draft.state().holding(datastore).definition().settings().keepVersions() != keep) {
              throw CellarException.unavailable("keepVersions has changed");
            }
            removal.decide(draft);
            draft.emit(
                new Effect.SetNote(
                    datastore,
                    part.id(),
                    NOTE,
                    new Note(Long.MAX_VALUE, Wire.encode(new Cursor(keep, round.through)))));
            return true;
          }
        });
    return 1 + Math.max(round.read, round.victims.cells().size());
  }

  /** For each changed cell, the highest version that has {@code keep} later ones. */
  private static Map<CellKey, Long> doomed(CellReader reader, List<Cell> changes, int keep)
      throws SQLException {
    Map<CellKey, Long> latest = new LinkedHashMap<>();
    changes.stream()
        .filter(cell -> cell.version() > keep)
        .forEach(cell -> latest.put(cell.key(), cell.version()));
    Map<CellKey, Long> doomed = new LinkedHashMap<>();
    for (var cell : latest.entrySet()) {
      long last =
          keep == 1
              ? cell.getValue() - 1
              : reader.versionBelow(cell.getKey(), cell.getValue(), keep);
      if (last > 0) {
        doomed.put(cell.getKey(), last);
      }
    }
    return doomed;
  }
}
