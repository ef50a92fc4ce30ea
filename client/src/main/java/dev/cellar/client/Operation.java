package dev.cellar.client;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** One get or write of a batch. It is checked when it is made, and can be sent many times. */
public final class Operation {
  enum Kind {
    GET,
    PUT,
    PATCH,
    DELETE;

    final String wireName = name().toLowerCase(Locale.ROOT);
  }

  /** Room for an operation's field names, conditions and ids, escaped. */
  private static final int ENVELOPE_BYTES = 768;

  /** The longest escape of one character. */
  private static final int ESCAPE_BYTES = 6;

  final Kind kind;
  final @Nullable Json body;
  final WriteOptions options;
  private final String row;
  private final String column;

  private Operation(
      Kind kind, String row, String column, @Nullable Json body, WriteOptions options) {
    this.kind = kind;
    this.row = Utf8.requireKey("a row key", row);
    this.column = Utf8.requireKey("a column name", column);
    this.body = body;
    this.options = options;
  }

  public static Operation get(String row, String column) {
    return new Operation(Kind.GET, row, column, null, WriteOptions.NONE);
  }

  public static Operation put(String row, String column, Json body) {
    return put(row, column, body, WriteOptions.NONE);
  }

  public static Operation put(String row, String column, Json body, WriteOptions options) {
    return new Operation(Kind.PUT, row, column, body, options);
  }

  public static Operation patch(String row, String column, Json patch) {
    return patch(row, column, patch, WriteOptions.NONE);
  }

  public static Operation patch(String row, String column, Json patch, WriteOptions options) {
    return new Operation(Kind.PATCH, row, column, patch, options);
  }

  public static Operation delete(String row, String column) {
    return delete(row, column, WriteOptions.NONE);
  }

  public static Operation delete(String row, String column, WriteOptions options) {
    return new Operation(Kind.DELETE, row, column, null, options);
  }

  public String row() {
    return row;
  }

  public String column() {
    return column;
  }

  Operation with(WriteOptions changed) {
    return new Operation(kind, row, column, body, changed);
  }

  boolean writes() {
    return kind != Kind.GET;
  }

  /** Naming a version does not make a write safe to resend, since that version may be purged. */
  boolean needsRequestId() {
    return writes() && options.idempotencyKey() == null;
  }

  /** An upper bound on its length inside a batch request. */
  int maxBytes() {
    return ENVELOPE_BYTES
        + ESCAPE_BYTES * (row.length() + column.length())
        + (body == null ? 0 : body.size());
  }
}
