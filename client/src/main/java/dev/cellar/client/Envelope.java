package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.io.ByteArrayOutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An operation with the request id that all its attempts carry, and its two forms on the wire. */
record Envelope(Operation operation, @Nullable String requestId) {

  ApiRequest alone(String datastore, ReadOptions read) {
    WriteOptions options = operation.options;
    String match = options.match();
    ApiRequest request =
        ApiRequest.of(
            operation.kind.name(),
            "datastores",
            datastore,
            "rows",
            operation.row(),
            operation.column());
    if (!operation.writes()) {
      return request
          .query("version", read.version())
          .query("asOf", read.asOf())
          .query("consistency", read.consistency() == Consistency.STALE ? "stale" : null);
    }
    return request
        .body(operation.body)
        .query("version", options.version())
        .query("ttl", options.ttl())
        .header("If-Match", match == null || match.equals("*") ? match : '"' + match + '"')
        .header("If-None-Match", options.onlyIfAbsent() ? "*" : null)
        .header("Idempotency-Key", options.idempotencyKey())
        .header("Cellar-Request-Id", requestId);
  }

  /** Splices bodies in unparsed, which is safe as every {@link Json} is exactly one value. */
  static ApiRequest batch(
      String datastore, List<Envelope> envelopes, boolean atomic, Consistency consistency) {
    ByteArrayOutputStream out = new ByteArrayOutputStream(256 * envelopes.size());
    write(out, atomic ? "{\"atomic\":true" : "{\"atomic\":false");
    writeText(out, "consistency", consistency.wireName());
    String separator = ",\"operations\":[";
    for (Envelope envelope : envelopes) {
      write(out, separator);
      envelope.writeTo(out);
      separator = ",";
    }
    write(out, "]}");
    return ApiRequest.of("POST", "datastores", datastore, "batch")
        .body(Json.trusted(out.toByteArray()));
  }

  private void writeTo(ByteArrayOutputStream out) {
    WriteOptions options = operation.options;
    String match = options.match();
    write(out, "{\"op\":\"" + operation.kind.wireName + '"');
    writeText(out, "row", operation.row());
    writeText(out, "column", operation.column());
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
    if (operation.body != null) {
      write(out, ",\"body\":");
      out.writeBytes(operation.body.array());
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
