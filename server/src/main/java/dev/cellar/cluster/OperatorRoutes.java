package dev.cellar.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.auth.ApiTokens;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.Event;
import dev.cellar.catalog.Node;
import dev.cellar.cluster.agent.QuorumRecovery;
import dev.cellar.cluster.control.OperatorCommands;
import dev.cellar.cluster.control.Orchestrator;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.cluster.plan.Forecast;
import dev.cellar.cluster.plan.OperatorEdits;
import dev.cellar.cluster.plan.RecoveryPlan;
import dev.cellar.cluster.plan.Reserve;
import dev.cellar.cluster.plan.SettingsJson;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.util.Times;
import java.util.List;

/** The orchestrator's explanations and settings, and operators' commands on nodes and shards. */
public record OperatorRoutes(ClusterDirectory directory, QuorumRecovery rescuer) {
  private static final int MOST_ADDED_NODES = 1000;
  private static final String SUSPENDED =
      ", and every API token is suspended until 'cellar token reinstate'";

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/plan", Route.Access.READ, this::plan)
            .taking("addNodes", "loseRack", "loseZone"),
        Route.of("GET /v1/events", Route.Access.READ, this::events).taking("limit", "after"),
        Route.of("GET /v1/reserve", Route.Access.READ, _ -> Response.json(Reserve.explain(view()))),
        Route.of(
            "GET /v1/settings",
            Route.Access.READ,
            _ -> settings(directory.refresh(ShardRouter.deadline()))),
        Route.of("PATCH /v1/settings", Route.Access.ADMIN, this::configure),
        Route.of(
            "PUT /v1/nodes/{node}/drain", Route.Access.ADMIN, request -> drainNode(request, true)),
        Route.of(
            "DELETE /v1/nodes/{node}/drain",
            Route.Access.ADMIN,
            request -> drainNode(request, false)),
        Route.of(
            "PUT /v1/nodes/{node}/maintenance",
            Route.Access.ADMIN,
            request -> maintain(request, period(request))),
        Route.of(
            "DELETE /v1/nodes/{node}/maintenance",
            Route.Access.ADMIN,
            request -> maintain(request, 0)),
        Route.of(
            "PUT /v1/shards/{shard}/drain",
            Route.Access.ADMIN,
            request -> drainShard(request, true)),
        Route.of(
            "DELETE /v1/shards/{shard}/drain",
            Route.Access.ADMIN,
            request -> drainShard(request, false)),
        Route.of(
            "GET /v1/shards/{shard}/recovery",
            Route.Access.ADMIN,
            request -> recover(request, true)),
        Route.of(
            "POST /v1/shards/{shard}/recovery",
            Route.Access.ADMIN,
            request -> recover(request, false)));
  }

  private Response plan(Request request) {
    Forecast.WhatIf whatIf =
        new Forecast.WhatIf(
            request.number("addNodes", 1, MOST_ADDED_NODES).orElse(0L).intValue(),
            request.query("loseRack").orElse(null),
            request.query("loseZone").orElse(null));
    boolean asIs = whatIf.equals(new Forecast.WhatIf(0, null, null));
    return Response.json(asIs ? Forecast.next(view()) : Forecast.of(view(), whatIf));
  }

  private Response events(Request request) {
    long before = request.number("after", 1, Long.MAX_VALUE).orElse(Long.MAX_VALUE);
    int limit = request.limit();
    List<Event> rest =
        directory.refresh(ShardRouter.deadline()).events().reversed().stream()
            .filter(event -> event.number() < before)
            .toList();
    ObjectNode page = JsonFields.MAPPER.createObjectNode();
    ArrayNode events = page.putArray("events");
    for (Event event : rest.subList(0, Math.min(limit, rest.size()))) {
      events
          .addObject()
          .put("number", event.number())
          .put("time", Times.format(event.time()))
          .put("kind", event.kind())
          .put("detail", event.detail());
    }
    return Response.json(
        page.put(
            "next", rest.size() > limit ? String.valueOf(rest.get(limit - 1).number()) : null));
  }

  private Response configure(Request request) {
    JsonNode patch = JsonFields.tree(request.body());
    SettingsJson.patched(
        ClusterSettings.DEFAULTS, patch); // Refuses a bad value without the catalog's help.
    return settings(send(new OperatorCommands.ChangeSettings(patch)));
  }

  private Response drainNode(Request request, boolean on) {
    request.fields();
    String name = request.path("node").text();
    return describe(send(new OperatorCommands.DrainNode(name, on)), name);
  }

  private Response maintain(Request request, long micros) {
    String name = request.path("node").text();
    return describe(send(new OperatorCommands.Maintain(name, micros)), name);
  }

  private Response drainShard(Request request, boolean on) {
    request.fields();
    String shard = request.name("shard");
    send(new OperatorCommands.DrainShard(shard, on));
    return Response.json(JsonFields.MAPPER.createObjectNode().put("id", shard).put("draining", on));
  }

  private Response recover(Request request, boolean dryRun) {
    request.fields();
    ObjectNode json = JsonFields.MAPPER.createObjectNode();
    ArrayNode groups = json.putArray("groups");
    for (RecoveryPlan recovery : rescuer.recover(request.name("shard"), dryRun)) {
      groups
          .addObject()
          .put("id", recovery.group())
          .put("survivor", recovery.survivor())
          .put("mayLose", recovery.mayLose() + (suspends(recovery) ? SUSPENDED : ""));
    }
    return Response.json(json);
  }

  private boolean suspends(RecoveryPlan recovery) {
    return recovery.group().equals(Catalog.GROUP)
        && !ApiTokens.of(directory.catalog()).tokens().isEmpty();
  }

  private static long period(Request request) {
    return request
        .fields("for")
        .duration("for")
        .filter(micros -> micros > 0)
        .orElseThrow(() -> ProblemException.badRequest("say for how long, as in {\"for\":\"1h\"}"));
  }

  private static Response settings(Catalog catalog) {
    return Response.json(SettingsJson.of(catalog.settings()));
  }

  private static Response describe(Catalog catalog, String name) {
    Node node = OperatorEdits.node(catalog, name);
    return Response.json(
        JsonFields.MAPPER
            .createObjectNode()
            .put("id", node.id())
            .put("draining", node.standing() == Node.Standing.DRAINING)
            .put(
                "maintenanceUntil",
                node.maintenanceUntil() == 0 ? null : Times.format(node.maintenanceUntil())));
  }

  private ClusterView view() {
    return directory
        .callLeader(Catalog.GROUP, new Orchestrator.ReadView(), ShardRouter.deadline())
        .view();
  }

  private Catalog send(Message<Catalog> order) {
    Catalog changed = directory.callLeader(Catalog.GROUP, order, ShardRouter.deadline());
    directory.accept(changed);
    return changed;
  }
}
