package dev.cellar.api;

import java.util.Locale;

/** Every error that users or other nodes can see. The wire name is stable. */
public enum ErrorCode {
  BAD_REQUEST(400),
  MALFORMED_JSON(400),
  TOO_DEEP(400),
  UNKNOWN_PARAMETER(400),
  UNSUPPORTED(400),
  UNAUTHORIZED(401),
  FORBIDDEN(403),
  FOREIGN_ORIGIN(403),
  NO_SUCH_ROUTE(404),
  DATASTORE_NOT_FOUND(404),
  CELL_NOT_FOUND(404),
  INDEX_NOT_FOUND(404),
  GROUP_NOT_FOUND(404),
  QUEUE_NOT_FOUND(404),
  NOT_FOUND(404),
  METHOD_NOT_ALLOWED(405),
  DATASTORE_EXISTS(409),
  INDEX_EXISTS(409),
  INDEX_BUILDING(409),
  VERSION_CONFLICT(409),
  IDEMPOTENCY_CONFLICT(409),
  PATCH_FAILED(409),
  TRANSACTION_CONFLICT(409),
  UNIQUE_VIOLATION(409),
  /** Another delivery of a change wrote under this key, on a path that this one has left. */
  GROUP_EXISTS(409),
  QUEUE_EXISTS(409),
  LEASE_LOST(409),
  REFUSED(409),
  PURGED(410),
  PRECONDITION_FAILED(412),
  TOO_LARGE(413),
  URL_TOO_LONG(414),
  /** The hint, if any, is the type of patch that would be taken. */
  UNSUPPORTED_MEDIA_TYPE(415),
  OVERLOADED(429),
  HEADERS_TOO_LARGE(431),
  INTERNAL(500),
  /** Nothing was written. */
  UNAVAILABLE(503),
  /** A write may or may not take effect. */
  OUTCOME_UNKNOWN(503),
  /** Between nodes only. Nothing was written; the hint names the leader, if known. */
  NOT_LEADER(503),
  /** Between nodes only. Nothing was written; the hint names the owning shard, if known. */
  WRONG_SHARD(503),
  /** Between nodes only. Nothing was written; the hint lists the unique values to claim. */
  CLAIMS_NEEDED(503);

  private final int status;
  private final String wireName = name().toLowerCase(Locale.ROOT).replace('_', '-');

  ErrorCode(int status) {
    this.status = status;
  }

  public int status() {
    return status;
  }

  public String wireName() {
    return wireName;
  }

  /** Whether a code from a reply is this one. */
  public boolean is(String code) {
    return wireName.equals(code);
  }
}
