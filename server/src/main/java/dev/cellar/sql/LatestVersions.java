package dev.cellar.sql;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the latest versions of many cells. A query for each cell costs several times as much as
 * reading a row, and most tokens have only a row or two. So this first reads all that lies under
 * the cells' tokens, up to a limit. If that brings mostly other cells, it names the cells in full;
 * and if it brings mostly old versions, it leaves the rest to be asked for one by one.
 */
final class LatestVersions {
  private static final int GROUP = 128;

  private final CellReader reader;
  private final Map<CellKey, CellVersion> found = new HashMap<>();
  private int rowsRead;
  private boolean wholeKeys;
  private boolean longHistories;
  private boolean oneLongHistory;

  LatestVersions(CellReader reader) {
    this.reader = reader;
  }

  /** The latest version of each of the cells that has any. Call it once. */
  Map<CellKey, CellVersion> find(List<CellKey> keys) throws SQLException {
    List<CellKey> rest = keys.stream().sorted(Comparator.reverseOrder()).toList();
    while (rest.size() > 1 && !longHistories) {
      int settled = read(rest.subList(0, Math.min(GROUP, rest.size())));
      rest = rest.subList(settled, rest.size());
    }
    Map<CellKey, CellVersion> singly = reader.latestOfEach(rest);
    rowsRead += singly.size();
    found.putAll(singly);
    return found;
  }

  int rowsRead() {
    return rowsRead;
  }

  /** Reads down the index, and returns how many of the descending keys it has got past. */
  private int read(List<CellKey> group) throws SQLException {
    List<CellKey> padded = StatementGroups.padded(group, GROUP).getFirst();
    List<Object> values = new ArrayList<>();
    for (CellKey key : padded) {
      values.add(key.token());
      if (wholeKeys) {
        values.add(key.row());
        values.add(key.column());
      }
    }
    int limit = 2 * group.size() + 16;
    values.add(limit);
    String among =
        wholeKeys
            ? reader.sql().dialect().among(List.of("token", "row_key", "col"), padded.size())
            : "token IN " + Sql.placeholders(padded.size());
    List<CellVersion> rows =
        reader.query(
            reader.byKey(CellReader.WITH_BODY)
                + " WHERE "
                + among
                + " ORDER BY token DESC, row_key DESC, col DESC, version DESC LIMIT ?",
            values);

    rowsRead += rows.size();
    Set<CellKey> wanted = Set.copyOf(group);
    int before = found.size();
    int strangers = 0;
    for (CellVersion row : rows) {
      if (!wanted.contains(row.key())) {
        strangers++;
      } else if (row.isVersion()) {
        found.putIfAbsent(row.key(), row);
      }
    }
    if (rows.size() < limit) {
      return group.size();
    }
    // A cell's first row is its latest, so the cell in which the limit fell is settled too.
    CellKey last = rows.getLast().key();
    int settled = (int) group.stream().takeWhile(key -> key.compareTo(last) >= 0).count();
    if (strangers > limit / 2) {
      wholeKeys = true;
    } else if (settled <= group.size() / 3) {
      // A single long history is passed over, but only once.
      longHistories = oneLongHistory || found.size() - before > 1;
      oneLongHistory = true;
    }
    return settled;
  }
}
