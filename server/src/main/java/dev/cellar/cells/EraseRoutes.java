package dev.cellar.cells;

import static java.util.Objects.requireNonNullElseGet;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.model.CellKey;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** Removing a row, or all rows of a shard key, with all their history. */
public record EraseRoutes(CellService cells) {
  public List<Route> routes() {
    return List.of(
        Route.of(
            "POST /v1/datastores/{datastore}/rows/{row}/erase", Route.Access.ADMIN, this::erase),
        Route.of(
                "POST /v1/datastores/{datastore}/keys/{shardKey}/erase",
                Route.Access.ADMIN,
                this::eraseKey)
            .taking("limit", "after"));
  }

  private Response erase(Request request) {
    request.fields();
    Bytes row = CellKey.checkName("row key", request.path("row"));
    RequestId id = id(request);
    long versions =
        cells.router().withDatastore(request.name("datastore"), it -> cells.erase(it, row, id));
    return Response.json(JsonFields.MAPPER.createObjectNode().put("versions", versions));
  }

  /** With a limit it takes one step, so that a caller's wait stays short however large the key. */
  private Response eraseKey(Request request) {
    request.fields();
    Bytes key = CellKey.checkName("shard key", request.path("shardKey"));
    RequestId id = id(request);
    Bytes after =
        request.queryBytes("after").map(it -> CellKey.checkName("after", it)).orElse(null);
    Optional<Long> limit = request.number("limit", 1, KeyErasure.STEP_VERSIONS);
    KeyErasure.Step step =
        cells
            .router()
            .withDatastore(
                request.name("datastore"),
                datastore -> {
                  KeyErasure erasure = new KeyErasure(cells, datastore, key, id);
                  return limit.isPresent()
                      ? erasure.step(after, limit.get().intValue())
                      : new KeyErasure.Step(erasure.finish(after), null);
                });
    ObjectNode json = JsonFields.MAPPER.createObjectNode().put("versions", step.versions());
    Bytes last = step.last();
    return Response.json(
        limit.isEmpty() ? json : json.put("next", last == null ? null : last.text()));
  }

  private static RequestId id(Request request) {
    return requireNonNullElseGet(
        request.requestId(), () -> RequestId.random(ThreadLocalRandom.current()));
  }
}
