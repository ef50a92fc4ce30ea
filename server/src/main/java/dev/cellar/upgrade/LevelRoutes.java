package dev.cellar.upgrade;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.cluster.control.Orchestrator;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import java.util.List;

/** The operator's request to raise the feature level, from HTTP to the catalog's leader. */
public record LevelRoutes(ClusterDirectory directory) {
  @JsonTypeName("RaiseLevel")
  record RaiseLevel(int level) implements Message<Catalog> {}

  public static void serve(Orchestrator leader) {
    leader.serveEdit(RaiseLevel.class, (it, view) -> new LevelChange(view).raiseTo(it.level));
  }

  public List<Route> routes() {
    return List.of(Route.of("PUT /v1/cluster/level", Route.Access.ADMIN, this::raise));
  }

  private Response raise(Request request) {
    long level =
        request
            .fields("level")
            .number("level", 1, Integer.MAX_VALUE)
            .orElseThrow(() -> ProblemException.badRequest("name the level, as in {\"level\":2}"));
    Catalog raised =
        directory.callLeader(Catalog.GROUP, new RaiseLevel((int) level), ShardRouter.deadline());
    directory.accept(raised);
    return Response.json(JsonFields.MAPPER.createObjectNode().put("level", raised.level()));
  }
}
