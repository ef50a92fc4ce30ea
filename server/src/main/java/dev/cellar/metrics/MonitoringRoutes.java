package dev.cellar.metrics;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Partition;
import dev.cellar.cluster.agent.HeartbeatSender;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.consumer.Lag;
import dev.cellar.datastore.DatastoreRoutes;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.http.meters.RecentTraffic;
import dev.cellar.index.IndexProgress;
import dev.cellar.json.JsonWriter;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Metrics, and the figures that the dashboard draws. All answer without the catalog's leader. */
public record MonitoringRoutes(
    ShardRouter router,
    HeartbeatSender heartbeats,
    Exposition exposition,
    ClusterTraffic traffic,
    Backlogs backlogs) {

  private static final long VIEW_MILLIS = 1500;
  private static final long USUAL_SECONDS = 60;

  public List<Route> routes() {
    return List.of(
        Route.of("GET /metrics", Route.Access.READ, this::metrics)
            .with(Route.Trait.OUTLASTS_OUTAGES),
        Route.of("GET /v1/traffic", Route.Access.READ, this::history).taking("seconds"),
        Route.of("GET /v1/lag", Route.Access.READ, this::lag).filtered(),
        Route.of("GET /v1/datastores/{datastore}/partitions", Route.Access.READ, this::partitions));
  }

  private Response metrics(Request request) {
    String page = exposition.scrape(request.grant().wholeCluster());
    return Response.of("text/plain; version=0.0.4; charset=utf-8", Bytes.utf8(page));
  }

  private Response history(Request request) {
    long seconds = request.number("seconds", 1, RecentTraffic.KEPT_SECONDS).orElse(USUAL_SECONDS);
    return Response.json(JsonWriter.of(traffic.read(view(), (int) seconds)));
  }

  private Response lag(Request request) {
    Backlogs.All all = backlogs.measure(request.grant());
    ObjectNode json = JsonFields.MAPPER.createObjectNode();
    ArrayNode groups = json.putArray("groups");
    for (Backlogs.OfGroup group : all.groups()) {
      describe(group, groups.addObject().put("datastore", group.source().datastore().name()));
    }
    ArrayNode queues = json.putArray("queues");
    all.queues().forEach(queue -> describe(queue, queues.addObject()));
    ArrayNode indexes = json.putArray("indexes");
    all.indexes().forEach(index -> describe(index, indexes.addObject()));
    return Response.json(json);
  }

  private static void describe(Backlogs.OfGroup group, ObjectNode json) {
    Optional<Lag> lag = Optional.ofNullable(group.lag());
    json.put("name", group.name())
        .put("paused", group.paused())
        .put("lag", lag.map(Lag::changes).orElse(null))
        .put("exact", lag.map(Lag::exact).orElse(null))
        .put("lagSeconds", lag.map(it -> seconds(it.ageMicros())).orElse(null))
        .put("dead", lag.map(Lag::dead).orElse(null))
        .put("held", lag.map(Lag::held).orElse(null))
        .put("resting", lag.map(Lag::resting).orElse(null))
        .put("delayed", lag.map(Lag::delayed).orElse(null))
        .put("stalledPartitions", lag.map(Lag::stalled).orElse(null));
  }

  private static void describe(Backlogs.OfIndex backlog, ObjectNode json) {
    boolean ready = backlog.index().ready();
    Optional<IndexProgress> progress = Optional.ofNullable(backlog.progress());
    json.put("datastore", backlog.index().base().name())
        .put("name", backlog.index().name())
        .put("ready", ready)
        .put("progress", progress.map(it -> ready ? 1.0 : it.share()).orElse(null))
        .put(
            "lagSeconds",
            progress.filter(_ -> ready).map(it -> seconds(it.lagMicros())).orElse(null));
  }

  private Response partitions(Request request) {
    ClusterView view = view();
    DatastoreDescriptor datastore = router.datastore(request.name("datastore"));
    Map<Long, NodeReport.PartitionLoad> loads = view.loads();
    Map<Long, String> targets = new HashMap<>();
    view.catalog().moves().stream()
        .filter(move -> move.phase() == Move.Phase.COPYING)
        .forEach(move -> targets.put(move.partition(), move.to()));
    ObjectNode json = JsonFields.MAPPER.createObjectNode();
    json.put("partitioning", JsonFields.word(datastore.settings().partitioning()));
    ArrayNode partitions = json.putArray("partitions");
    for (Partition partition : datastore.partitions()) {
      Optional<NodeReport.PartitionLoad> load = Optional.ofNullable(loads.get(partition.id()));
      DatastoreRoutes.describe(partition, partitions.addObject())
          .put("movingTo", targets.get(partition.id()))
          .put("bytes", load.map(NodeReport.PartitionLoad::bytes).orElse(null))
          .put("load", load.map(it -> Math.round(it.load())).orElse(null));
    }
    return Response.json(json);
  }

  private ClusterView view() {
    return heartbeats.clusterView(VIEW_MILLIS).view();
  }

  private static double seconds(long micros) {
    return Math.round(micros / 1e3) / 1e3;
  }
}
