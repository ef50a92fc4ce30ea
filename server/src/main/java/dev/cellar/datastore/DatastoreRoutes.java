package dev.cellar.datastore;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.api.Units;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.TableSchema;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Listing;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.leaderless.LeaderlessNode;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Quorum;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Creating, listing, changing and dropping datastores, and where they lie. */
public record DatastoreRoutes(DatastoreService datastores, LeaderlessNode ring) {
  private static final String ONE = " /v1/datastores/{datastore}";
  private static final Set<String> CHANGEABLE =
      Set.of("splitSize", "ttl", "keepVersions", "keepFor", "r", "w");

  /** They would take versions away behind the back of a table's stream. */
  private static final Set<String> NOT_FOR_TABLES = Set.of("ttl", "keepVersions");

  private static final long BRIEF_MILLIS = 500;

  private static final long LEAST_SPLIT_BYTES = 1024;
  private static final int MAX_DELIMITER_BYTES = 16;

  /** The kinds of replication. */
  private enum Mode {
    LEADER,
    LEADERLESS
  }

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/datastores", Route.Access.READ, this::list)
            .taking("limit", "after")
            .filtered(),
        Route.of("PUT" + ONE, Route.Access.ADMIN, this::create),
        Route.of("GET" + ONE, Route.Access.READ, it -> Response.json(describe(find(it)))),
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
    String name = request.newName("datastore");
    DatastoreSettings wanted = merge(DatastoreSettings.of(Partitioning.HASH, 0), fields(request));
    DatastoreService.Created created = datastores.create(name, 0, wanted, Map.of());
    DatastoreSettings actual = created.datastore().settings();
    List<String> differences =
        differences(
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
    JsonFields fields = fields(request);
    DatastoreDescriptor after =
        datastores.alter(request.name("datastore"), it -> altered(it, fields));
    return Response.json(describe(announced(after)));
  }

  private static DatastoreDescriptor altered(DatastoreDescriptor datastore, JsonFields fields) {
    DatastoreSettings wanted = merge(datastore.settings(), fields);
    for (String name : differences(datastore.settings(), wanted)) {
      if (!CHANGEABLE.contains(name)) {
        throw ProblemException.badRequest(name + " is fixed when a datastore is created");
      }
      if (TableSchema.isTable(datastore) && NOT_FOR_TABLES.contains(name)) {
        throw new ProblemException(
            ErrorCode.UNSUPPORTED, "a table of DynamoDB's API cannot have the setting " + name);
      }
    }
    return wanted.equals(datastore.settings())
            && datastore.state() == DatastoreDescriptor.State.READY
        ? datastore
        : datastore.altered(wanted, datastore.attachments());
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
    for (String shard : datastore.partitions().stream().map(Partition::shard).distinct().toList()) {
      List<Node> nodes = catalog.nodesOf(shard);
      Optional<Node> leader =
          nodes.stream().filter(node -> node.id().equals(directory.leaderOf(shard))).findAny();
      ObjectNode entry =
          shards.putObject(shard).put("leader", leader.map(Node::address).orElse(null));
      nodes.stream().map(Node::address).distinct().forEach(entry.putArray("replicas")::add);
    }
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
    json.setAll(describe(datastore.settings()));
    if (datastore.settings().leaderless()) {
      return json.put("bytes", ring.bytes(datastore));
    }
    return json.put("partitions", datastore.partitions().size())
        .put("bytes", router().directory().usage().bytesOf(datastore));
  }

