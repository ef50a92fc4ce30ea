package dev.cellar.sql;

import static java.util.Objects.requireNonNullElse;

import dev.cellar.model.CellKey;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.util.Bytes;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The entries of one index: a narrow row for each, in a single B-tree. The dead ones lie after all
 * the live ones, so that no query for live ones has to pass over them.
 *
 * <p>Invariant: a live row has the highest version that was ever applied to its key, unless a dead
 * row of a higher one has been purged. A dead row has the version of the key's last removal, and
 * stays when the key comes to life again.
 */
public record EntryTable(String name) {
  /** The longest row or column of an entry. Its column is narrower than a cell's. */
  public static final int MAX_PART_BYTES = CellKey.MAX_NAME_BYTES;

  private static final int MAX_BODY_BYTES = 4096;
  private static final List<String> KEY = List.of("token", "row_key", "col");
  private static final List<String> COLUMNS =
      List.of("token", "row_key", "col", "version", "dead", "expires", "body");

  /** Most entries have the defaults of the others, and leaving those out saves a sixth. */
  private static final List<String> BARE_COLUMNS = COLUMNS.subList(0, 4);

  private static final String ONE_KEY = "dead = ? AND token = ? AND row_key = ? AND col = ?";
  private static final int KEYS_AT_ONCE = 64;

  /**
   * Chooses rows to delete among the live or the dead ones of a range.
   *
   * @param expiredBy only those that have expired by then, or any if it is {@link #ANY}
   */
  public record Purge(boolean dead, KeyRange range, long expiredBy) {
    public static final long ANY = Long.MAX_VALUE;

    public boolean takes(IndexEntry entry) {
      return expiredBy == ANY || (entry.expires() != 0 && entry.expires() <= expiredBy);
    }

    /** No reader of a later moment needs what it takes. */
    public long through() {
      return expiredBy == ANY ? 0 : expiredBy - (dead ? IndexEntry.DEAD_MICROS : 0);
    }
  }

  public static EntryTable beside(CellTable table) {
    return new EntryTable("entries" + table.cells().substring("cells".length()));
  }

  /** Whether each part is within the width of its column. */
  public static boolean fits(IndexEntry entry) {
    return entry.key().fitsTable()
        && entry.key().column().length() <= MAX_PART_BYTES
        && (entry.body() == null || entry.body().length() <= MAX_BODY_BYTES);
  }

  public void create(Sql sql) throws SQLException {
    Dialect dialect = sql.dialect();
    String text = dialect.binary(MAX_PART_BYTES);
    sql.execute(
        dialect.createClustered(
            name,
            """
            dead TINYINT NOT NULL DEFAULT 0, token %s NOT NULL, row_key %s NOT NULL, \
            col %s NOT NULL, version BIGINT NOT NULL, expires BIGINT NOT NULL DEFAULT 0, \
            body %s NOT NULL DEFAULT X'', PRIMARY KEY (dead, token, row_key, col)\
            """
                .formatted(
                    dialect.binary(DatastoreSettings.MAX_TOKEN_BYTES),
                    text,
                    text,
                    dialect.binary(MAX_BODY_BYTES))));
  }

  /**
   * Applies entries and removals, given in any order. No dead row has a version above {@code
   * lastRemoval}, so an entry above it needs no look-up.
   */
  public void apply(Sql sql, List<IndexEntry> changes, long lastRemoval) throws SQLException {
    List<IndexEntry> added = new ArrayList<>();
    List<IndexEntry> removed = new ArrayList<>();
    List<CellKey> doubtful = new ArrayList<>();
    for (IndexEntry change : standing(changes)) {
      (change.dead() ? removed : added).add(change);
      if (!change.dead() && change.version() < lastRemoval) {
        doubtful.add(change.key());
      }
    }
    Map<CellKey, IndexEntry> dead = find(sql, true, doubtful);
    if (!dead.isEmpty()) {
      added.removeIf(it -> dead.getOrDefault(it.key(), it).version() > it.version());
    }
    for (List<IndexEntry> group : StatementGroups.exact(removed, KEYS_AT_ONCE)) {
      List<Object> values = new ArrayList<>();
      for (IndexEntry removal : group) {
        addKey(values, false, removal.key());
        values.add(removal.version());
      }
      String where = anyOf(ONE_KEY + " AND version < ?", group.size());
      sql.update("DELETE FROM " + name + " WHERE " + where, values);
    }
    upsert(sql, added);
    upsert(sql, removed);
  }

  /** Stores each as it is, unless its row has a higher version. For copying a whole table. */
  public void upsert(Sql sql, List<IndexEntry> entries) throws SQLException {
    boolean bare = entries.stream().allMatch(Rows::isBare);
    String tail = sql.dialect().unlessOlder(List.of("expires", "body"), "version");
    sql.insert(name, bare ? BARE_COLUMNS : COLUMNS, entries, new Rows(bare), tail);
  }

  private record Rows(boolean bare) implements Sql.RowWriter<IndexEntry> {
    static boolean isBare(IndexEntry entry) {
      return entry.expires() == 0 && Bytes.EMPTY.equals(entry.body());
    }

    @Override
    public int bytes(IndexEntry entry) {
      return entry.weight();
    }

