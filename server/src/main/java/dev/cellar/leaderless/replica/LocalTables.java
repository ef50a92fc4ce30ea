package dev.cellar.leaderless.replica;

import static dev.cellar.leaderless.ReplicatedVersion.fingerprintOf;

import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ReplicatedVersion.Receipt;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.RequestId;
import dev.cellar.rpc.WireCodec;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Dialect;
import dev.cellar.sql.Sql;
import dev.cellar.sql.StatementGroups;
import dev.cellar.util.Bytes;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The SQL of one leaderless datastore. The names keep its tables out of shards' copies and wipes.
 */
public record LocalTables(CellTable table, String copies, String receipts) {
  private static final Pattern NAME =
      Pattern.compile("ring_(?:cells|chunks|copies|receipts)_(\\d{1,18})");
  private static final String RECEIPT = "digest, request, version, position, expires, held_until";
  private static final int FINGERPRINTS_A_QUERY = 4096;

  /** See {@link Format1Hiding}. */
  private static final String HIDES = "lifetime_source = 0 AND expires BETWEEN 1 AND ?";

  /** The row of {@code copies} that counts commits. */
  private static final int COUNTER = -1;

  /** How many versions there are, and the highest of them or 0. */
  record Tally(long versions, long highest) {}

  public static LocalTables of(long id) {
    return new LocalTables(
        new CellTable(id, "ring_cells_" + id, "ring_chunks_" + id),
        "ring_copies_" + id,
        "ring_receipts_" + id);
  }

  static Optional<Long> datastoreOf(String table) {
    Matcher name = NAME.matcher(table);
    return name.matches() ? Optional.of(Long.valueOf(name.group(1))) : Optional.empty();
  }

  /** Creates those that are missing. */
  void create(Sql sql) throws SQLException {
    if (sql.tables().containsAll(List.of(table.cells(), table.chunks(), copies, receipts))) {
      return;
    }
    // The counter goes first, so that a crash from here on still shows that something was missing.
    sql.execute("DROP TABLE IF EXISTS " + copies);
    table.create(sql);
    sql.createTable(
        receipts,
        """
        held_until BIGINT NOT NULL, position BIGINT NOT NULL, digest %s NOT NULL, request BIGINT NOT NULL, \
        version BIGINT NOT NULL, expires BIGINT NOT NULL, PRIMARY KEY (held_until, position)\
        """
            .formatted(sql.dialect().binary(16)),
        new Dialect.Index(false, "digest"));
    sql.createTable(
        copies,
        "part INT NOT NULL, commits BIGINT NOT NULL, state BLOB NOT NULL, PRIMARY KEY (part)",
        null);
  }

  public CellReader reader(Sql sql) {
    return new CellReader(sql, table);
  }

  /** How many transactions the tables reflect; 0 if they are new. */
  public long commits(Sql sql) throws SQLException {
    return firstOrZero(sql, "SELECT commits FROM " + copies + " WHERE part = ?", List.of(COUNTER));
  }

  List<CopyState> readCopies(Sql sql) throws SQLException {
    return sql.query(
        "SELECT state FROM " + copies + " WHERE part >= 0 ORDER BY part",
        row -> WireCodec.decode(Sql.bytes(row, 1), CopyState.class));
  }

  void writeCopies(Sql sql, Map<Integer, CopyState> changed, long commits) throws SQLException {
    List<List<@Nullable Object>> rows = new ArrayList<>();
    rows.add(Arrays.<@Nullable Object>asList(COUNTER, commits, Bytes.ofLong(0)));
    changed.forEach((partition, copy) ->
        rows.add(Arrays.<@Nullable Object>asList(partition, commits, WireCodec.encode(copy))));
    sql.insert("REPLACE INTO " + copies + " (part, commits, state)", rows);
  }

  public void forEachFingerprint(Sql sql, int partition, MerkleBranch branch, LongConsumer action)
      throws SQLException {
    for (long after = branch.first() - 1; ; ) {
      List<Long> page =
          sql.query(
              "SELECT position FROM "
                  + sql.dialect().usingPrimaryKey(table.cells())
                  + " WHERE part = ? AND position > ? AND position <= ? ORDER BY position LIMIT ?",
              row -> row.getLong(1),
              partition,
              after,
              branch.last(),
              FINGERPRINTS_A_QUERY);
      page.forEach(action::accept);
      if (page.size() < FINGERPRINTS_A_QUERY) {
        return;
      }
      after = page.getLast();
    }
  }

  /** The same as {@link PurgeFloor#cutoff}, for a history that is not all in memory. */
  long cutoff(Sql sql, CellKey key, PurgeFloor floor) throws SQLException {
    long through = floor.version();
    long surplus = floor.keep() == 0 ? 0 : highest(sql, key, through, "", floor.keep());
    String dead = " AND (size = 0 AND expires = 0 OR " + HIDES + ")";
    return Math.max(surplus, highest(sql, key, through, dead, floor.hiding().limit(through), 0));
  }

