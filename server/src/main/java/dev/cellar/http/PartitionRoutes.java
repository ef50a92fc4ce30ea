package dev.cellar.http;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Partition;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.Partitioning;
import dev.cellar.orchestrator.Operations;
import dev.cellar.orchestrator.Orders;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import dev.cellar.routing.Router;
import dev.cellar.routing.Tokens;
import dev.cellar.shard.Consistency;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Splitting a partition, and pinning a shard key. */
public record PartitionRoutes(Router router, Tokens tokens) {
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
      throw CellarException.badRequest("give either a partition to halve or a row to cut at");
    }
    Datastore datastore = router.freshDatastore(request.name("datastore"));
    datastore.settings().requireLeader("splitting partitions");
    Bytes at = row == null ? null : tokens.of(datastore, row, Consistency.STRONG);
    Orders.Halves halves = send(new Orders.SplitNow(datastore.id(), partition, at));
    router.directory().accept(halves.catalog());
    return Response.json(
        Fields.MAPPER
            .createObjectNode()
            .put("partition", halves.partition())
            .put("lower", halves.lower())
            .put("upper", halves.upper()));
  }

  private Response pin(Request request, @Nullable String shard) {
    Datastore datastore = router.freshDatastore(request.name("datastore"));
    datastore.settings().requireLeader("pinning a key to a shard");
    Bytes row = rowWith(datastore.settings(), CellKey.checkName("shard key", request.path("key")));
    if (shard != null) {
      Operations.checkPin(router.directory().catalog(), shard);
    }
    Bytes token =
        shard == null
            ? tokens.of(datastore, row, Consistency.STRONG)
            : tokens.assign(datastore, row, shard);
    router.directory().accept(send(new Orders.Pin(datastore.id(), token, shard)));
    Partition partition = router.latest(datastore).partitionOf(token);
    return Response.json(
        Fields.MAPPER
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
        .orElseThrow(() -> CellarException.badRequest("name the shard, as in {\"shard\":\"s2\"}"));
  }

  private <R> R send(Message<R> order) {
    return router.directory().callLeader(Catalog.GROUP, order, Deadline.inMillis(SPLIT_MILLIS));
  }
}