  /** A leaderless datastore is described even while the catalog has no leader. */
  private DatastoreDescriptor find(Request request) {
    String name = request.name("datastore");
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

  private static JsonFields fields(Request request) {
    return request.fields(
        "partitioning",
        "partitions",
        "shardKeyDelimiter",
        "splitSize",
        "ttl",
        "keepVersions",
        "keepFor",
        "mode",
        "n",
        "r",
        "w");
  }

  /** Applies the members that are there. One that is null goes back to its default. */
  private static DatastoreSettings merge(DatastoreSettings base, JsonFields fields) {
    Quorum quorum = quorum(base.quorum(), fields);
    long splitBytes =
        fields.has("splitSize") ? DatastoreSettings.DEFAULT_SPLIT_BYTES : base.splitBytes();
    DatastoreSettings merged =
        new DatastoreSettings(
            fields.choice("partitioning", Partitioning.class).orElse(base.partitioning()),
            count(fields, "partitions", DatastoreSettings.MAX_PARTITIONS, base.partitions()),
            fields.has("shardKeyDelimiter")
                ? fields.text("shardKeyDelimiter").map(DatastoreRoutes::delimiter).orElse(null)
                : base.shardKeyDelimiter(),
            fields
                .value("splitSize")
                .map(DatastoreRoutes::splitBytes)
                .orElse(quorum != null ? 0 : splitBytes),
            fields.has("ttl")
                ? JsonFields.ttl(fields.value("ttl").map(JsonNode::asText))
                : base.ttlMicros(),
            fields.has("keepVersions")
                ? count(fields, "keepVersions", Integer.MAX_VALUE, 0)
                : base.keepVersions(),
            fields.has("keepFor") ? keepFor(fields) : base.keepForMicros(),
            quorum);
    if (merged.partitioning() == Partitioning.LOOKUP) {
      merged.requireLeader("lookup partitioning");
    }
    if (merged.splitBytes() != 0) {
      merged.requireLeader("splitting partitions");
    }
    if (merged.keepForMicros() != 0) {
      merged.requireLeader("keepFor");
    }
    return merged;
  }

  private static long keepFor(JsonFields fields) {
    Optional<Long> micros = fields.duration("keepFor");
    if (micros.equals(Optional.of(0L))) {
      throw ProblemException.badRequest("keepFor must be above zero; null keeps all history");
    }
    return micros.orElse(0L);
  }

  private static ObjectNode describe(DatastoreSettings settings) {
    Quorum quorum = settings.quorum();
    ObjectNode json =
        JsonFields.MAPPER
            .createObjectNode()
            .put("mode", JsonFields.word(quorum == null ? Mode.LEADER : Mode.LEADERLESS))
            .put("partitioning", JsonFields.word(settings.partitioning()))
            .put("partitions", settings.partitions())
            .put("shardKeyDelimiter", settings.shardKeyDelimiter())
            .put(
                "splitSize",
                settings.splitBytes() == 0 ? "off" : Units.SIZE.format(settings.splitBytes()))
            .put(
                "ttl",
                settings.ttlMicros() == 0 ? null : Units.DURATION.format(settings.ttlMicros()))
            .put(
                "keepVersions",
                settings.keepVersions() == 0 ? null : Integer.valueOf(settings.keepVersions()))
            .put(
                "keepFor",
                settings.keepForMicros() == 0
                    ? null
                    : Units.DURATION.format(settings.keepForMicros()));
    return quorum == null
        ? json
        : json.put("n", quorum.n()).put("r", quorum.r()).put("w", quorum.w());
  }

  /** The names of the settings in which two differ. */
  private static List<String> differences(DatastoreSettings first, DatastoreSettings second) {
    ObjectNode other = describe(second);
    return describe(first).properties().stream()
        .filter(it -> !it.getValue().equals(other.get(it.getKey())))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** R and W default to a majority of N. */
  private static @Nullable Quorum quorum(@Nullable Quorum base, JsonFields fields) {
    if (fields.choice("mode", Mode.class).map(mode -> mode == Mode.LEADER).orElse(base == null)) {
      for (String name : List.of("n", "r", "w")) {
        if (fields.value(name).isPresent()) {
          throw ProblemException.badRequest(
              name + " is for leaderless datastores; it needs \"mode\":\"leaderless\"");
        }
      }
      return null;
    }
    int n =
        count(fields, "n", Quorum.MAX_REPLICAS, base == null ? Quorum.DEFAULT_REPLICAS : base.n());
    Quorum majority = Quorum.majorityOf(n);
    Quorum kept = base == null || base.n() != n ? majority : base;
    return new Quorum(
        n,
        count(fields, "r", Quorum.MAX_REPLICAS, (fields.has("r") ? majority : kept).r()),
        count(fields, "w", Quorum.MAX_REPLICAS, (fields.has("w") ? majority : kept).w()));
  }

  private static int count(JsonFields fields, String name, int most, int otherwise) {
    return fields.number(name, 1, most).map(Long::intValue).orElse(otherwise);
  }

  private static String delimiter(String text) {
    Bytes bytes = Bytes.utf8(text);
    if (text.isEmpty() || bytes.length() > MAX_DELIMITER_BYTES || !bytes.text().equals(text)) {
      throw ProblemException.badRequest(
          "shardKeyDelimiter must be 1 to " + MAX_DELIMITER_BYTES + " bytes of UTF-8");
    }
    return text;
  }

  private static long splitBytes(JsonNode value) {
    if (value.asText().equals("off")) {
      return 0;
    }
    long bytes = ProblemException.translating(() -> Units.SIZE.parse("splitSize", value.asText()));
    if (bytes < LEAST_SPLIT_BYTES) {
      throw ProblemException.badRequest(
          "splitSize must be \"off\" or at least " + Units.SIZE.format(LEAST_SPLIT_BYTES));
    }
    return bytes;
  }
}