  /** The highest version from {@code least} up that hides older ones, given a limit; else 0. */
  long highestHiding(Sql sql, CellKey key, long least, long limit) throws SQLException {
    return highest(sql, key, Long.MAX_VALUE, " AND version >= ? AND " + HIDES, least, limit, 0);
  }

  /** The versions of a key's row that are above a stamp. */
  Tally tally(Sql sql, CellKey key, long above) throws SQLException {
    return sql.query(
            "SELECT COUNT(*), MAX(version) FROM "
                + sql.dialect().usingIndex(table.cells())
                + " WHERE token = ? AND row_key = ? AND version > ?",
            row -> new Tally(row.getLong(1), row.getLong(2)),
            key.token(),
            key.row(),
            above)
        .getFirst();
  }

  List<Receipt> receiptsOf(Sql sql, List<Bytes> digests) throws SQLException {
    List<Receipt> found = new ArrayList<>();
    for (List<Bytes> group : StatementGroups.exact(digests, 256)) {
      String where = "digest IN " + Sql.placeholders(group.size());
      found.addAll(
          selectReceipts(sql, sql.dialect().usingIndex(receipts), where, List.copyOf(group)));
    }
    return found;
  }

  /** Joins cells with the request ids that wrote them. */
  List<ReplicatedVersion> withReceipts(Sql sql, List<CellVersion> cells) throws SQLException {
    Map<Long, Receipt> byFingerprint = new HashMap<>();
    for (List<CellVersion> group : StatementGroups.exact(cells, 32)) {
      List<Object> values = new ArrayList<>();
      for (CellVersion cell : group) {
        for (RequestId.Lifetime lifetime : RequestId.Lifetime.values()) {
          values.addAll(List.of(cell.version() + lifetime.micros(), fingerprintOf(cell)));
        }
      }
      String where =
          String.join(
              " OR ", Collections.nCopies(values.size() / 2, "(held_until = ? AND position = ?)"));
      selectReceipts(sql, sql.dialect().usingPrimaryKey(receipts), where, values)
          .forEach(receipt -> byFingerprint.put(receipt.fingerprint(), receipt));
    }
    return cells.stream()
        .map(cell -> new ReplicatedVersion(cell, byFingerprint.get(fingerprintOf(cell))))
        .toList();
  }

  void insertReceipts(Sql sql, List<Receipt> added) throws SQLException {
    sql.insert(
        "REPLACE INTO " + receipts + " (" + RECEIPT + ")",
        added.stream()
            .map(it ->
                Arrays.<@Nullable Object>asList(
                    it.digest(),
                    it.request(),
                    it.version(),
                    it.fingerprint(),
                    it.expires(),
                    it.until()))
            .toList());
  }

  /** When some of the receipts that have lapsed were held until, earliest first. */
  public List<Long> lapsed(Sql sql, long now, int limit) throws SQLException {
    return sql.query(
        "SELECT held_until FROM " + receipts + " WHERE held_until <= ? ORDER BY held_until LIMIT ?",
        row -> row.getLong(1),
        now,
        limit);
  }

  public void deleteReceipts(Sql sql, long through) throws SQLException {
    sql.update("DELETE FROM " + receipts + " WHERE held_until <= ?", through);
  }

  private long highest(Sql sql, CellKey key, long through, String condition, Object... rest)
      throws SQLException {
    List<Object> values = new ArrayList<>(List.of(key.token(), key.row(), key.column(), through));
    values.addAll(List.of(rest));
    return firstOrZero(
        sql,
        "SELECT version FROM "
            + sql.dialect().usingIndex(table.cells())
            + " WHERE token = ? AND row_key = ? AND col = ? AND version <= ?"
            + condition
            + " ORDER BY version DESC LIMIT 1 OFFSET ?",
        values);
  }

  private static long firstOrZero(Sql sql, String query, List<Object> values) throws SQLException {
    return sql.query(query, values, row -> row.getLong(1)).stream().findAny().orElse(0L);
  }

  private static List<Receipt> selectReceipts(
      Sql sql, String from, String where, List<Object> values) throws SQLException {
    return sql.query(
        "SELECT " + RECEIPT + " FROM " + from + " WHERE " + where, values, LocalTables::receipt);
  }

  private static Receipt receipt(ResultSet row) throws SQLException {
    return new Receipt(
        Sql.bytes(row, 1),
        row.getLong(2),
        row.getLong(3),
        row.getLong(4),
        row.getLong(5),
        row.getLong(6));
  }
}
