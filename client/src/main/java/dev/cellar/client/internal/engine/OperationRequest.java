package dev.cellar.client.internal.engine;

import dev.cellar.api.JsonSyntax;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.Consistency;
import dev.cellar.client.Json;
import dev.cellar.client.ReadOptions;
import dev.cellar.client.WriteOptions;
import dev.cellar.client.internal.PackageAccess;
import dev.cellar.client.internal.RequestWriter;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One get or write, and its two forms on the wire: alone, and inside a batch.
 *
 * @param requestId what all attempts of one call carry; null until the call starts, or if none is
 *     needed
 * @param where the condition on the live body, if any
 * @param returnsBody whether a write's answer should have the new body
 */
public record OperationRequest(
    Kind kind,
    String row,
    String column,
    @Nullable Json body,
    WriteOptions options,
    @Nullable String requestId,
    @Nullable Json where,
    boolean returnsBody) {
  /** What an operation does. */
  public enum Kind {
    GET,
    PUT,
    PATCH,
    UPDATE,
    DELETE,
    /** Only its conditions. It is never sent alone. */
    CHECK;

    final String wireName = name().toLowerCase(Locale.ROOT);
  }

  /** Escaped, a longer condition might not fit in a request's first line. */
  private static final int MAX_WHERE_BYTES_IN_URL = 512;

  /** Room for an operation's field names, conditions and ids, escaped. */
  private static final int FIELD_BYTES = 768;

  private static final int USUAL_FIELD_BYTES = 128;

  /** The longest escape of one character. */
  private static final int ESCAPE_BYTES = 6;

  public OperationRequest(
      Kind kind,
      String row,
      String column,
      @Nullable Json body,
      WriteOptions options,
      @Nullable String requestId) {
    this(kind, row, column, body, options, requestId, null, false);
  }

  public boolean writes() {
    return kind != Kind.GET && kind != Kind.CHECK;
  }

  /** Naming a version does not make a write safe to resend, since that version may be purged. */
  boolean needsRequestId() {
    return writes() && options.idempotencyKey() == null;
  }

  /** An upper bound on its length inside a batch request. */
  public int maxBytes() {
    return FIELD_BYTES
        + ESCAPE_BYTES * (row.length() + column.length())
        + bodyBytes()
        + (where == null ? 0 : where.size());
  }

  public OperationRequest with(WriteOptions changed, @Nullable String id) {
    return new OperationRequest(kind, row, column, body, changed, id, where, returnsBody);
  }

  public OperationRequest with(@Nullable Json condition, boolean returning) {
    return new OperationRequest(kind, row, column, body, options, requestId, condition, returning);
  }

  /** Whether it must go as a batch even when it is alone. */
  boolean needsBatch() {
    return where != null && where.size() > MAX_WHERE_BYTES_IN_URL && !isPadded();
  }

  /** Whether whitespace surrounds the body. That would be lost inside a batch. */
  boolean isPadded() {
    byte[] bytes = PackageAccess.get().array(body == null ? Json.NULL : body);
    return JsonSyntax.isSpace(bytes[0]) || JsonSyntax.isSpace(bytes[bytes.length - 1]);
  }

  ApiRequest alone(String datastore, ReadOptions read) {

    String match = options.match();
    String method = kind == Kind.UPDATE ? "PATCH" : kind.name();
    ApiRequest request = ApiRequest.of(method, "datastores", datastore, "rows", row, column);
    if (!writes()) {
      return request
          .query("version", read.version())
          .query("asOf", read.asOf())
          .query("consistency", read.consistency() == Consistency.STALE ? "stale" : null);
    }
    return request
        .body(body)
        .query("version", options.version())
        .query("ttl", options.ttl())
        .query("where", where)
        .header("Content-Type", kind == Kind.UPDATE ? "application/json-patch+json" : null)
        .header("Prefer", returnsBody ? "return=representation" : null)
        .header("If-Match", match == null || match.equals("*") ? match : '"' + match + '"')
        .header("If-None-Match", options.onlyIfAbsent() ? "*" : null)
        .header("Idempotency-Key", options.idempotencyKey())
        .header("Cellar-Request-Id", requestId);
  }

  public static ApiRequest batch(
      String datastore,
      List<OperationRequest> operations,
      boolean atomic,
      Consistency consistency) {
    int expected = USUAL_FIELD_BYTES;
    for (OperationRequest operation : operations) {
      expected += USUAL_FIELD_BYTES + operation.row.length() + operation.bodyBytes();
    }
    RequestWriter out = new RequestWriter(expected).open('{').field("atomic", atomic);
    out.field("consistency", consistency.name().toLowerCase(Locale.ROOT));
    out.name("operations").open('[');
    for (OperationRequest operation : operations) {
      operation.writeTo(out, null);
    }
    return ApiRequest.of("POST", "datastores", datastore, "batch")
        .body(out.close(']').close('}').toJson());
  }

  private int bodyBytes() {
    return body == null ? 0 : body.size();
  }

  /** Only in a transaction does an operation name its datastore. */
  void writeTo(RequestWriter out, @Nullable String datastore) {
    out.open('{')
        .field("op", kind.wireName)
        .field("datastore", datastore)
        .field("row", row)
        .field("column", column)
        .field("ttl", options.ttl())
        .field("idempotencyKey", options.idempotencyKey())
        .field("requestId", requestId);
    String match = options.match();
    if (match != null) {
      out.name("ifMatch").literal(match.equals("*") ? "\"*\"" : match);
    }
    out.flag("ifAbsent", options.onlyIfAbsent())
        .field("version", options.version())
        .field("where", where)
        .flag("return", returnsBody)
        .field("body", body)
        .close('}');
  }
}
