package dev.cellar.api;

/** The limits that a node enforces, and that the client keeps to or checks before it sends. */
public final class Limits {
  public static final int MAX_BODY_BYTES = 16 << 20;

  /** How deep a body may nest. */
  public static final int MAX_DEPTH = 256;

  /** The longest row key, in UTF-8. */
  public static final int MAX_KEY_BYTES = 1024;

  /** The longest column name, in UTF-8. With a token and a row key, it fits an InnoDB key. */
  public static final int MAX_COLUMN_BYTES = 1400;

  public static final int MAX_BATCH_OPERATIONS = 1000;

  public static final int MAX_TRANSACTION_OPERATIONS = 100;

  /** The limit on a transaction's request, and also on the new bodies that it writes. */
  public static final int MAX_TRANSACTION_BYTES = 4 << 20;

  /** The most items in one page of a list, or in one delivery to a consumer. */
  public static final int MAX_PAGE_SIZE = 1000;

  /** The most cells in one page of a scan, a find or the change feed. */
  public static final int MAX_SCAN_PAGE_SIZE = 10_000;

  /** The longest idempotency key or request id. */
  public static final int MAX_REQUEST_ID_LENGTH = 255;

  /** How long a node remembers a client's request id. A later retry could write twice. */
  public static final int REQUEST_ID_SECONDS = 300;

  private Limits() {}
}
