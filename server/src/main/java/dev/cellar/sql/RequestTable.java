package dev.cellar.sql;

import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.util.Bytes;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The idempotency records of all datastores: the results of writes that had request ids. A record
 * of a day has a row here. Those of five minutes are passed on to {@link RequestPackTable}.
 */
public final class RequestTable {
  static final String NAME = "cellar_requests";

  private static final String COLUMNS =
      "digest, lifetime, token, part, position, version, fingerprint";
  private static final String SELECT = "SELECT " + COLUMNS + " FROM ";
  private static final int SWEEP_ROWS = 50_000;
  private static final int FILED_ROWS = 2000;
  private static final int FILED_PACKS = 64;

  /** Records, and the position up to which there are no others. */
  public record Filed(List<RequestRecord> records, long through) {}

  private RequestTable() {}

  static void create(Sql sql) throws SQLException {
    sql.createTable(
        NAME,
        """
        lifetime INT NOT NULL, part BIGINT NOT NULL, position BIGINT NOT NULL, digest %s NOT NULL, \
        token %s NOT NULL, version BIGINT NOT NULL, fingerprint BIGINT NOT NULL, \
        PRIMARY KEY (lifetime, part, position)\
        """
            .formatted(
                sql.dialect().binary(16), sql.dialect().binary(DatastoreSettings.MAX_TOKEN_BYTES)),
        new Dialect.Index(false, "digest"));
    RequestPackTable.create(sql);
  }

  public static void clear(Sql sql) throws SQLException {
    sql.execute("DROP TABLE IF EXISTS " + NAME);
    sql.execute("DROP TABLE IF EXISTS " + RequestPackTable.NAME);
    create(sql);
  }

  /** A partition that moves back brings records that may still be here, so they are replaced. */
  public static List<RequestPack> insert(Sql sql, RequestRows records) throws SQLException {
    List<RequestPack> packs = records.packs();
    RequestPackTable.insert(sql, packs);
    sql.insert(
        "REPLACE INTO " + NAME + " (" + COLUMNS + ")",
        records.unpacked().stream()
            .map(it ->
                Arrays.<@Nullable Object>asList(
                    it.digest(),
                    it.lifetime().seconds(),
                    it.token(),
                    it.partition(),
                    it.position(),
                    it.version(),
                    it.fingerprint()))
            .toList());
    return packs;
  }

  /** The records with rows of their own under these digests. */
  public static List<RequestRecord> find(Sql sql, List<Bytes> digests) throws SQLException {
    List<RequestRecord> found = new ArrayList<>();
    for (List<Bytes> group : StatementGroups.padded(digests, 128)) {
      String where = " WHERE digest IN " + Sql.placeholders(group.size());
      String text = SELECT + sql.dialect().usingIndex(NAME) + where;
      found.addAll(sql.query(text, List.<Object>copyOf(group), RequestTable::read));
    }
    return found;
  }

  /** The first of the records that are filed under a partition between two positions. */
  public static Filed filed(Sql sql, long partition, long after, long through) throws SQLException {
    String where = " WHERE lifetime = ? AND part = ? AND position > ? AND position <= ?";
    List<RequestRecord> records =
        new ArrayList<>(
            sql.query(
                SELECT + sql.dialect().usingPrimaryKey(NAME) + where + " ORDER BY position LIMIT ?",
                List.of(RequestId.Lifetime.DAY.seconds(), partition, after, through, FILED_ROWS),
                RequestTable::read));
    long inRows = records.size() == FILED_ROWS ? records.getLast().position() : through;
    List<RequestPack> packs = RequestPackTable.filed(sql, partition, after, inRows, FILED_PACKS);
    long reached = packs.size() == FILED_PACKS ? packs.getLast().key().first() - 1 : inRows;
    packs.forEach(pack -> records.addAll(pack.records()));
    records.removeIf(record -> record.position() <= after || record.position() > reached);
    return new Filed(records, reached);
  }

  /** Moves some records of five minutes from rows, as format 1 had them, into packs. */
  public static boolean packSomeRows(Sql sql) throws SQLException {
    List<RequestRecord> first = stored(sql, null, FILED_ROWS);
    List<RequestRecord> rows =
        first.stream()
            .filter(it ->
                it.lifetime() == RequestId.Lifetime.RETRY
                    && it.partition() == first.getFirst().partition())
            .toList();
    if (rows.isEmpty()) {
      return false;
    }
    insert(sql, RequestRows.of(rows));
    sql.update(
        "DELETE FROM " + NAME + " WHERE lifetime = ? AND part = ? AND position <= ?",
        RequestId.Lifetime.RETRY.seconds(),
        rows.getLast().partition(),
        rows.getLast().position());
    return true;
  }

  /** The records with rows of their own, in stored order, going on after one if given. */
  public static List<RequestRecord> stored(Sql sql, @Nullable RequestRecord after, int limit)
      throws SQLException {
    List<Object> start =
        after == null
            ? List.of(0, 0, 0)
            : List.of(after.lifetime().seconds(), after.partition(), after.position());
    Clause rest = sql.dialect().compare(List.of("lifetime", "part", "position"), ">", start);
    String where = " WHERE " + rest.text() + " ORDER BY lifetime, part, position LIMIT " + limit;
    return sql.query(
        SELECT + sql.dialect().usingPrimaryKey(NAME) + where, rest.values(), RequestTable::read);
  }

  /**
   * Deletes some lapsed records of the first partition from {@code partition} on. They count as
   * absent already, so each replica does this by itself. Returns where to go on next time.
   */
  public static long sweep(Sql sql, RequestId.Lifetime lifetime, long partition, long now)
      throws SQLException {
    if (lifetime == RequestId.Lifetime.RETRY) {
      return RequestPackTable.sweep(sql, partition, now);
    }
    String from = " FROM " + sql.dialect().usingPrimaryKey(NAME) + " WHERE lifetime = ?";
    int seconds = lifetime.seconds();
    Optional<Long> next =
        sql.number(
            "SELECT part" + from + " AND part >= ? ORDER BY part LIMIT 1", seconds, partition);
    if (next.isEmpty()) {
      return 0;
    }
    long found = next.get();
    long lapsed = now - lifetime.micros();
    String range = " AND part = ? AND position <= ?";
    String limit = " ORDER BY position LIMIT 1 OFFSET " + SWEEP_ROWS;
    Optional<Long> cut =
        sql.number("SELECT position" + from + range + limit, seconds, found, lapsed);
    String delete = "DELETE FROM " + NAME + " WHERE lifetime = ?" + range;
    sql.update(delete, seconds, found, cut.orElse(lapsed));
    return cut.isEmpty() ? found + 1 : found;
  }

  private static RequestRecord read(ResultSet row) throws SQLException {
    return new RequestRecord(
        Sql.bytes(row, 1),
        RequestId.Lifetime.ofSeconds(row.getInt(2)),
        Sql.bytes(row, 3),
        row.getLong(4),
        row.getLong(5),
        row.getLong(6),
        row.getLong(7));
  }
}
