package dev.cellar.cluster;

import static dev.cellar.http.Route.Access.ADMIN;
import static dev.cellar.http.Route.Access.READ;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.admin.NodeAdminState;
import dev.cellar.api.admin.PinResult;
import dev.cellar.api.admin.RecoveryReport;
import dev.cellar.api.admin.SplitResult;
import dev.cellar.auth.ApiTokens;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Partition;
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
import dev.cellar.json.JsonWriter;
import dev.cellar.model.CellKey;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.Partitioner;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Times;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The orchestrator's explanations and settings, and operators' commands. */
public record OperatorRoutes(ShardRouter router, Partitioner tokens, QuorumRecovery recovery) {
  private static final String PIN = " /v1/datastores/{datastore}/pins/{key}";

  /** A split reads the keys of half a partition. */
  private static final long SPLIT_MILLIS = 120_000;

  private static final int MOST_ADDED_NODES = 1000;
  private static final String SUSPENDED =
      ", and every API token is suspended until 'cellar token reinstate'";

  private record ShardAdminState(String id, boolean draining) {}

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/plan", READ, this::plan).taking("addNodes", "loseRack", "loseZone"),
        Route.of("GET /v1/reserve", READ, _ -> answer(Reserve.explain(view()))),
        Route.of("GET /v1/settings", READ, _ -> settings(freshCatalog())),
        Route.of("PATCH /v1/settings", ADMIN, this::configure),
        Route.of("PUT /v1/nodes/{node}/drain", ADMIN, request -> drainNode(request, true)),
        Route.of("DELETE /v1/nodes/{node}/drain", ADMIN, request -> drainNode(request, false)),
        Route.of(
            "PUT /v1/nodes/{node}/maintenance",
            ADMIN,
            request -> maintain(request, period(request))),
        Route.of("DELETE /v1/nodes/{node}/maintenance", ADMIN, request -> maintain(request, 0)),
        Route.of("PUT /v1/shards/{shard}/drain", ADMIN, request -> drainShard(request, true)),
        Route.of("DELETE /v1/shards/{shard}/drain", ADMIN, request -> drainShard(request, false)),
        Route.of("GET /v1/shards/{shard}/recovery", ADMIN, request -> recover(request, true)),
        Route.of("POST /v1/shards/{shard}/recovery", ADMIN, request -> recover(request, false)),
        Route.of("POST /v1/datastores/{datastore}/split", ADMIN, this::split)
            .taking("partition", "at"),
        Route.of("PUT" + PIN, ADMIN, request -> pin(request, shard(request))),
        Route.of("DELETE" + PIN, ADMIN, request -> pin(request, null)));
  }

  private Response plan(Request request) {
    Forecast.WhatIf whatIf =
        new Forecast.WhatIf(
            request.number("addNodes", 1, MOST_ADDED_NODES).orElse(0L).intValue(),
            request.query("loseRack").orElse(null),
            request.query("loseZone").orElse(null));
    boolean asIs = whatIf.equals(new Forecast.WhatIf(0, null, null));
    return answer(asIs ? Forecast.next(view()) : Forecast.of(view(), whatIf));
  }

  private Response configure(Request request) {
    JsonNode patch = JsonFields.tree(request.body());
    // Refuses a bad value without the catalog's help.
    SettingsJson.patched(ClusterSettings.DEFAULTS, patch);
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
    return answer(new ShardAdminState(shard, on));
  }

  private Response recover(Request request, boolean dryRun) {
    request.fields();
    List<RecoveryPlan> plans = recovery.recover(request.name("shard"), dryRun);
    return answer(new RecoveryReport(plans.stream().map(this::report).toList()));
  }

  private RecoveryReport.Group report(RecoveryPlan plan) {
    boolean suspends =
        plan.group().equals(Catalog.GROUP)
            && !ApiTokens.of(router.directory().catalog()).tokens().isEmpty();
    return new RecoveryReport.Group(
        plan.group(), plan.survivor(), plan.mayLose() + (suspends ? SUSPENDED : ""));
  }

  private Response split(Request request) {
    request.fields();
    Long partition = request.number("partition", 1, Long.MAX_VALUE).orElse(null);
    Bytes row = request.queryBytes("at").map(key -> CellKey.checkName("row key", key)).orElse(null);
    if (partition != null && row != null) {
      throw ProblemException.badRequest("give either a partition to halve or a row to cut at");
    }
    DatastoreDescriptor datastore = router.freshDatastore(request.name("datastore"));
    datastore.settings().requireLeader("splitting partitions");
    Bytes at = row == null ? null : tokens.of(datastore, row, ReadConsistency.STRONG);
    var halves =
        call(
            new OperatorCommands.SplitNow(datastore.id(), partition, at),
            Deadline.inMillis(SPLIT_MILLIS));
    router.directory().accept(halves.catalog());
    return answer(new SplitResult(halves.partition(), halves.lower(), halves.upper()));
  }

  private Response pin(Request request, @Nullable String shard) {
    DatastoreDescriptor datastore = router.freshDatastore(request.name("datastore"));
    datastore.settings().requireLeader("pinning a key to a shard");
    Bytes row = rowWith(datastore.settings(), CellKey.checkName("shard key", request.path("key")));
    if (shard != null) {
      OperatorEdits.checkPin(router.directory().catalog(), shard);
    }
    Bytes token =
        shard == null
            ? tokens.of(datastore, row, ReadConsistency.STRONG)
            : tokens.assign(datastore, row, shard);
    router
        .directory()
        .accept(
            call(
                new OperatorCommands.Pin(datastore.id(), token, shard),
                Deadline.inMillis(SPLIT_MILLIS)));
    Partition partition = router.latest(datastore).partitionOf(token);
    return answer(new PinResult(partition.id(), partition.shard(), partition.pinnedTo()));
  }

  /** A range token includes the delimiter, which those who name a shard key leave out. */
  private static Bytes rowWith(DatastoreSettings settings, Bytes key) {
    String delimiter = settings.shardKeyDelimiter();
    return settings.partitioning() == Partitioning.RANGE && delimiter != null
        ? Bytes.utf8(key.text() + delimiter)
        : key;
  }

  private static String shard(Request request) {
    return request
        .fields("shard")
        .text("shard")
        .orElseThrow(() -> ProblemException.badRequest("name the shard, as in {\"shard\":\"s2\"}"));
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
    String until = node.maintenanceUntil() == 0 ? null : Times.format(node.maintenanceUntil());
    return answer(new NodeAdminState(node.id(), node.standing() == Node.Standing.DRAINING, until));
  }

  private static Response answer(Record body) {
    return Response.json(JsonWriter.of(body));
  }

  private Catalog freshCatalog() {
    return router.directory().refresh(ShardRouter.deadline());
  }

  private ClusterView view() {
    return call(new Orchestrator.ReadView(), ShardRouter.deadline()).view();
  }

  private Catalog send(Message<Catalog> order) {
    Catalog changed = call(order, ShardRouter.deadline());
    router.directory().accept(changed);
    return changed;
  }

  private <R> R call(Message<R> message, Deadline deadline) {
    return router.directory().callLeader(Catalog.GROUP, message, deadline);
  }
}
