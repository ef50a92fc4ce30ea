package dev.cellar.http;

import dev.cellar.http.meters.Action;
import dev.cellar.http.meters.Meters;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Times one request, and reports it when its answer begins, whoever sends that. */
final class RequestTimer {
  private static final String DATASTORE = "/v1/datastores/{datastore}";
  private static final String BATCH = DATASTORE + "/batch";
  private static final String CELL = DATASTORE + "/rows/{row}/{column}";

  /** The routes that are one operation, by template and method. */
  private static final Map<String, Map<String, Action>> ACTIONS =
      Map.of(
          CELL,
          Map.of(
              "GET", Action.GET, "PUT", Action.PUT, "PATCH", Action.PATCH, "DELETE", Action.DELETE),
          CELL + "/history",
          Map.of("GET", Action.SCAN),
          DATASTORE + "/history",
          Map.of("GET", Action.SCAN),
          DATASTORE + "/rows/{row}",
          Map.of("GET", Action.SCAN),
          DATASTORE + "/row",
          Map.of("GET", Action.SCAN),
          DATASTORE + "/rows",
          Map.of("GET", Action.SCAN),
          DATASTORE + "/indexes/{index}/query",
          Map.of("POST", Action.QUERY),
          "/v1/queues/{queue}/messages",
          Map.of("POST", Action.SEND));

  private final long start = System.nanoTime();
  private @Nullable Route route;

  RequestTimer(HttpServerRequest request, Meters meters) {
    HttpServerResponse response = request.response();
    response.headersEndHandler(_ -> report(meters, response.getStatusCode()));
  }

  void matched(Route found) {
    route = found;
  }

  private void report(Meters meters, int status) {
    long nanos = System.nanoTime() - start;
    if (route == null) {
      meters.request("other", "other", status, nanos);
      return;
    }
    meters.request(route.method(), route.template(), status, nanos);
    Action action = ACTIONS.getOrDefault(route.template(), Map.of()).get(route.method());
    if (action != null) {
      meters.operation(action, status, nanos);
    } else if (route.template().equals(BATCH)) {
      meters.batch(status, nanos);
    }
  }
}
