package dev.cellar.sql;

import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.Optional;

/** The one row that holds the stamp and the index of the last log entry that the tables reflect. */
final class OwnerStampTable {
  static final String NAME = "cellar_node";

  /** The stamp and the applied index. */
  record Row(OwnerStamp stamp, long applied) {}

  private OwnerStampTable() {}

  /** Empty for a database that Cellar has not used. */
  static Optional<Row> find(Sql sql) throws SQLException {
    return sql.tables().contains(NAME) ? read(sql) : Optional.empty();
  }

  static Optional<Row> read(Sql sql) throws SQLException {
    return sql
        .query(
            "SELECT format, cluster, node, address, applied FROM " + NAME,
            row ->
                new Row(
                    new OwnerStamp(
                        row.getInt(1),
                        Sql.bytes(row, 2).text(),
                        Sql.bytes(row, 3).text(),
                        Sql.bytes(row, 4).text()),
                    row.getLong(5)))
        .stream()
        .findFirst();
  }

  static void write(Sql sql, OwnerStamp stamp, long applied) throws SQLException {
    String text = sql.dialect().binary(300) + " NOT NULL";
    sql.createTable(
        NAME,
        "id INT NOT NULL, format INT NOT NULL, cluster %1$s, node %1$s, address %1$s, applied BIGINT NOT NULL, PRIMARY KEY (id)"
            .formatted(text),
        null);
    sql.update(
        "REPLACE INTO " + NAME + " VALUES (1, ?, ?, ?, ?, ?)",
        stamp.format(),
        Bytes.utf8(stamp.cluster()),
        Bytes.utf8(stamp.node()),
        Bytes.utf8(stamp.address()),
        applied);
  }

  /** Returns false, changing nothing, unless the database is at {@code from} and is this node's. */
  static boolean advance(Sql sql, OwnerStamp stamp, long from, long to) throws SQLException {
    return sql.update(
            "UPDATE "
                + NAME
                + " SET applied = ? WHERE id = 1 AND applied = ? AND cluster = ? AND node = ?",
            to,
            from,
            Bytes.utf8(stamp.cluster()),
            Bytes.utf8(stamp.node()))
        == 1;
  }
}
