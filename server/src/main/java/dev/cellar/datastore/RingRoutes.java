package dev.cellar.datastore;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.leaderless.LeaderlessNode;
import dev.cellar.routing.ShardRouter;
import java.util.List;

/** Where a leaderless datastore lies. The node answers by itself, so it works in any split. */
public record RingRoutes(ShardRouter router, LeaderlessNode ring) {
  public List<Route> routes() {
    return List.of(Route.of("GET /v1/datastores/{datastore}/ring", Route.Access.READ, this::ring));
  }

  private Response ring(Request request) {
    DatastoreDescriptor datastore = router.datastore(request.name("datastore"));
    if (!datastore.settings().leaderless()) {
      throw new ProblemException(
          ErrorCode.UNSUPPORTED,
          "only a leaderless datastore lies on the ring; see this one's map");
    }
    JsonNode view = JsonFields.MAPPER.valueToTree(ring.view(datastore));
    return Response.json(view);
  }
}
