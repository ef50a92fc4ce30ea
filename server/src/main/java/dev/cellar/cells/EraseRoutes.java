package dev.cellar.cells;

import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.model.CellKey;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.retention.EraseRow;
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
    EraseRow.Erased erased =
        cells
            .router()
            .withDatastore(
                request.name("datastore"),
                datastore -> {
                  if (datastore.settings().leaderless()) {
                    return new EraseRow.Erased(cells.leaderless().erase(datastore, row));
                  }
                  Bytes token = cells.tokens().of(datastore, row, ReadConsistency.STRONG);
                  EraseRow.Erased result =
                      cells
                          .router()
                          .call(
                              datastore,
                              token,
                              new EraseRow(datastore.id(), token, row),
                              ReadConsistency.STRONG);
                  cells.tokens().erase(datastore, row);
                  return result;
                });
    return Response.json(JsonFields.MAPPER.createObjectNode().put("versions", erased.versions()));
  }
}
