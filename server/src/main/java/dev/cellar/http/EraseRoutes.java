package dev.cellar.http;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellKey;
import dev.cellar.routing.Cells;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.EraseRow;
import java.util.List;

/** Removing a row with all its history. */
public record EraseRoutes(Cells cells) {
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
                  Bytes token = cells.tokens().of(datastore, row, Consistency.STRONG);
                  EraseRow.Erased result =
                      cells
                          .router()
                          .call(
                              datastore,
                              token,
                              new EraseRow(datastore.id(), token, row),
                              Consistency.STRONG);
                  cells.tokens().erase(datastore, row);
                  return result;
                });
    return Response.json(Fields.MAPPER.createObjectNode().put("versions", erased.versions()));
  }
}
