package dev.cellar.sql;

import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.List;

/**
 * Counts versions inside the database, looking at a bounded number of rows.
 *
 * @param columns only versions of these count; empty for all
 * @param queue whether only the messages that consumers can get count
 */
public record CellCounter(Sql sql, CellTable table, List<Bytes> columns, boolean queue) {
  /** Among a queue's cells, only those of delayed messages have a column below this. */
  private static final Bytes UNDELAYED = Bytes.wrap(new byte[] {1});

  /** {@code oldest} is the least position among those that matched. */
  public record Tally(long examined, long matched, long oldest) {}

  /** What is filed under a partition after a position, in a range and not in certain rows. */
  public Tally filed(long partition, long after, TokenRange range, List<Bytes> except, long limit)
      throws SQLException {
    Clause match = within(range);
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

  /**
   * The delayed messages that are filed under a partition, less those that have come due there.
   * Only the sum over all of a partition's segments means anything.
   */
  public Tally delayed(long partition, TokenRange range, long limit) throws SQLException {
    Clause match = within(range).and(new Clause("col < ? AND size > 0", List.of(UNDELAYED)));
    Clause source =
        new Clause(
            sql.dialect().usingPrimaryKey(table.cells())
                + " WHERE part = ? ORDER BY position LIMIT ?",
            List.of(partition, limit));
    return sql.query(
            "SELECT COUNT(*), SUM(hit) FROM (SELECT CASE WHEN %s THEN 1 - 2 * SIGN(replaces) END AS hit FROM %s) seen"
                .formatted(match.text(), source.text()),
            match.and(source).values(),
            row -> new Tally(row.getLong(1), row.getLong(2), 0))
        .getFirst();
  }

  private static Clause within(TokenRange range) {
    // The records of erasures have no row key.
    Clause match = new Clause("token >= ? AND row_key <> ?", List.of(range.from(), Bytes.EMPTY));
    return range.to() == null ? match : match.and(new Clause("token < ?", List.of(range.to())));
  }

  private Tally count(Clause match, Clause source) throws SQLException {
    Clause wanted = columns.isEmpty() ? match : match.and(Clause.among("col IN ", columns));
    if (queue) {
      wanted =
          wanted.and(new Clause("size > 0 AND (col >= ? OR replaces > 0)", List.of(UNDELAYED)));
    }
    return sql.query(
            "SELECT COUNT(*), COUNT(hit), MIN(hit) FROM (SELECT CASE WHEN %s THEN position END AS hit FROM %s) seen"
                .formatted(wanted.text(), source.text()),
            wanted.and(source).values(),
            row -> new Tally(row.getLong(1), row.getLong(2), row.getLong(3)))
        .getFirst();
  }
}