    @Override
    public void bind(PreparedStatement row, int at, IndexEntry entry) throws SQLException {
      row.setBytes(at++, entry.key().token().array());
      row.setBytes(at++, entry.key().row().array());
      row.setBytes(at++, entry.key().column().array());
      row.setLong(at++, entry.version());
      if (!bare) {
        row.setLong(at++, entry.dead() ? 1 : 0);
        row.setLong(at++, entry.expires());
        row.setBytes(at, requireNonNullElse(entry.body(), Bytes.EMPTY).array());
      }
    }
  }

  public void purge(Sql sql, Purge purge) throws SQLException {
    Clause where = within(sql, purge.dead, purge.range);
    if (purge.expiredBy != Purge.ANY) {
      where = where.and(new Clause("expires BETWEEN 1 AND ?", List.of(purge.expiredBy)));
    }
    sql.update("DELETE FROM " + name + " WHERE " + where.text(), where.values());
  }

  /** The first live or dead rows of a range, in key order or the reverse. */
  public List<IndexEntry> read(Sql sql, boolean dead, KeyRange range, boolean descending, int limit)
      throws SQLException {
    return range.isEmpty()
        ? List.of()
        : first(sql, dead, within(sql, dead, range), descending, limit);
  }

  /** The same for the dead rows above a version. */
  public List<IndexEntry> removedAfter(
      Sql sql, long version, KeyRange range, boolean descending, int limit) throws SQLException {
    Clause where = within(sql, true, range).and(new Clause("version > ?", List.of(version)));
    return range.isEmpty() ? List.of() : first(sql, true, where, descending, limit);
  }

  /** The next rows of a range, the live ones before the dead. It is empty only after the last. */
  public List<IndexEntry> stored(Sql sql, KeyRange range, @Nullable IndexEntry after, int limit)
      throws SQLException {
    boolean dead = after != null && after.dead();
    KeyRange rest = after == null ? range : range.past(after.key(), false);
    List<IndexEntry> page = read(sql, dead, rest, false, limit);
    return page.isEmpty() && !dead ? read(sql, true, range, false, limit) : page;
  }

  /** The live or the dead rows with these keys. */
  public Map<CellKey, IndexEntry> find(Sql sql, boolean dead, List<CellKey> keys)
      throws SQLException {
    Map<CellKey, IndexEntry> found = new HashMap<>();
    for (List<CellKey> group : StatementGroups.exact(keys, KEYS_AT_ONCE)) {
      List<Object> values = new ArrayList<>();
      group.forEach(key -> addKey(values, dead, key));
      select(sql, dead, anyOf(ONE_KEY, group.size()), values)
          .forEach(entry -> found.put(entry.key(), entry));
    }
    return found;
  }

  /** The change that stands for each key, in key order, which is the cheapest to insert in. */
  private static List<IndexEntry> standing(List<IndexEntry> changes) {
    List<IndexEntry> sorted = new ArrayList<>(changes);
    sorted.sort(IndexEntry.BY_KEY);
    List<IndexEntry> standing = new ArrayList<>(sorted.size());
    for (IndexEntry change : sorted) {
      boolean again = !standing.isEmpty() && standing.getLast().key().equals(change.key());
      standing.add(again ? IndexEntry.later(standing.removeLast(), change) : change);
    }
    return standing;
  }

  private List<IndexEntry> first(Sql sql, boolean dead, Clause where, boolean descending, int limit)
      throws SQLException {
    List<Object> values = new ArrayList<>(where.values());
    values.add(limit);
    String order = descending ? "token DESC, row_key DESC, col DESC" : "token, row_key, col";
    return select(sql, dead, where.text() + " ORDER BY " + order + " LIMIT ?", values);
  }

  private List<IndexEntry> select(Sql sql, boolean dead, String where, List<Object> values)
      throws SQLException {
    return sql.query(
        "SELECT token, row_key, col, version, expires, body FROM "
            + sql.dialect().usingPrimaryKey(name)
            + " WHERE "
            + where,
        values,
        row -> entry(row, dead));
  }

  private static IndexEntry entry(ResultSet row, boolean dead) throws SQLException {
    CellKey key = new CellKey(Sql.bytes(row, 1), Sql.bytes(row, 2), Sql.bytes(row, 3));
    return IndexEntry.of(key, row.getLong(4), row.getLong(5), dead ? null : Sql.bytes(row, 6));
  }

  /** It compares as few columns as it can, which saves the database most of its planning. */
  private static Clause within(Sql sql, boolean dead, KeyRange range) {
    Clause where = new Clause("dead = ?", List.of(dead ? 1 : 0));
    CellKey to = range.to();
    int first = 0;
    if (to != null && to.token().equals(range.from().token())) {
      where = where.and(new Clause("token = ?", List.of(to.token())));
      first = 1;
    }
    where = where.and(bound(sql, first, ">=", range.from()));
    return to == null ? where : where.and(bound(sql, first, "<", to));
  }

  private static Clause bound(Sql sql, int first, String operator, CellKey key) {
    int end = key.column().length() > 0 ? 3 : key.row().length() > 0 ? 2 : first + 1;
    List<Object> values = List.of(key.token(), key.row(), key.column());
    return sql.dialect().compare(KEY.subList(first, end), operator, values.subList(first, end));
  }

  private static void addKey(List<Object> values, boolean dead, CellKey key) {
    Collections.addAll(values, dead ? 1 : 0, key.token(), key.row(), key.column());
  }

  private static String anyOf(String condition, int count) {
    return String.join(" OR ", Collections.nCopies(count, "(" + condition + ")"));
  }
}
