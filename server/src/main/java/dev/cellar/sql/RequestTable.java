package dev.cellar.sql;

import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.util.Bytes;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The idempotency records of all datastores: the results of writes that had request ids. */
public final class RequestTable {
  static final String NAME = "cellar_requests";

  private static final String COLUMNS =
      "digest, lifetime, token, part, position, version, fingerprint";
  private static final String SELECT = "SELECT " + COLUMNS + " FROM ";
  private static final int SWEEP_ROWS = 50_000;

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
  }

  public static void clear(Sql sql) throws SQLException {
    sql.execute("DROP TABLE IF EXISTS " + NAME);
    create(sql);
  }

  /** A partition that moves back brings records that may still be here, so they are replaced. */
  public static void insert(Sql sql, List<RequestRecord> records) throws SQLException {
    sql.insert(
        "REPLACE INTO " + NAME + " (" + COLUMNS + ")",
        records.stream()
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
  }

  /** The latest record for each of the digests that has any. */
  public static Map<Bytes, RequestRecord> find(Sql sql, List<Bytes> digests) throws SQLException {
    Map<Bytes, RequestRecord> found = new HashMap<>();
    for (List<Bytes> group : StatementGroups.padded(digests, 128)) {
      String where = " WHERE digest IN " + Sql.placeholders(group.size());
      String text = SELECT + sql.dialect().usingIndex(NAME) + where;
      for (RequestRecord record : sql.query(text, List.<Object>copyOf(group), RequestTable::read)) {
        found.merge(record.digest(), record, (a, b) -> a.position() > b.position() ? a : b);
      }
    }
    return found;
  }

  /** The records filed under a partition after one position and up to another, oldest first. */
  public static List<RequestRecord> filed(
      Sql sql, RequestId.Lifetime lifetime, long partition, long after, long through, int limit)
      throws SQLException {
    String where = " WHERE lifetime = ? AND part = ? AND position > ? AND position <= ?";
    return sql.query(
        SELECT + sql.dialect().usingPrimaryKey(NAME) + where + " ORDER BY position LIMIT ?",
        List.of(lifetime.seconds(), partition, after, through, limit),
        RequestTable::read);
  }

  /** The whole table in its stored order, going on after a record if given. */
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
