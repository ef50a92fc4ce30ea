package dev.cellar.index;

import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.cells.CellJson;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Listing;
import dev.cellar.http.PageCursors;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.http.meters.Action;
import dev.cellar.item.KeyAttribute;
import dev.cellar.json.JsonText;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.ShardReads;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Creating, showing, dropping, querying and verifying indexes. */
public record IndexRoutes(IndexService indexes, ShardReads reads) {
  private static final String ALL = " /v1/datastores/{datastore}/indexes";
  private static final String ONE = ALL + "/{index}";
  private static final Set<String> QUERY_MEMBERS =
      Set.of("where", "consistency", "descending", "limit", "after");
  private static final int SETTING_BYTES = 8192;

  private enum EntryPlacement {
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
            .countedAs(Action.QUERY)
            .withBodyUpTo(JsonText.MAX_BODY_BYTES + 2 * SETTING_BYTES),
        Route.of("GET" + ONE + "/verify", Route.Access.READ, this::verify).taking("after"));
  }

  private Response list(Request request) {
    return Listing.of(request)
        .page(
            "indexes",
            indexes.list(request.name("datastore")),
            IndexDescriptor::name,
            some -> Parallel.map(some, this::describe));
  }

  private Response create(Request request) {
    JsonFields given =
        request.fields("column", "fields", "partitioning", "include", "unique", "backfillRate");
    List<String> fields = paths(given, "fields").orElseThrow(() -> notPaths("fields"));
    IndexDefinition definition =
        IndexDefinition.checked(
                given
                    .text("column")
                    .orElseThrow(() ->
                        ProblemException.badRequest(
                            "name the column to index, as in \"column\":\"BASE\"")),
                fields,
                given.choice("partitioning", EntryPlacement.class).orElse(EntryPlacement.HASH)
                    == EntryPlacement.RANGE,
                paths(given, "include").orElse(List.of()))
            .withUnique(given.flag("unique").orElse(false));
    IndexService.Created created =
        indexes.create(
            request.name("datastore"),
            request.newName("index"),
            definition,
            given.number("backfillRate", 1, 1_000_000_000).map(Long::intValue).orElse(null));
    return Response.json(describe(created.index())).withStatus(created.isNew() ? 201 : 200);
  }

  private static Optional<List<String>> paths(JsonFields given, String member) {
    Optional<JsonNode> list = given.value(member);
    if (list.filter(it -> !it.isArray() || !it.valueStream().allMatch(JsonNode::isTextual))
        .isPresent()) {
      throw notPaths(member);
    }
    return list.map(it -> it.valueStream().map(JsonNode::asText).toList());
  }

  private static ProblemException notPaths(String member) {
    return ProblemException.badRequest(
        member + " must be a list of names, such as [\"city\",\"driver.id\"]");
  }

  private Response drop(Request request) {
    String datastore = request.name("datastore");
    if (indexes.get(datastore, request.name("index")).definition().items() != null) {
      throw new ProblemException(
          ErrorCode.UNSUPPORTED, "a table's secondary index is dropped by DynamoDB's UpdateTable");
    }
    indexes.drop(datastore, request.name("index"));
    return Response.NO_CONTENT;
  }

  private Response query(Request request) {
    IndexQuery query = parseQuery(request.body());
    IndexQuery.Page page =
        indexes.withReady(
            request.name("datastore"),
            request.name("index"),
            index -> query.run(reads.router(), index));
    IndexQuery.Resume next = page.next();
    return CellJson.page(request, page.cells(), next == null ? null : PageCursors.encode(next));
  }

  private Response verify(Request request) {
    IndexVerifier.Resume after =
        request
            .query("after")
            .map(text -> PageCursors.decode("after", text, IndexVerifier.Resume.class))
            .orElse(null);
    IndexVerifier.Findings findings =
        indexes.withReady(
            request.name("datastore"),
            request.name("index"),
            index -> new IndexVerifier(reads, index).verify(after));
    ObjectNode json =
        JsonFields.MAPPER
            .createObjectNode()
            .put("cells", findings.cells())
            .put("entries", findings.entries());
    findings.missing().forEach(json.putArray("missing")::add);
    findings.stray().forEach(json.putArray("stray")::add);
    IndexVerifier.Resume next = findings.next();
    return Response.json(json.put("next", next == null ? null : PageCursors.encode(next)));
  }

  /** The conditions stay as text, since a tree would refuse some numbers that cells can hold. */
  private static IndexQuery parseQuery(Bytes body) {
    Bytes nothing = Bytes.utf8("{}");
    Map<String, Bytes> members = members(body.length() == 0 ? nothing : body);
    Bytes where = Objects.requireNonNullElse(members.remove("where"), nothing);
    JsonFields given = new JsonFields(JsonFields.MAPPER.createObjectNode());
    members.forEach((name, value) -> {
      if (value.length() > SETTING_BYTES) {
        throw ProblemException.badRequest(name + " is far too long");
      }
      given.object().set(name, JsonFields.tree(value));
    });
    return new IndexQuery(
        where,
        given.flag("descending").orElse(false),
        given.choice("consistency", ReadConsistency.class).orElse(ReadConsistency.STRONG),
        given
            .number("limit", 1, Request.MAX_LIMIT)
            .map(Long::intValue)
            .orElse(Request.DEFAULT_LIMIT),
        given
            .text("after")
            .map(text -> PageCursors.decode("after", text, IndexQuery.Resume.class))
            .orElse(null));
  }

  private static Map<String, Bytes> members(Bytes body) {
    return JsonText.read(
        body,
        parser -> {
          if (!parser.hasToken(JsonToken.START_OBJECT)) {
            throw ProblemException.badRequest("the body must be a JSON object");
          }
          Map<String, Bytes> members = new HashMap<>();
          while (parser.nextToken() == JsonToken.FIELD_NAME) {
            String name = parser.currentName();
            if (!QUERY_MEMBERS.contains(name)) {
              throw JsonFields.unknown("member", name, QUERY_MEMBERS);
            }
            parser.nextToken();
            if (members.put(name, JsonText.slice(parser, body)) != null) {
              throw ProblemException.badRequest(name + " is given twice");
            }
          }
          return members;
        });
  }

  private ObjectNode describe(IndexDescriptor index) {
    Optional<IndexProgress> progress = indexes.progress(index);
    ItemIndex items = index.definition().items();
    ObjectNode json =
        JsonFields.MAPPER
            .createObjectNode()
            .put("name", index.name())
            .put("column", items == null ? index.definition().column().text() : "*");
    (items == null
            ? index.definition().fields().stream()
            : items.keys().attributes().stream().map(KeyAttribute::name))
        .forEach(json.putArray("fields")::add);
    Objects.requireNonNullElse(index.definition().include(), List.<String>of())
        .forEach(json.putArray("include")::add);
    Optional<UniqueConstraint> constraint = index.constraintIn(index.base());
    boolean built =
        index.ready()
            && (!index.definition().unique()
                || constraint.filter(it -> !it.unfinished()).isPresent());
    String failure = constraint.map(UniqueConstraint::failure).orElse(null);
    json.put("unique", index.definition().unique());
    if (failure != null) {
      json.put("failure", failure);
    }
    constraint
        .filter(it -> !it.duplicates().isEmpty())
        .flatMap(indexes::duplicates)
        .ifPresent(it -> json.set("duplicates", JsonFields.MAPPER.valueToTree(it)));
    return json.put("partitioning", JsonFields.word(index.entries().settings().partitioning()))
        .put("state", failure != null ? "failed" : built ? "ready" : "building")
        .put(
            "progress",
            built
                ? Double.valueOf(1)
                : progress
                    .map(it ->
                        Math.floor(Math.min(it.share(), index.ready() ? 0.99 : 1) * 1000) / 1000)
                    .orElse(null))
        .put(
            "lagMillis",
            progress.filter(_ -> index.ready()).map(it -> it.lagMicros() / 1000).orElse(null))
        .put("backfillRate", index.backfillRate())
        .put("partitions", index.entries().partitions().size())
        .put("bytes", reads.router().directory().usage().bytesOf(index.entries()));
  }
}
