package dev.cellar.model;

import dev.cellar.api.JsonSyntax;
import dev.cellar.api.Limits;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/** Names a cell. Keys order by token, then row, then column, as the tables' unique key does. */
public record CellKey(Bytes token, Bytes row, Bytes column) implements Comparable<CellKey> {
  public static final int MAX_NAME_BYTES = Limits.MAX_KEY_BYTES;
  public static final int MAX_COLUMN_BYTES = Limits.MAX_COLUMN_BYTES;

  /** The least key with this token. */
  public static CellKey first(Bytes token) {
    return new CellKey(token, Bytes.EMPTY, Bytes.EMPTY);
  }

  /** The least key above this one. */
  public CellKey successor() {
    return new CellKey(token, row, column.successor());
  }

  /** Whether each part is within the width of its column. */
  public boolean fitsTable() {
    return token.length() <= DatastoreSettings.MAX_TOKEN_BYTES
        && row.length() <= MAX_NAME_BYTES
        && column.length() <= MAX_COLUMN_BYTES;
  }

  /** Checks a user's row key, or another name of that length; {@code what} says which. */
  public static Bytes checkName(String what, Bytes name) {
    return checkName(what, name, MAX_NAME_BYTES);
  }

  public static Bytes checkColumn(Bytes name) {
    return checkName("column name", name, MAX_COLUMN_BYTES);
  }

  public static Bytes checkName(String what, Bytes name, int maxBytes) {
    if (name.length() == 0 || name.length() > maxBytes) {
      throw ProblemException.badRequest(
          "a %s must be 1 to %d bytes, not %d".formatted(what, maxBytes, name.length()));
    }
    if (!JsonSyntax.isUtf8(name.array())) {
      throw ProblemException.badRequest("a " + what + " must be valid UTF-8");
    }
    return name;
  }

  @Override
  public int compareTo(CellKey other) {
    int order = token.compareTo(other.token);
    order = order != 0 ? order : row.compareTo(other.row);
    return order != 0 ? order : column.compareTo(other.column);
  }

  // Written out, since a record's own are slow until fully compiled and each write calls them
  // often.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CellKey key
        && row.equals(key.row)
        && column.equals(key.column)
        && token.equals(key.token);
  }

  @Override
  public int hashCode() {
    return (token.hashCode() * 31 + row.hashCode()) * 31 + column.hashCode();
  }
}
