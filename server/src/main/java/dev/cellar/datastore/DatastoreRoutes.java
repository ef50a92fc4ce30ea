package dev.cellar.datastore;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Partition;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Listing;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.leaderless.LeaderlessNode;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Creating, listing, changing and dropping datastores, and their partition maps. */
public record DatastoreRoutes(DatastoreService datastores, LeaderlessNode ring) {
  private static final String ONE = " /v1/datastores/{datastore}";
  private static final Set<String> CHANGEABLE =
      Set.of("splitSize", "ttl", "keepVersions", "r", "w");

  private static final long BRIEF_MILLIS = 500;

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/datastores", Route.Access.READ, this::list)
            .taking("limit", "after")
            .filtered(),
        Route.of("PUT" + ONE, Route.Access.ADMIN, this::create),
        Route.of(
            "GET" + ONE,
            Route.Access.READ,
            request -> Response.json(describe(find(request.name("datastore"))))),
        Route.of("PATCH" + ONE, Route.Access.ADMIN, this::alter),
        Route.of("DELETE" + ONE, Route.Access.ADMIN, this::drop),
        Route.of("GET" + ONE + "/map", Route.Access.READ, this::map));
  }

  private Response list(Request request) {
    Listing listing = Listing.of(request);
    List<DatastoreDescriptor> visible =
        router().directory().refresh(ShardRouter.deadline()).datastores().values().stream()
            .filter(it -> it.madeByUser() && it.usable() && request.grant().covers(it.name()))
            .sorted(Comparator.comparing(DatastoreDescriptor::name))
            .toList();
    return listing.page(
        "datastores",
        visible,
        DatastoreDescriptor::name,
        some -> some.stream().map(this::describe).toList());
  }

  private Response create(Request request) {
    String name = request.name("datastore");
    DatastoreSettings wanted =
        DatastoreJson.merge(
            DatastoreSettings.of(Partitioning.HASH, 0), DatastoreJson.fields(request));
    DatastoreService.Created created = datastores.create(name, 0, wanted, Map.of());
    DatastoreSettings actual = created.datastore().settings();
    List<String> differences =
        DatastoreJson.differences(
            actual, wanted.partitions() == 0 ? wanted.withPartitions(actual.partitions()) : wanted);
    if (!differences.isEmpty()) {
      throw new ProblemException(
          ErrorCode.DATASTORE_EXISTS,
          "'%s' exists with another %s".formatted(name, String.join(" and ", differences)));
    }
    return Response.json(describe(announced(created.datastore())))
        .withStatus(created.isNew() ? 201 : 200);
  }

  private Response alter(Request request) {
    JsonFields fields = DatastoreJson.fields(request);
    return Response.json(
        describe(
            announced(
                datastores.alter(
                    request.name("datastore"),
                    datastore -> {
                      DatastoreSettings wanted = DatastoreJson.merge(datastore.settings(), fields);
                      for (String name : DatastoreJson.differences(datastore.settings(), wanted)) {
                        if (!CHANGEABLE.contains(name)) {
                          throw ProblemException.badRequest(
                              name + " is fixed when a datastore is created");
                        }
                      }
                      return wanted.equals(datastore.settings())
                              && datastore.state() == DatastoreDescriptor.State.READY
                          ? datastore
                          : datastore.altered(wanted, datastore.attachments());
                    }))));
  }

  private Response drop(Request request) {
    DatastoreDescriptor datastore = router().freshDatastore(request.name("datastore"));
    datastores.drop(datastore);
    announced(datastore);
    return Response.NO_CONTENT;
  }

  private Response map(Request request) {
    DatastoreDescriptor datastore = router().datastore(request.name("datastore"));
    ClusterDirectory directory = router().directory();
    Catalog catalog = directory.catalog();
    ObjectNode map =
        JsonFields.MAPPER
            .createObjectNode()
            .put("epoch", catalog.epoch())
            .put("partitioning", JsonFields.word(datastore.settings().partitioning()))
            .put("shardKeyDelimiter", datastore.settings().shardKeyDelimiter());
    ArrayNode partitions = map.putArray("partitions");
    datastore.partitions().forEach(partition -> describe(partition, partitions.addObject()));
    ObjectNode shards = map.putObject("shards");
    datastore.partitions().stream()
        .map(Partition::shard)
        .distinct()
        .forEach(shard -> {
          List<Node> nodes = catalog.nodesOf(shard);
          ObjectNode entry =
              shards
                  .putObject(shard)
                  .put(
                      "leader",
                      nodes.stream()
                          .filter(node -> node.id().equals(directory.leaderOf(shard)))
                          .map(Node::address)
                          .findAny()
                          .orElse(null));
          nodes.stream().map(Node::address).distinct().forEach(entry.putArray("replicas")::add);
        });
    catalog.nodes().values().stream()
        .map(Node::address)
        .distinct()
        .forEach(map.putArray("nodes")::add);
    return Response.json(map);
  }

  public static ObjectNode describe(Partition partition, ObjectNode json) {
    Bytes to = partition.range().to();
    return json.put("id", partition.id())
        .put("from", partition.range().from().hex())
        .put("to", to == null ? null : to.hex())
        .put("shard", partition.shard())
        .put("pinnedTo", partition.pinnedTo());
  }

  private ObjectNode describe(DatastoreDescriptor datastore) {
    ObjectNode json = JsonFields.MAPPER.createObjectNode().put("name", datastore.name());
    json.setAll(DatastoreJson.of(datastore.settings()));
    if (datastore.settings().leaderless()) {
      return json.put("bytes", ring.bytes(datastore));
    }
    return json.put("partitions", datastore.partitions().size())
        .put("bytes", router().directory().usage().byDatastore().getOrDefault(datastore.id(), 0L));
  }

  /** A leaderless datastore is described even while the catalog has no leader. */
  private DatastoreDescriptor find(String name) {
    DatastoreDescriptor known = router().directory().catalog().datastores().get(name);
    if (known == null || !known.settings().leaderless()) {
      return router().freshDatastore(name);
    }
    try {
      router().directory().refresh(Deadline.inMillis(BRIEF_MILLIS));
    } catch (ProblemException _) {
      // This node's own catalog will do.
    }
    return router().datastore(name);
  }

  /** No shard speaks for a leaderless datastore, so every node is told of a change to it. */
  private DatastoreDescriptor announced(DatastoreDescriptor datastore) {
    if (datastore.settings().leaderless()) {
      ring.announce(router().directory().catalog());
    }
    return datastore;
  }

  private ShardRouter router() {
    return datastores.router();
  }
}
