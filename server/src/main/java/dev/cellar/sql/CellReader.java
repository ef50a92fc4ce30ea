package dev.cellar.sql;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads one datastore's table. Each query walks an index and returns a bounded number of rows with
 * only their small bodies, so none sorts and none costs more on a long history. {@link #load}
 * fetches a large body.
 *
 * <p>Queries by range or position also give what an {@link dev.cellar.model.Erasure} leaves. Those
 * for single cells give only versions.
 */
public record CellReader(Sql sql, CellTable table) {

  private static final String KEY_COLUMNS =
      "token, row_key, col, version, part, position, expires, lifetime_source, size, time, replaces";
  static final String WITH_BODY = KEY_COLUMNS + ", body";
  private static final String NO_BODY = KEY_COLUMNS + ", NULL";
  private static final String FILED =
      " WHERE part = ? AND position > ? AND position <= ? ORDER BY position LIMIT ?";
  private static final String ONE_CELL =
      " WHERE token = ? AND row_key = ? AND col = ? AND version > 0";

  /** How much of a large body one query fetches. */
  private static final long CHUNKS_BYTES = 1536 << 10;

  /** Some of a cell's versions: at most {@code limit}, and none above {@code through}. */
  public record Window(CellKey key, long through, int limit) {}

  /** The latest version of each of the cells that has any. */
  public Map<CellKey, CellVersion> latest(List<CellKey> keys) throws SQLException {
    return new LatestVersions(this).find(keys);
  }

  /** The same without reading any other row. Where cells have one version, that costs more. */
  Map<CellKey, CellVersion> latestOfEach(List<CellKey> keys) throws SQLException {
    String text = byKey(WITH_BODY) + ONE_CELL + " ORDER BY version DESC LIMIT 1";
    Map<CellKey, CellVersion> found = new HashMap<>();
    forEach(text, keys, key -> values(key)).forEach(cell -> found.put(cell.key(), cell));
    return found;
  }

  /** The same as {@link #history}, without the versions that have expired by {@code now}. */
  public List<CellVersion> unexpired(CellKey key, long version, long now, int limit)
      throws SQLException {
    String where = "version <= ? AND (expires = 0 OR expires > ?)";
    return newestWhere(where, values(key, version, now, limit));
  }

  /** A cell's versions up to and including {@code version}, newest first. */
  public List<CellVersion> history(CellKey key, long version, int limit) throws SQLException {
    return newestWhere("version <= ?", values(key, version, limit));
  }

  public Optional<CellVersion> version(CellKey key, long version) throws SQLException {
    return history(key, version, 1).stream().filter(cell -> cell.version() == version).findAny();
  }

  /** A cell's first versions, without bodies, as far as {@code lastVersion}. */
  public List<CellVersion> oldest(CellKey key, long lastVersion, int limit) throws SQLException {
    return oldest(List.of(new Window(key, lastVersion, limit))).getOrDefault(key, List.of());
  }

  /** For each cell, the lowest versions of its window, ascending and without bodies. */
  public Map<CellKey, List<CellVersion>> oldest(List<Window> windows) throws SQLException {
    return inWindows(windows, "", Comparator.comparingLong(CellVersion::version));
  }

  /** For each cell, the highest versions of its window, descending and without bodies. */
  public Map<CellKey, List<CellVersion>> newest(List<Window> windows) throws SQLException {
    return inWindows(windows, " DESC", Comparator.comparingLong(CellVersion::version).reversed());
  }

  /** The stored version that is so many steps below another, or 0 if there is none. */
  public long versionBelow(CellKey key, long version, int steps) throws SQLException {
    return number(
        " AND version < ? ORDER BY version DESC LIMIT 1 OFFSET ?", values(key, version, steps - 1));
  }

  /**
   * The latest version whose time is at or before this one. Times rise with the versions, so a long
   * history is bisected.
   */
  public Optional<CellVersion> asOf(CellKey key, long time) throws SQLException {
    CellVersion found = null;
    // No version below the lower bound is better than the one found, and all above the upper are
    // too late.
    long low = 1;
    long high = Long.MAX_VALUE;
    for (long probe = high; low <= high; probe = low + (high - low) / 2) {
      CellVersion cell = history(key, probe, 1).stream().findAny().orElse(null);
      if (cell != null && cell.time() > time) {
        high = cell.version() - 1;
      } else if (probe == high) {
        return Optional.ofNullable(cell);
      } else {
        found = cell;
        low = probe + 1;
      }
    }
    return Optional.ofNullable(found);
  }

  /** The highest version, from {@code least} up, that has expired by {@code now}; else 0. */
  public long highestExpired(CellKey key, long least, long now) throws SQLException {
    return number(
        " AND version >= ? AND expires BETWEEN 1 AND ? ORDER BY version DESC LIMIT 1",
        values(key, least, now));
  }

  /** The versions of all cells in a range, in order of key and version, or the reverse. */
  public List<CellVersion> versions(KeyRange range, boolean descending, int limit)
      throws SQLException {
    return inKeyOrder(WITH_BODY, range, 0, descending, limit);
  }

  /** Versions without bodies, in order of key and version, going on after a version if given. */
  public List<CellVersion> outline(KeyRange range, @Nullable CellVersion after, int limit)
      throws SQLException {
    KeyRange rest = after == null ? range : range.startingAt(after.key());
    long leastVersion = after == null ? Long.MIN_VALUE : after.version() + 1;
    return inKeyOrder(NO_BODY, rest, leastVersion, false, limit);
  }

  /** What is filed under a partition after one position and up to another, oldest first. */
  public List<CellVersion> filed(long partition, long after, long through, int limit)
      throws SQLException {
    return query(byPosition(WITH_BODY) + FILED, List.of(partition, after, through, limit));
  }

  /** The same as {@link #filed}, without bodies. */
  public List<CellVersion> filedOutline(long partition, long after, long through, int limit)
      throws SQLException {
    return query(byPosition(NO_BODY) + FILED, List.of(partition, after, through, limit));
  }

  /** What is filed under a partition at any of these positions. */
  public List<CellVersion> at(long partition, List<Long> positions) throws SQLException {
    List<CellVersion> found = new ArrayList<>();
    for (Clause where : Clause.atPositions(partition, positions)) {
      found.addAll(query(byPosition(WITH_BODY) + " WHERE " + where.text(), where.values()));
    }
    return found;
  }

  /** The whole table in its stored order, going on after a slot. */
  public List<CellVersion> stored(long partition, long position, int limit) throws SQLException {
    Clause after =
        sql.dialect().compare(List.of("part", "position"), ">", List.of(partition, position));
    String where = " WHERE " + after.text() + " ORDER BY part, position LIMIT " + limit;
    return query(byPosition(WITH_BODY) + where, after.values());
  }

  /** The cell with its body. It fails, to be tried again, if the version has just been removed. */
  public CellVersion load(CellVersion cell) throws SQLException {
    if (cell.loaded()) {
      return cell;
    }
    LargeReads.awaitTurn(cell);
    String slot = " WHERE part = ? AND position = ?";
    if (cell.size() <= CellTable.INLINE_BYTES) {
      String text = "SELECT body FROM " + table.cells() + slot;
      return sql.query(text, row -> Sql.bytes(row, 1), cell.partition(), cell.position()).stream()
          .filter(body -> body.length() == cell.size())
          .map(cell::withBody)
          .findAny()
          .orElseThrow(() -> gone(cell));
    }
    String text =
        "SELECT bytes FROM "
            + table.chunks()
            + slot
            + " AND number BETWEEN ? AND ? ORDER BY number";
    ByteBuffer body = ByteBuffer.allocate(cell.size());
    for (int first = 0, count = 1; body.hasRemaining(); ) {
      List<Bytes> chunks =
          sql.query(
              text,
              row -> Sql.bytes(row, 1),
              cell.partition(),
              cell.position(),
              first,
              first + count - 1);
      long bytes = chunks.stream().mapToLong(Bytes::length).sum();
      if (bytes == 0
          || bytes > body.remaining()
          || (chunks.size() < count && bytes < body.remaining())) {
        throw gone(cell);
      }
      chunks.forEach(chunk -> body.put(chunk.array()));
      first += count;
      count = (int) Math.max(1, CHUNKS_BYTES * count / bytes);
    }
    return cell.withBody(Bytes.wrap(body.array()));
  }

  private static SQLException gone(CellVersion cell) {
    return new SQLException("the body at position " + cell.position() + " is gone or damaged");
  }

  /** Loads the first cells that fit in so many bytes, and always at least one. */
  public List<CellVersion> loadUpTo(List<CellVersion> cells, long maxBytes) throws SQLException {
    List<CellVersion> loaded = new ArrayList<>();
    long bytes = 0;
    for (CellVersion cell : cells) {
      bytes += cell.weight();
      if (bytes > maxBytes && !loaded.isEmpty()) {
        break;
      }
      loaded.add(load(cell));
    }
    return loaded;
  }

  private Map<CellKey, List<CellVersion>> inWindows(
      List<Window> windows, String direction, Comparator<CellVersion> order) throws SQLException {
    String rest = " AND version <= ? ORDER BY version" + direction + " LIMIT ?";
    String text = byKey(NO_BODY) + ONE_CELL + rest;
    return forEach(text, windows, it -> values(it.key, it.through, it.limit)).stream()
        .sorted(order)
        .collect(Collectors.groupingBy(CellVersion::key));
  }

  /** Runs a query once for each item, many to a statement. */
  private <T> List<CellVersion> forEach(
      String text, List<T> items, Function<T, List<Object>> valuesOf) throws SQLException {
    List<CellVersion> found = new ArrayList<>();
    for (List<T> group : StatementGroups.exact(items, 32)) {
      List<Object> values = new ArrayList<>();
      StringJoiner union = new StringJoiner(" UNION ALL ");
      for (T item : group) {
        union.add(group.size() == 1 ? text : sql.dialect().unionMember(text));
        values.addAll(valuesOf.apply(item));
      }
      found.addAll(query(union.toString(), values));
    }
    return found;
  }

  private List<CellVersion> inKeyOrder(
      String columns, KeyRange range, long leastVersion, boolean descending, int limit)
      throws SQLException {
    if (range.isEmpty()) {
      return List.of();
    }
    Clause query = keyOrder(columns, range, leastVersion, descending, limit);
    return query(query.text(), query.values());
  }

  /** The query for the first rows of a range, which must not be empty. */
  Clause keyOrder(
      String columns, KeyRange range, long leastVersion, boolean descending, int limit) {
    Dialect dialect = sql.dialect();
    List<String> columnOrder = List.of("token", "row_key", "col", "version");
    Clause where = dialect.compare(columnOrder, ">=", values(range.from(), leastVersion));
    if (range.to() != null) {
      where = where.and(dialect.compare(columnOrder.subList(0, 3), "<", values(range.to())));
    }
    List<Object> values = new ArrayList<>(where.values());
    values.add(limit);
    String order =
        descending
            ? "token DESC, row_key DESC, col DESC, version DESC"
            : "token, row_key, col, version";
    return new Clause(
        byKey(columns) + " WHERE " + where.text() + " ORDER BY " + order + " LIMIT ?", values);
  }

  /** One cell's versions that meet a condition, newest first. The last value is the limit. */
  private List<CellVersion> newestWhere(String condition, List<Object> values) throws SQLException {
    String rest = " AND " + condition + " ORDER BY version DESC LIMIT ?";
    return query(byKey(WITH_BODY) + ONE_CELL + rest, values);
  }

  /** The number of one version of a cell, or 0 if the query finds none. */
  private long number(String rest, List<Object> values) throws SQLException {
    return sql.number(byKey("version") + ONE_CELL + rest, values.toArray()).orElse(0L);
  }

  List<CellVersion> query(String text, List<Object> values) throws SQLException {
    return sql.query(text, values, CellReader::cell);
  }

  String byKey(String columns) {
    return "SELECT " + columns + " FROM " + sql.dialect().usingIndex(table.cells());
  }

  String byPosition(String columns) {
    return "SELECT " + columns + " FROM " + sql.dialect().usingPrimaryKey(table.cells());
  }

  /** A key's three values, and then more. */
  private static List<Object> values(CellKey key, Object... more) {
    List<Object> values = new ArrayList<>(List.of(key.token(), key.row(), key.column()));
    values.addAll(List.of(more));
    return values;
  }

  /** It reads the columns in their order, since the driver starts over for an earlier one. */
  private static CellVersion cell(ResultSet row) throws SQLException {
    CellKey key = new CellKey(Sql.bytes(row, 1), Sql.bytes(row, 2), Sql.bytes(row, 3));
    long version = row.getLong(4);
    long partition = row.getLong(5);
    long position = row.getLong(6);
    long expires = row.getLong(7);
    Lifetime.Source source = Lifetime.Source.ofCode(row.getInt(8));
    int size = row.getInt(9);
    long time = row.getLong(10);
    long replaces = row.getLong(11);
    if (row.wasNull()) {
      replaces = CellVersion.UNRECORDED;
    }
    byte[] body = row.getBytes(12);
    return new CellVersion(
        key,
        version,
        partition,
        position,
        time == 0 ? position : time,
        replaces,
        expires,
        source,
        size,
        body == null ? null : Bytes.wrap(body));
  }
}
