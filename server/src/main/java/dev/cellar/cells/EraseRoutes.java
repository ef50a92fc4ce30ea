package dev.cellar.cells;

import static java.util.Objects.requireNonNullElseGet;

import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.model.CellKey;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Removing a row with all its history. */
public record EraseRoutes(CellService cells) {
  public List<Route> routes() {
    return List.of(
        Route.of(
            "POST /v1/datastores/{datastore}/rows/{row}/erase", Route.Access.ADMIN, this::erase));
  }

  private Response erase(Request request) {
    request.fields();
    Bytes row = CellKey.checkName("row key", request.path("row"));
    RequestId id =
        requireNonNullElseGet(
            request.requestId(), () -> RequestId.random(ThreadLocalRandom.current()));
    long versions =
        cells.router().withDatastore(request.name("datastore"), it -> cells.erase(it, row, id));
    return Response.json(JsonFields.MAPPER.createObjectNode().put("versions", versions));
  }
}
