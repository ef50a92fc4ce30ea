package dev.cellar.migration;

import dev.cellar.format1.Format1;
import dev.cellar.model.CellKey;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.sql.RequestPackTable;
import dev.cellar.sql.RequestTable;
import dev.cellar.sql.Sql;
import dev.cellar.util.Bytes;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The migration of a database. Each statement commits by itself, and can be repeated. */
record TableMigration(Database database) {
  /** This table exists while the migration is under way. */
  private static final String UNFINISHED = "cellar_upgrading";

  /** A row of state holds up to 1 MiB. */
  private static final int STATE_ROWS = 16;

  /** The owner of a database that is in format 1, or partly so. */
  Optional<OwnerStamp> ownerIfNeeded() {
    return database.unverified(sql -> {
      List<String> tables = sql.tables();
      if (!tables.contains("cellar_node")) {
        return Optional.<OwnerStamp>empty();
      }
      return sql
          .query(
              "SELECT cluster, node, address FROM cellar_node WHERE format IN (?, ?)",
              row ->
                  OwnerStamp.of(
                      Sql.bytes(row, 1).text(), Sql.bytes(row, 2).text(), Sql.bytes(row, 3).text()),
              Format1.VERSION,
              tables.contains(UNFINISHED) ? OwnerStamp.FORMAT : Format1.VERSION)
          .stream()
          .findAny();
    });
  }

  /** From the step that stamps it on, the old build refuses the database. */
  List<MigrationStep> steps() {
    List<String> tables = database.unverified(Sql::tables).stream().sorted().toList();
    List<MigrationStep> steps = new ArrayList<>();
    if (database.engine().equals("sqlite") && !tables.contains(UNFINISHED)) {
      // It comes first because it alone needs much room, and failing leaves format 1 whole.
      steps.add(step("cellar.db, which is rewritten whole", TableMigration::dropDeletedBytes));
    }
    steps.add(
        step(
            "the database",
            sql -> sql.createTable(UNFINISHED, "id INT NOT NULL, PRIMARY KEY (id)", null)));
    steps.add(
        step(
            "the table cellar_node",
            sql -> sql.update("UPDATE cellar_node SET format = ?", OwnerStamp.FORMAT)));
    for (String table : tables) {
      if (table.matches("cells_\\d+_\\w*|ring_cells_\\d+")) {
        steps.add(step("the table " + table, sql -> convertCells(sql, table)));
      } else if (table.matches("ring_copies_\\d+")) {
        steps.add(step("the table " + table, sql -> convertRingCopies(sql, table)));
      } else if (table.equals("cellar_requests")) {
        steps.add(step("the table " + table, TableMigration::packRequests));
      } else if (table.equals("cellar_state")) {
        steps.add(step("the table " + table, TableMigration::convertState));
      }
    }
    if (tables.contains("cellar_state")) {
      steps.add(step("the entries of indexes", IndexMigration::convert));
    }
    steps.add(step("the database", sql -> sql.execute("DROP TABLE " + UNFINISHED)));
    return steps;
  }

  private MigrationStep step(String subject, Database.Change change) {
    return new MigrationStep(
        subject,
        () ->
            database.unverified(sql -> {
              change.run(sql);
              return true;
            }));
  }

  /** Format 1 left the bytes of erased rows in SQLite's pages and in its write-ahead log. */
  private static void dropDeletedBytes(Sql sql) throws SQLException {
    sql.execute("PRAGMA temp_store = FILE");
    sql.execute("VACUUM");
    sql.execute("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  /** No engine rewrites the rows for this. The new columns mark a version as one of format 1. */
  private void convertCells(Sql sql, String table) throws SQLException {
    for (String column :
        List.of("lifetime_source TINYINT NOT NULL DEFAULT 0", "time BIGINT", "replaces BIGINT")) {
      if (!hasColumn(sql, table, column.substring(0, column.indexOf(' ')))) {
        sql.execute("ALTER TABLE " + table + " ADD COLUMN " + column);
      }
    }
    if (!database.engine().equals("sqlite")) {
      String type = sql.dialect().binary(CellKey.MAX_COLUMN_BYTES);
      sql.execute("ALTER TABLE " + table + " MODIFY col " + type + " NOT NULL");
      // Rows that are there already keep the null that they were given above.
      sql.execute(
          "ALTER TABLE "
              + table
              + " ALTER version SET DEFAULT 1, ALTER expires SET DEFAULT 0, ALTER replaces SET DEFAULT 0");
    }
  }

  private static boolean hasColumn(Sql sql, String table, String column) throws SQLException {
    // The join yields one row, and so its columns, even of an empty table.
    return sql.query(
            "SELECT t.* FROM cellar_node LEFT JOIN (SELECT * FROM "
                + table
                + " LIMIT 0) t ON 1 = 1",
            row -> {
              ResultSetMetaData columns = row.getMetaData();
              for (int i = 1; i <= columns.getColumnCount(); i++) {
                if (columns.getColumnLabel(i).equals(column)) {
                  return true;
                }
              }
              return false;
            })
        .getFirst();
  }

  private static void packRequests(Sql sql) throws SQLException {
    RequestPackTable.create(sql);
    for (boolean more = true; more; ) {
      more = RequestTable.packSomeRows(sql);
    }
  }

  private static void convertState(Sql sql) throws SQLException {
    for (Bytes after = Bytes.EMPTY; ; ) {
      List<Map.Entry<Bytes, Bytes>> page =
          sql.query(
              "SELECT name, value FROM cellar_state WHERE name > ? ORDER BY name LIMIT ?",
              row -> Map.entry(Sql.bytes(row, 1), Sql.bytes(row, 2)),
              after,
              STATE_ROWS);
      if (page.isEmpty()) {
        return;
      }
      sql.insert(
          "REPLACE INTO cellar_state (name, value)",
          page.stream()
              .map(row ->
                  Arrays.<@Nullable Object>asList(
                      row.getKey(), Format1.stateRow(row.getKey().text(), row.getValue())))
              .toList());
      after = page.getLast().getKey();
    }
  }

  /** It has a small row for each of up to 1,024 partitions, and a counter under -1. */
  private static void convertRingCopies(Sql sql, String table) throws SQLException {
    sql.insert(
        "REPLACE INTO " + table + " (part, commits, state)",
        sql.query(
            "SELECT part, commits, state FROM " + table + " WHERE part >= 0",
            row ->
                Arrays.<@Nullable Object>asList(
                    row.getLong(1), row.getLong(2), Format1.sameShape(Sql.bytes(row, 3)))));
  }
}
