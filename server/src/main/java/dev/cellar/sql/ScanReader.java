package dev.cellar.sql;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The queries of scans. Each reads a bounded number of rows, with only their small bodies. */
public record ScanReader(CellReader reader) {
  /**
   * Versions of the first cells of a range, in the order of their keys.
   *
   * @param last the last key that they cover, or null if they cover the whole range
   * @param rows how many rows that took
   */
  public record Versions(List<CellVersion> found, @Nullable CellKey last, int rows) {}

  /** What the index of keys alone knows of a version. */
  private record Entry(CellKey key, long partition, long position) {}

  /**
   * What is filed under a partition between two positions, newest first. Each column costs time, so
   * they come without what they replaced, or who chose their lifetimes.
   */
  public List<CellVersion> newestFirst(long partition, long after, long below, int limit)
      throws SQLException {
    return reader
        .sql()
        .query(
            reader.byPosition("token, row_key, col, version, position, time, expires, size, body")
                + " WHERE part = ? AND position > ? AND position < ? ORDER BY position DESC LIMIT ?",
            List.of(partition, after, below, limit),
            row -> shown(partition, row));
  }

  /** The keys of the rows in order, going on after all the rows of one if given. */
  public List<CellKey> keys(@Nullable CellKey after, int limit) throws SQLException {
    KeyRange rest = new KeyRange(after == null ? CellKey.first(Bytes.EMPTY) : after, null);
    long leastVersion = after == null ? Long.MIN_VALUE : Long.MAX_VALUE;
    Clause query = reader.keyOrder("token, row_key, col", rest, leastVersion, false, limit);
    return reader.sql().query(query.text(), query.values(), ScanReader::key);
  }

  private static CellKey key(ResultSet row) throws SQLException {
    return new CellKey(Sql.bytes(row, 1), Sql.bytes(row, 2), Sql.bytes(row, 3));
  }

  /** It reads the columns in their order, since the driver starts over for an earlier one. */
  private static CellVersion shown(long partition, ResultSet row) throws SQLException {
    CellKey key = key(row);
    long version = row.getLong(4);
    long position = row.getLong(5);
    long time = row.getLong(6);
    long expires = row.getLong(7);
    int size = row.getInt(8);
    byte[] body = row.getBytes(9);
    return new CellVersion(
        key,
        version,
        partition,
        position,
        time == 0 ? position : time,
        CellVersion.UNRECORDED,
        expires,
        Lifetime.Source.UNRECORDED,
        size,
        body == null ? null : Bytes.wrap(body));
  }

  /**
   * For each cell, at least its latest version as of {@code time}. A long history is not read
   * through.
   *
   * @param limit at least 2
   * @param keysFirst whether to walk only the index, and then fetch the versions that count. That
   *     costs more for each cell, and far less for each old version.
   */
  public Versions inKeyOrder(
      KeyRange range, boolean descending, int limit, long time, boolean keysFirst)
      throws SQLException {
    List<CellVersion> found;
    List<CellKey> keys;
    if (keysFirst) {
      List<Entry> entries = entries(range, descending, limit);
      keys = entries.stream().map(Entry::key).toList();
      found = fetch(descending ? entries.reversed() : entries, time);
      Comparator<CellVersion> byKey = Comparator.comparing(CellVersion::key);
      found.sort(descending ? byKey.reversed() : byKey);
    } else {
      found = new ArrayList<>(reader.versions(range, descending, limit));
      keys = found.stream().skip(Math.max(0, limit - 2)).map(CellVersion::key).toList();
    }
    int rows = keysFirst ? keys.size() : found.size();
    if (rows < limit) {
      return new Versions(found, null, rows);
    }
    // The last cell's versions may go on. If only one was read, it is left for the next query.
    CellKey last = keys.get(keys.size() - 2);
    if (last.equals(keys.getLast())) {
      reader.asOf(last, time).ifPresent(found::add);

    } else if (!found.isEmpty() && found.getLast().key().equals(keys.getLast())) {
      found.removeLast();
    }
    return new Versions(found, last, rows);
  }

  private List<Entry> entries(KeyRange range, boolean descending, int limit) throws SQLException {
    Clause query =
        reader.keyOrder("token, row_key, col, part, position", range, 0, descending, limit);
    return reader
        .sql()
        .query(
            query.text(),
            query.values(),
            row -> new Entry(key(row), row.getLong(4), row.getLong(5)));
  }

  /**
   * Of ascending entries, those that no version up to a position replaces. A time is never after
   * its position, so the others cannot count.
   */
  private List<CellVersion> fetch(List<Entry> entries, long position) throws SQLException {
    Map<Long, List<Long>> wanted = new HashMap<>();
    for (int i = 0; i < entries.size(); i++) {
      Entry entry = entries.get(i);
      Entry next = i + 1 < entries.size() ? entries.get(i + 1) : null;
      if (next == null || !next.key.equals(entry.key) || next.position > position) {
        wanted.computeIfAbsent(entry.partition, _ -> new ArrayList<>()).add(entry.position);
      }
    }
    List<CellVersion> found = new ArrayList<>();
    for (var partition : wanted.entrySet()) {
      found.addAll(reader.at(partition.getKey(), partition.getValue()));
    }
    return found;
  }
}
