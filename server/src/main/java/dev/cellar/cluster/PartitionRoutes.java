package dev.cellar.cluster;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.cluster.control.OperatorCommands;
import dev.cellar.cluster.plan.OperatorEdits;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.model.CellKey;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.Partitioner;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Splitting a partition, and pinning a shard key. */
public record PartitionRoutes(ShardRouter router, Partitioner tokens) {
  private static final String PIN = " /v1/datastores/{datastore}/pins/{key}";

  /** A split reads the keys of half a partition. */
  private static final long SPLIT_MILLIS = 120_000;

  public List<Route> routes() {
    return List.of(
        Route.of("POST /v1/datastores/{datastore}/split", Route.Access.ADMIN, this::split)
            .taking("partition", "at"),
        Route.of("PUT" + PIN, Route.Access.ADMIN, request -> pin(request, shard(request))),
        Route.of("DELETE" + PIN, Route.Access.ADMIN, request -> pin(request, null)));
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
    OperatorCommands.Halves halves =
        send(new OperatorCommands.SplitNow(datastore.id(), partition, at));
    router.directory().accept(halves.catalog());
    return Response.json(
        JsonFields.MAPPER
            .createObjectNode()
            .put("partition", halves.partition())
            .put("lower", halves.lower())
            .put("upper", halves.upper()));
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
    router.directory().accept(send(new OperatorCommands.Pin(datastore.id(), token, shard)));
    Partition partition = router.latest(datastore).partitionOf(token);
    return Response.json(
        JsonFields.MAPPER
            .createObjectNode()
            .put("partition", partition.id())
            .put("shard", partition.shard())
            .put("pinnedTo", partition.pinnedTo()));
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

  private <R> R send(Message<R> order) {
    return router.directory().callLeader(Catalog.GROUP, order, Deadline.inMillis(SPLIT_MILLIS));
  }
}
