package dev.cellar.model;

import dev.cellar.util.Bytes;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The keys from {@code from} up to but excluding {@code to}, which is null for "no end". */
public record KeyRange(CellKey from, @Nullable CellKey to) {
  public static final KeyRange ALL = of(TokenRange.ALL);

  public static KeyRange of(TokenRange tokens) {
    Bytes end = tokens.to();
    return new KeyRange(CellKey.first(tokens.from()), end == null ? null : CellKey.first(end));
  }

  /** All columns of one row. */
  public static KeyRange row(Bytes token, Bytes row) {
    return new KeyRange(
        new CellKey(token, row, Bytes.EMPTY), new CellKey(token, row.successor(), Bytes.EMPTY));
  }

  /** The rows of a token that begin with some text. No UTF-8 has the byte that ends the range. */
  public static KeyRange prefix(Bytes token, Bytes start) {
    byte[] end = Arrays.copyOf(start.array(), start.length() + 1);
    end[start.length()] = (byte) 0xff;
    return new KeyRange(
        new CellKey(token, start, Bytes.EMPTY), new CellKey(token, Bytes.wrap(end), Bytes.EMPTY));
  }

  public boolean isEmpty() {
    return to != null && from.compareTo(to) >= 0;
  }

  public boolean withinOneToken() {
    return to != null && to.compareTo(CellKey.first(from.token().successor())) <= 0;
  }

  /** The tokens that its keys can have. It must not be empty. */
  public TokenRange tokens() {
    Bytes end =
        to == null
            ? null
            : to.equals(CellKey.first(to.token())) ? to.token() : to.token().successor();
    return new TokenRange(from.token(), end);
  }

  public boolean contains(CellKey key) {
    return from.compareTo(key) <= 0 && (to == null || key.compareTo(to) < 0);
  }

  public KeyRange intersect(KeyRange other) {
    return startingAt(other.from).endingBefore(other.to);
  }

  public KeyRange startingAt(CellKey key) {
    return key.compareTo(from) > 0 ? new KeyRange(key, to) : this;
  }

  public KeyRange endingBefore(@Nullable CellKey key) {
    return key != null && (to == null || key.compareTo(to) < 0) ? new KeyRange(from, key) : this;
  }

  /** A token of the partition in which a scan of this range begins. */
  public Bytes anchor(boolean descending) {
    if (!descending) {
      return from.token();
    }
    if (to != null && !to.equals(CellKey.first(to.token()))) {
      return to.token();
    }
    // A token just below the end: no partition begins between the two.
    byte[] end = to == null ? new byte[0] : to.token().array();
    if (end.length > 0 && end[end.length - 1] == 0) {
      return Bytes.wrap(end).prefix(end.length - 1);
    }
    byte[] below = Arrays.copyOf(end, DatastoreSettings.MAX_TOKEN_BYTES + 2);
    Arrays.fill(below, end.length, below.length, (byte) 0xff);
    if (end.length > 0) {
      below[end.length - 1]--;
    }
    return Bytes.wrap(below);
  }

  /** What a scan has left to do once it has dealt with this key. */
  public KeyRange past(CellKey key, boolean descending) {
    return descending ? endingBefore(key) : startingAt(key.successor());
  }
}
