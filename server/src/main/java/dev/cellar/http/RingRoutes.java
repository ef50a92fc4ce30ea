package dev.cellar.http;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.Datastore;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.leaderless.RingNode;
import dev.cellar.routing.Router;
import java.util.List;

/** Where a leaderless datastore lies. The node answers by itself, so it works in any split. */
public record RingRoutes(Router router, RingNode ring) {
  public List<Route> routes() {
    return List.of(Route.of("GET /v1/datastores/{datastore}/ring", Route.Access.READ, this::ring));
  }

  private Response ring(Request request) {
    Datastore datastore = router.datastore(request.name("datastore"));
    if (!datastore.settings().leaderless()) {
      throw new CellarException(
          ErrorCode.UNSUPPORTED,
          "only a leaderless datastore lies on the ring; see this one's map");
    }
    JsonNode view = Fields.MAPPER.valueToTree(ring.view(datastore));
    return Response.json(view);
  }
}
