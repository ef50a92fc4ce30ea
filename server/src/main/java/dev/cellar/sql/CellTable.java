package dev.cellar.sql;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.util.Bytes;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The two tables of one datastore: its cells, and the chunks of its large bodies. */
public record CellTable(long datastore, String cells, String chunks) {
  /**
   * A longer body goes to the chunks, since both engines would read it for any query on its row.
   */
  static final int INLINE_BYTES = 8192;

  /** Fills seven of InnoDB's pages, and fits the driver's small buffer. Format 1's have 1 MiB. */
  private static final int CHUNK_BYTES = 113_000;

  private static final List<String> COLUMNS =
      List.of(
          "part",
          "position",
          "token",
          "row_key",
          "col",
          "size",
          "body",
          "version",
          "expires",
          "lifetime_source",
          "time",
          "replaces");

  /** In a load the others have their defaults, and leaving them out saves the database a tenth. */
  private static final List<String> FRESH_COLUMNS = COLUMNS.subList(0, 7);

  private static final Pattern NAME =
      Pattern.compile("(?:cells|entries)_(\\d{1,18})_\\w*|chunks_(\\d{1,18})");

  /** The id makes the name unique; the datastore's name is there for people. */
  public static CellTable of(long datastore, String name) {
    String slug = name.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "_");
    return new CellTable(
        datastore,
        "cells_" + datastore + "_" + slug.substring(0, Math.min(slug.length(), 36)),
        "chunks_" + datastore);
  }

  /** Drops the tables of every datastore whose id is chosen. */
  public static void dropAll(Database database, Predicate<Long> chosen) {
    for (String table : database.read(Sql::tables)) {
      if (datastoreOf(table).filter(chosen).isPresent()) {
        database.write(sql -> sql.execute("DROP TABLE IF EXISTS " + table));
      }
    }
  }

  static Optional<Long> datastoreOf(String table) {
    Matcher name = NAME.matcher(table);
    return name.matches()
        ? Optional.of(Long.valueOf(name.group(name.group(1) == null ? 2 : 1)))
        : Optional.empty();
  }

  /** A null {@code time} stands for the position, and a null {@code replaces} for no record. */
  public void create(Sql sql) throws SQLException {
    Dialect dialect = sql.dialect();
    sql.createTable(
        cells,
        """
        part BIGINT NOT NULL, position BIGINT NOT NULL, token %s NOT NULL, row_key %s NOT NULL, \
        col %s NOT NULL, version BIGINT NOT NULL DEFAULT 1, expires BIGINT NOT NULL DEFAULT 0, \
        size INT NOT NULL, body %s, lifetime_source TINYINT NOT NULL DEFAULT 0, time BIGINT, \
        replaces BIGINT DEFAULT 0, \
        PRIMARY KEY (part, position)\
        """
            .formatted(
                dialect.binary(DatastoreSettings.MAX_TOKEN_BYTES),
                dialect.binary(CellKey.MAX_NAME_BYTES),
                dialect.binary(CellKey.MAX_COLUMN_BYTES),
                // Not a BLOB, which would keep InnoDB from reading rows in batches.
                dialect.binary(INLINE_BYTES)),
        new Dialect.Index(true, "token, row_key, col, version"));
    sql.createTable(
        chunks,
        "part BIGINT NOT NULL, position BIGINT NOT NULL, number INT NOT NULL, bytes MEDIUMBLOB NOT NULL, PRIMARY KEY (part, position, number)",
        null);
  }

  /** Inserts cells whose bodies are loaded. */
  public void insert(Sql sql, Collection<CellVersion> added) throws SQLException {
    CellRows rows = new CellRows();
    added.forEach(rows::add);
    insert(sql, rows);
  }

  public void insert(Sql sql, CellRows added) throws SQLException {
    // SQLite cannot give a table of format 1 its defaults.
    boolean fresh = added.fresh() && !sql.dialect().embedded();
    sql.insert(cells, fresh ? FRESH_COLUMNS : COLUMNS, added.byPartition(), new Rows(fresh), "");
    List<List<@Nullable Object>> pieces = new ArrayList<>();
    for (CellVersion cell : added.chunked()) {
      pieces.addAll(chunksOf(cell, requireNonNull(cell.body())));
    }
    sql.insert("INSERT INTO " + chunks + " (part, position, number, bytes)", pieces);
  }

  private record Rows(boolean fresh) implements Sql.RowWriter<CellVersion> {
    @Override
    public int bytes(CellVersion cell) {
      return cell.weight() - (cell.size() > INLINE_BYTES ? cell.size() : 0);
    }

    @Override
    public void bind(PreparedStatement row, int at, CellVersion cell) throws SQLException {
      row.setLong(at++, cell.partition());
      row.setLong(at++, cell.position());
      row.setBytes(at++, cell.key().token().array());
      row.setBytes(at++, cell.key().row().array());
      row.setBytes(at++, cell.key().column().array());
      row.setLong(at++, cell.size());
      boolean inline = !cell.deleted() && cell.size() <= INLINE_BYTES;
      row.setBytes(at++, inline ? requireNonNull(cell.body()).array() : null);
      if (!fresh) {
        row.setLong(at++, cell.version());
        row.setLong(at++, cell.expires());
        row.setLong(at++, cell.lifetimeSource().code());
        bindUnless(cell.position(), row, at++, cell.time());
        bindUnless(CellVersion.UNRECORDED, row, at, cell.replaces());
      }
    }

    private static void bindUnless(long implied, PreparedStatement row, int at, long value)
        throws SQLException {
      if (value == implied) {
        row.setNull(at, Types.BIGINT);
      } else {
        row.setLong(at, value);
      }
    }
  }

  public void delete(Sql sql, List<Slot> slots) throws SQLException {
    deleteFrom(sql, cells, slots);
    deleteChunks(sql, slots);
  }

  /** Gives stored rows new versions and small bodies, or none. A row that has gone stays gone. */
  public void rewrite(Sql sql, List<Slot> slots, List<CellVersion> changed) throws SQLException {
    for (CellVersion cell : changed) {
      sql.update(
          "UPDATE "
              + cells
              + " SET version = ?, size = ?, body = ? WHERE part = ? AND position = ?",
          Arrays.<@Nullable Object>asList(
              cell.version(), cell.size(), cell.body(), cell.partition(), cell.position()));
    }
    deleteChunks(sql, slots);
  }

  private void deleteChunks(Sql sql, List<Slot> slots) throws SQLException {
    deleteFrom(sql, chunks, slots.stream().filter(slot -> slot.weight() > INLINE_BYTES).toList());
  }

  private static List<List<@Nullable Object>> chunksOf(CellVersion cell, Bytes body) {
    List<List<@Nullable Object>> rows = new ArrayList<>();
    for (int start = 0; start < body.length(); start += CHUNK_BYTES) {
      int end = Math.min(body.length(), start + CHUNK_BYTES);
      Bytes chunk =
          start == 0 ? body.prefix(end) : Bytes.wrap(Arrays.copyOfRange(body.array(), start, end));
      rows.add(
          Arrays.<@Nullable Object>asList(cell.partition(), cell.position(), rows.size(), chunk));
    }
    return rows;
  }

  private static void deleteFrom(Sql sql, String table, List<Slot> slots) throws SQLException {
    for (var inPartition :
        slots.stream().collect(Collectors.groupingBy(Slot::partition)).entrySet()) {
      List<Long> positions = inPartition.getValue().stream().map(Slot::position).toList();
      for (Clause where : Clause.atPositions(inPartition.getKey(), positions)) {
        sql.update("DELETE FROM " + table + " WHERE " + where.text(), where.values());
      }
    }
  }
}
