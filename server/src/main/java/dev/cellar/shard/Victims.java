package dev.cellar.shard;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.storage.CellReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The versions that one round of purging deletes.
 *
 * @param whole false if there were more than one round may take
 */
record Victims(List<Cell> cells, boolean whole) {
  /** For each cell, its versions up to and including the given one, oldest first. */
  static Victims upTo(CellReader reader, Map<CellKey, Long> lastDoomed) throws SQLException {
    List<Cell> cells = new ArrayList<>();
    for (var doomed : lastDoomed.entrySet()) {
      int room = Removal.MAX_VICTIMS - cells.size();
      List<Cell> oldest = reader.oldest(doomed.getKey(), doomed.getValue(), room + 1);
      cells.addAll(oldest.subList(0, Math.min(room, oldest.size())));
      if (oldest.size() > room) {
        return new Victims(cells, false);
      }
    }
    return new Victims(cells, true);
  }
}
