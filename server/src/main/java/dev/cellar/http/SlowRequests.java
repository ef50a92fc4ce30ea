package dev.cellar.http;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs slow requests, a few a second at most. A line holds no key, query, body or secret. */
final class SlowRequests {
  private static final Logger LOG = LoggerFactory.getLogger(SlowRequests.class);
  private static final int LINES_PER_SECOND = 10;

  /** W3C Trace Context. Any other text is the caller's own, and is left out. */
  private static final Pattern TRACEPARENT =
      Pattern.compile("[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}");

  /** {@code parts} has nanoseconds by cause. */
  record Slow(
      Route route,
      String datastore,
      int status,
      String actor,
      @Nullable String traceparent,
      long nanos,
      Map<String, Long> parts) {}

  private long second;
  private int lines;
  private long skipped;

  void log(Slow request) {
    line(request, System.nanoTime()).ifPresent(it -> LOG.info("{}", it));
  }

  synchronized Optional<String> line(Slow request, long now) {
    if (now / 1_000_000_000 != second) {
      second = now / 1_000_000_000;
      lines = 0;
    }
    if (++lines > LINES_PER_SECOND) {
      skipped++;
      return Optional.empty();
    }
    ObjectNode json = JsonFields.MAPPER.createObjectNode();
    json.put("method", request.route.method()).put("route", request.route.template());
    if (!request.datastore.isEmpty()) {
      json.put("datastore", request.datastore);
    }
    json.put("status", request.status).put("actor", request.actor).put("ms", millis(request.nanos));
    ObjectNode spent = json.putObject("spent");
    request.parts.forEach((cause, nanos) -> {
      if (millis(nanos) > 0) {
        spent.put(cause, millis(nanos));
      }
    });
    if (request.traceparent != null && TRACEPARENT.matcher(request.traceparent).matches()) {
      json.put("traceparent", request.traceparent);
    }
    if (skipped > 0) {
      json.put("skipped", skipped);
      skipped = 0;
    }
    return Optional.of(json.toString());
  }

  private static double millis(long nanos) {
    return Math.round(nanos / 1e5) / 10.0;
  }
}
