package dev.cellar.sql;

import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.List;

/**
 * Counts versions inside the database, looking at a bounded number of rows.
 *
 * @param columns only versions of these count; empty for all
 */
public record CellCounter(Sql sql, CellTable table, List<Bytes> columns) {
  /** {@code oldest} is the least position among those that matched. */
  public record Tally(long examined, long matched, long oldest) {}

  /** What is filed under a partition after a position, in a range and not in certain rows. */
  public Tally filed(long partition, long after, TokenRange range, List<Bytes> except, long limit)
      throws SQLException {
    // The records of erasures have no row key.
    Clause match = new Clause("token >= ? AND row_key <> ?", List.of(range.from(), Bytes.EMPTY));
    if (range.to() != null) {
      match = match.and(new Clause("token < ?", List.of(range.to())));
    }
    if (!except.isEmpty()) {
      match = match.and(Clause.among("row_key NOT IN ", except));
    }
    return count(
        match,
        new Clause(
            sql.dialect().usingPrimaryKey(table.cells())
                + " WHERE part = ? AND position > ? ORDER BY position LIMIT ?",
            List.of(partition, after, limit)));
  }

  /** One row's versions after a position. */
  public Tally ofRow(Bytes token, Bytes row, long after, long limit) throws SQLException {
    return count(
        new Clause("position > ?", List.of(after)),
        new Clause(
            sql.dialect().usingIndex(table.cells()) + " WHERE token = ? AND row_key = ? LIMIT ?",
            List.of(token, row, limit)));
  }

  private Tally count(Clause match, Clause source) throws SQLException {
    Clause wanted = columns.isEmpty() ? match : match.and(Clause.among("col IN ", columns));
    return sql.query(
            "SELECT COUNT(*), COUNT(hit), MIN(hit) FROM (SELECT CASE WHEN %s THEN position END AS hit FROM %s) seen"
                .formatted(wanted.text(), source.text()),
            wanted.and(source).values(),
            row -> new Tally(row.getLong(1), row.getLong(2), row.getLong(3)))
        .getFirst();
  }
}
