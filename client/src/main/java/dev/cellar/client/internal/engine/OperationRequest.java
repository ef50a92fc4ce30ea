package dev.cellar.client.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.cellar.api.JsonSyntax;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.Consistency;
import dev.cellar.client.Json;
import dev.cellar.client.ReadOptions;
import dev.cellar.client.WriteOptions;
import dev.cellar.client.internal.PackageAccess;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One get or write, and its two forms on the wire: alone, and inside a batch.
 *
 * @param requestId what all attempts of one call carry; null until the call starts, or if none is
 *     needed
 */
public record OperationRequest(
    Kind kind,
    String row,
    String column,
    @Nullable Json body,
    WriteOptions options,
    @Nullable String requestId) {
  /** The name is also the HTTP method. */
  public enum Kind {
    GET,
    PUT,
    PATCH,
    DELETE;

    final String wireName = name().toLowerCase(Locale.ROOT);
  }

  /** Room for an operation's field names, conditions and ids, escaped. */
  private static final int FIELD_BYTES = 768;

  /** The longest escape of one character. */
  private static final int ESCAPE_BYTES = 6;

  public boolean writes() {
    return kind != Kind.GET;
  }

  /** Naming a version does not make a write safe to resend, since that version may be purged. */
  boolean needsRequestId() {
    return writes() && options.idempotencyKey() == null;
  }

  /** An upper bound on its length inside a batch request. */
  public int maxBytes() {
    return FIELD_BYTES
        + ESCAPE_BYTES * (row.length() + column.length())
        + (body == null ? 0 : body.size());
  }

  public OperationRequest with(WriteOptions changed, @Nullable String id) {
    return new OperationRequest(kind, row, column, body, changed, id);
  }

  /** Whether whitespace surrounds the body. That would be lost inside a batch. */
  boolean isPadded() {
    byte[] bytes = PackageAccess.get().array(body == null ? Json.NULL : body);
    return JsonSyntax.isSpace(bytes[0]) || JsonSyntax.isSpace(bytes[bytes.length - 1]);
  }

  ApiRequest alone(String datastore, ReadOptions read) {

    String match = options.match();
    ApiRequest request = ApiRequest.of(kind.name(), "datastores", datastore, "rows", row, column);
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
        .header("If-Match", match == null || match.equals("*") ? match : '"' + match + '"')
        .header("If-None-Match", options.onlyIfAbsent() ? "*" : null)
        .header("Idempotency-Key", options.idempotencyKey())
        .header("Cellar-Request-Id", requestId);
  }

  /** Splices bodies in unparsed, which is safe as every {@link Json} is exactly one value. */
  public static ApiRequest batch(
      String datastore,
      List<OperationRequest> operations,
      boolean atomic,
      Consistency consistency) {
    ByteArrayOutputStream out = new ByteArrayOutputStream(256 * operations.size());
    write(out, atomic ? "{\"atomic\":true" : "{\"atomic\":false");
    writeText(out, "consistency", consistency.name().toLowerCase(Locale.ROOT));
    String separator = ",\"operations\":[";
    for (OperationRequest operation : operations) {
      write(out, separator);
      operation.writeTo(out);
      separator = ",";
    }
    write(out, "]}");
    return ApiRequest.of("POST", "datastores", datastore, "batch")
        .body(PackageAccess.get().json(out.toByteArray()));
  }

  private void writeTo(ByteArrayOutputStream out) {

    String match = options.match();
    write(out, "{\"op\":\"" + kind.wireName + '"');
    writeText(out, "row", row);
    writeText(out, "column", column);
    writeText(out, "ttl", options.ttl());
    writeText(out, "idempotencyKey", options.idempotencyKey());
    writeText(out, "requestId", requestId);
    if (match != null) {
      write(out, ",\"ifMatch\":" + (match.equals("*") ? "\"*\"" : match));
    }
    if (options.onlyIfAbsent()) {
      write(out, ",\"ifAbsent\":true");
    }
    if (options.version() != null) {
      write(out, ",\"version\":" + options.version());
    }
    if (body != null) {
      write(out, ",\"body\":");
      out.writeBytes(PackageAccess.get().array(body));
    }
    out.write('}');
  }

  private static void writeText(ByteArrayOutputStream out, String name, @Nullable String value) {
    if (value != null) {
      StringBuilder field = new StringBuilder(value.length() + 24);
      field.append(",\"").append(name).append("\":\"");
      JsonStringEncoder.getInstance().quoteAsString(value, field);
      write(out, field.append('"').toString());
    }
  }

  private static void write(ByteArrayOutputStream out, String text) {
    out.writeBytes(text.getBytes(UTF_8));
  }
}
