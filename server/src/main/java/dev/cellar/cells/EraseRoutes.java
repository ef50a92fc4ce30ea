package dev.cellar.cells;

import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.model.CellKey;
import dev.cellar.util.Bytes;
import java.util.List;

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
    long versions =
        cells.router().withDatastore(request.name("datastore"), it -> cells.erase(it, row));
    return Response.json(JsonFields.MAPPER.createObjectNode().put("versions", versions));
  }
}
