package dev.cellar.sql;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicIntegerArray;

/**
 * Reads the latest versions of a few cells, again and again. {@link LatestVersions} is the cheaper
 * way, but on long histories or wide rows each call would read dozens of rows in vain to find that
 * out. So this remembers it, and asks for that table's cells one by one for a while.
 */
public final class FewCellsReader {
  /** So many cells are asked for one by one, for each row too many. */
  private static final int CELLS_A_SPARE_ROW = 8;

  /** How many of those are still to come. Datastores that share a slot only lose some speed. */
  private final AtomicIntegerArray singly = new AtomicIntegerArray(256);

  public Map<CellKey, CellVersion> latest(CellReader reader, List<CellKey> keys)
      throws SQLException {
    int slot = Math.floorMod(reader.table().datastore(), singly.length());
    if (singly.get(slot) > 0) {
      singly.addAndGet(slot, -keys.size());
      return reader.latestOfEach(keys);
    }
    LatestVersions versions = new LatestVersions(reader);
    Map<CellKey, CellVersion> found = versions.find(keys);
    // Half a row more for each cell still costs less than asking singly.
    int spare = versions.rowsRead() - keys.size() * 3 / 2;
    if (spare > 0) {
      singly.addAndGet(slot, spare * CELLS_A_SPARE_ROW);
    }
    return found;
  }
}
