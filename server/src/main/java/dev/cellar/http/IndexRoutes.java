package dev.cellar.http;

import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Json;
import dev.cellar.index.Index;
import dev.cellar.index.IndexDefinition;
import dev.cellar.index.IndexProgress;
import dev.cellar.index.Indexes;
import dev.cellar.index.Query;
import dev.cellar.index.Verifier;
import dev.cellar.raft.Parallel;
import dev.cellar.routing.ShardReads;
import dev.cellar.shard.Consistency;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Creating, showing, dropping, querying and verifying indexes. */
public record IndexRoutes(Indexes indexes, ShardReads reads) {
  private static final String ALL = " /v1/datastores/{datastore}/indexes";
  private static final String ONE = ALL + "/{index}";
  private static final Set<String> QUERY_MEMBERS =
      Set.of("where", "consistency", "descending", "limit", "after");
  private static final int SETTING_BYTES = 8192;

  private enum Spread {
    HASH,
    RANGE
  }

  public List<Route> routes() {
    return List.of(
        Route.of("GET" + ALL, Route.Access.READ, this::list).taking("limit", "after"),
        Route.of("PUT" + ONE, Route.Access.ADMIN, this::create),
        Route.of(
            "GET" + ONE,
            Route.Access.READ,
            request ->
                Response.json(
                    describe(indexes.get(request.name("datastore"), request.name("index"))))),
        Route.of("DELETE" + ONE, Route.Access.ADMIN, this::drop),
        // Any value that can be stored can be asked for.
        Route.of("POST" + ONE + "/query", Route.Access.READ, this::query)
            .withBodyUpTo(Json.MAX_BODY_BYTES + 2 * SETTING_BYTES),
        Route.of("GET" + ONE + "/verify", Route.Access.READ, this::verify).taking("after"));
  }

  private Response list(Request request) {
    return Listing.of(request)
        .page(
            "indexes",
            indexes.list(request.name("datastore")),
            Index::name,
            some -> Parallel.map(some, this::describe));
  }

  private Response create(Request request) {
    Fields given = request.fields("column", "fields", "partitioning", "backfillRate");
    JsonNode paths =
        given
            .value("fields")
            .filter(list -> list.isArray() && list.valueStream().allMatch(JsonNode::isTextual))
            .orElseThrow(() ->
                CellarException.badRequest(
                    "fields must be a list of names, such as [\"city\",\"driver.id\"]"));
    IndexDefinition definition =
        IndexDefinition.checked(
            given
                .text("column")
                .orElseThrow(() ->
                    CellarException.badRequest(
                        "name the column to index, as in \"column\":\"BASE\"")),
            paths.valueStream().map(JsonNode::asText).toList(),
            given.choice("partitioning", Spread.class).orElse(Spread.HASH) == Spread.RANGE);
    Indexes.Created created =
        indexes.create(
            request.name("datastore"),
            request.name("index"),
            definition,
            given.number("backfillRate", 1, 1_000_000_000).map(Long::intValue).orElse(null));
    return Response.json(describe(created.index())).withStatus(created.isNew() ? 201 : 200);
  }

  private Response drop(Request request) {
    indexes.drop(request.name("datastore"), request.name("index"));
    return Response.NO_CONTENT;
  }

  private Response query(Request request) {
    Query query = parseQuery(request.body());
    Query.Page page =
        indexes.withReady(
            request.name("datastore"), request.name("index"), index -> query.run(reads, index));
    Query.Resume next = page.next();
    return CellJson.page(page.cells(), next == null ? null : Cursors.encode(next));
  }

  private Response verify(Request request) {
    Verifier.Resume after =
        request
            .query("after")
            .map(text -> Cursors.decode("after", text, Verifier.Resume.class))
            .orElse(null);
    Verifier.Findings findings =
        indexes.withReady(
            request.name("datastore"),
            request.name("index"),
            index -> new Verifier(reads, index).verify(after));
    ObjectNode json =
        Fields.MAPPER
            .createObjectNode()
            .put("cells", findings.cells())
            .put("entries", findings.entries());
    findings.missing().forEach(json.putArray("missing")::add);
    findings.stray().forEach(json.putArray("stray")::add);
    Verifier.Resume next = findings.next();
    return Response.json(json.put("next", next == null ? null : Cursors.encode(next)));
  }

  /** The conditions stay as text, since a tree would refuse some numbers that cells can hold. */
  private static Query parseQuery(Bytes body) {
    Bytes nothing = Bytes.utf8("{}");
    Map<String, Bytes> members = members(body.length() == 0 ? nothing : body);
    Bytes where = Objects.requireNonNullElse(members.remove("where"), nothing);
    Fields given = new Fields(Fields.MAPPER.createObjectNode());
    members.forEach((name, value) -> {
      if (value.length() > SETTING_BYTES) {
        throw CellarException.badRequest(name + " is far too long");
      }
      given.object().set(name, Fields.tree(value));
    });
    return new Query(
        where,
        given.flag("descending").orElse(false),
        given.choice("consistency", Consistency.class).orElse(Consistency.STRONG),
        given
            .number("limit", 1, Request.MAX_LIMIT)
            .map(Long::intValue)
            .orElse(Request.DEFAULT_LIMIT),
        given
            .text("after")
            .map(text -> Cursors.decode("after", text, Query.Resume.class))
            .orElse(null));
  }

  private static Map<String, Bytes> members(Bytes body) {
    return Json.read(
        body,
        parser -> {
          if (!parser.hasToken(JsonToken.START_OBJECT)) {
            throw CellarException.badRequest("the body must be a JSON object");
          }
          Map<String, Bytes> members = new HashMap<>();
          while (parser.nextToken() == JsonToken.FIELD_NAME) {
            String name = parser.currentName();
            if (!QUERY_MEMBERS.contains(name)) {
              throw Fields.unknown("member", name, QUERY_MEMBERS);
            }
            parser.nextToken();
            if (members.put(name, Json.slice(parser, body)) != null) {
              throw CellarException.badRequest(name + " is given twice");
            }
          }
          return members;
        });
  }

  private ObjectNode describe(Index index) {
    Optional<IndexProgress> progress = indexes.progress(index);
    ObjectNode json =
        Fields.MAPPER
            .createObjectNode()
            .put("name", index.name())
            .put("column", index.definition().column().text());
    index.definition().fields().forEach(json.putArray("fields")::add);
    return json.put("partitioning", Fields.word(index.entries().settings().partitioning()))
        .put("state", index.ready() ? "ready" : "building")
        .put(
            "progress",
            index.ready()
                ? Double.valueOf(1)
                : progress.map(it -> Math.floor(it.share() * 1000) / 1000).orElse(null))
        .put(
            "lagMillis",
            progress.filter(_ -> index.ready()).map(it -> it.lagMicros() / 1000).orElse(null))
        .put("backfillRate", index.backfillRate())
        .put("partitions", index.entries().partitions().size())
        .put(
            "bytes", reads.router().directory().usage().byDatastore().getOrDefault(index.id(), 0L));
  }
}
