package dev.cellar.sql;

import dev.cellar.model.RequestId;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The {@link RequestPack}s of all datastores. A partition that moves back brings records that may
 * still be here, so two packs can overlap and share records.
 */
public final class RequestPackTable {
  static final String NAME = "cellar_request_packs";

  private static final String KEY = "part, first_position, last_position";
  private static final String SELECT = "SELECT part, records FROM " + NAME + " WHERE ";
  private static final int SWEEP_ROWS = 2000;

  private RequestPackTable() {}

  public static void create(Sql sql) throws SQLException {
    sql.createTable(
        NAME,
        "part BIGINT NOT NULL, first_position BIGINT NOT NULL, last_position BIGINT NOT NULL,"
            + " records BLOB NOT NULL, PRIMARY KEY ("
            + KEY
            + ")",
        null);
  }

  static void insert(Sql sql, List<RequestPack> packs) throws SQLException {
    sql.insert(
        "REPLACE INTO " + NAME + " (" + KEY + ", records)",
        packs.stream().map(RequestPackTable::row).toList());
  }

  /** Empty once the pack has lapsed and been deleted. */
  public static Optional<RequestPack> find(Sql sql, RequestPack.Key key) throws SQLException {
    String where = "part = ? AND first_position = ? AND last_position = ?";
    return sql.query(SELECT + where, values(key), RequestPackTable::read).stream().findAny();
  }

  /** The next packs in the order of their keys. */
  public static List<RequestPack> after(Sql sql, RequestPack.Key key, int limit)
      throws SQLException {
    Clause rest = sql.dialect().compare(List.of(KEY.split(", ", -1)), ">", values(key));
    String text = SELECT + rest.text() + " ORDER BY " + KEY + " LIMIT " + limit;
    return sql.query(text, rest.values(), RequestPackTable::read);
  }

  /** The first packs of a partition that have records after one position and up to another. */
  static List<RequestPack> filed(Sql sql, long partition, long after, long through, int limit)
      throws SQLException {
    String where = "part = ? AND last_position > ? AND first_position <= ?";
    return sql.query(
        SELECT + where + " ORDER BY " + KEY + " LIMIT ?",
        List.of(partition, after, through, limit),
        RequestPackTable::read);
  }

  /** The same as {@link RequestTable#sweep}. */
  static long sweep(Sql sql, long partition, long now) throws SQLException {
    Optional<Long> next =
        sql.number(
            "SELECT part FROM " + NAME + " WHERE part >= ? ORDER BY part LIMIT 1", partition);
    if (next.isEmpty()) {
      return 0;
    }
    long found = next.get();
    long lapsed = now - RequestId.Lifetime.RETRY.micros();
    String from = " FROM " + NAME + " WHERE part = ? AND first_position <= ?";
    String limit = " ORDER BY first_position LIMIT 1 OFFSET " + SWEEP_ROWS;
    Optional<Long> cut = sql.number("SELECT first_position" + from + limit, found, lapsed);
    int deleted =
        sql.update("DELETE" + from + " AND last_position <= ?", found, cut.orElse(lapsed), lapsed);
    return cut.isEmpty() || deleted == 0 ? found + 1 : found;
  }

  private static List<Object> values(RequestPack.Key key) {
    return List.of(key.partition(), key.first(), key.last());
  }

  private static List<@Nullable Object> row(RequestPack pack) {
    RequestPack.Key key = pack.key();
    return Arrays.<@Nullable Object>asList(key.partition(), key.first(), key.last(), pack.encode());
  }

  private static RequestPack read(ResultSet row) throws SQLException {
    return RequestPack.decode(row.getLong(1), Sql.bytes(row, 2));
  }
}
