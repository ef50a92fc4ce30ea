package dev.cellar.cells;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.PageCursors;
import dev.cellar.http.Preconditions;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.json.JsonText;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Quorum;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.cells.Scan;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One cell, its history, one row, and all rows. */
public record CellRoutes(CellService cells) {
  private static final String ROWS = " /v1/datastores/{datastore}/rows";
  private static final String CELL = ROWS + "/{row}/{column}";

  /** A cache must ask before each use, and a proxy that compressed would weaken the ETag. */
  private static final String CACHE_CONTROL = "no-cache, no-transform";

  public List<Route> routes() {
    return List.of(
        Route.of("GET" + CELL, Route.Access.READ, on(this::get))
            .taking("version", "asOf", "consistency", "r")
            .with(Route.Trait.CONDITIONAL),
        writing("PUT", CellOp.Kind.PUT).taking("version", "ttl", "w"),
        writing("PATCH", CellOp.Kind.PATCH).taking("version", "ttl", "w"),
        writing("DELETE", CellOp.Kind.DELETE).taking("version", "w"),
        Route.of("GET" + CELL + "/history", Route.Access.READ, on(this::history))
            .taking("limit", "after", "consistency", "r"),
        Route.of("GET" + ROWS + "/{row}", Route.Access.READ, on(this::row))
            .taking("from", "to", "asOf", "limit", "after", "consistency", "r"),
        // Browsers resolve the keys "." and ".." in a path, even as %2E, so these take a query.
        Route.of("GET /v1/datastores/{datastore}/history", Route.Access.READ, on(this::history))
            .taking("row", "column", "limit", "after", "consistency"),
        Route.of("GET /v1/datastores/{datastore}/row", Route.Access.READ, on(this::row))
            .taking("row", "limit", "after", "consistency"),
        Route.of("GET" + ROWS, Route.Access.READ, on(this::rows))
            .taking("from", "to", "asOf", "limit", "after", "consistency", "r"));
  }

  private Route writing(String method, CellOp.Kind kind) {
    return Route.of(
            method + CELL,
            Route.Access.WRITE,
            on((request, datastore) -> write(request, datastore, kind)))
        .withBodyUpTo(JsonText.MAX_BODY_BYTES)
        .with(Route.Trait.CONDITIONAL);
  }

  private Function<Request, Response> on(
      BiFunction<Request, DatastoreDescriptor, Response> handler) {
    return request ->
        cells
            .router()
            .withDatastore(
                request.name("datastore"), datastore -> handler.apply(request, datastore));
  }

  private Response get(Request request, DatastoreDescriptor datastore) {
    CellKey key = unplacedKey(request);
    long version = request.number("version", 1, CellOp.MAX_READ_VERSION).orElse(0L);
    long asOf = request.asOf();
    if (version == 0 && asOf == 0) {
      return run(request, datastore, CellOp.get(key), request.consistency());
    }
    if (version != 0 && asOf != 0) {
      throw ProblemException.badRequest("give version or asOf, not both");
    }
    CellKey placed = cells.key(datastore, key.row(), key.column(), request.consistency());
    return respond(
        request,
        tuned(request, datastore)
            .reads(datastore)
            .version(datastore, placed, version, asOf, request.consistency()));
  }

  private Response write(Request request, DatastoreDescriptor datastore, CellOp.Kind kind) {
    CellOp op =
        new CellOp(
            kind,
            unplacedKey(request),
            kind == CellOp.Kind.DELETE ? null : JsonText.checkBody(request.body()),
            request.preconditions().forWrite(),
            version(request),
            WriteParameters.ttl(request.query("ttl")),
            WriteParameters.id(request));
    return run(request, datastore, op, ReadConsistency.STRONG);
  }

  private Response history(Request request, DatastoreDescriptor datastore) {
    CellKey key = unplacedKey(request);
    long from =
        request.query("after").map(it -> versionAfter(it, datastore)).orElse(Long.MAX_VALUE);
    CellKey placed = cells.key(datastore, key.row(), key.column(), request.consistency());
    ReadHistory.Page page =
        tuned(request, datastore)
            .reads(datastore)
            .history(datastore, placed, from, request.limit(), request.consistency());
    return CellJson.page(
        page.cells(), page.more() ? page.cells().getLast().version() + "." + datastore.id() : null);
  }

  /** A history's cursor is the last version listed and, since format 2, the datastore's id. */
  private long versionAfter(String cursor, DatastoreDescriptor datastore) {
    String[] parts = cursor.split("\\.", 2);
    if (parts.length == 2) {
      requireIssuedBy(datastore, JsonFields.inRange("after", parts[1], 1, Long.MAX_VALUE));
    }
    return JsonFields.inRange("after", parts[0], 1, Long.MAX_VALUE) - 1;
  }

  /** A cursor of a dropped datastore would skip cells of the one that has its name now. */
  private void requireIssuedBy(DatastoreDescriptor datastore, long issuer) {
    if (issuer == 0 || issuer == datastore.id()) {
      return;
    }
    if (cells.router().freshDatastore(datastore.name()).id() == issuer) {
      throw ProblemException.datastoreDropped(); // This node was behind, and starts again.
    }
    throw ProblemException.badRequest(
        "after belongs to another datastore, or to a dropped one of this name; start again");
  }

  private Response row(Request request, DatastoreDescriptor datastore) {
    Bytes row = CellKey.checkName("row key", request.path("row"));
    Bytes token = cells.tokens().of(datastore, row, request.consistency());
    return scan(
        request,
        datastore,
        row,
        KeyRange.row(token, row),
        column -> new CellKey(token, row, column));
  }

  private Response rows(Request request, DatastoreDescriptor datastore) {
    DatastoreSettings settings = datastore.settings();
    return scan(
        request,
        datastore,
        null,
        KeyRange.ALL,
        row -> {
          if (settings.partitioning() != Partitioning.RANGE) {
            throw new ProblemException(
                ErrorCode.UNSUPPORTED,
                "from and to need a datastore with range partitioning; this one keeps its rows in no order");
          }
          return new CellKey(settings.token(row), row, Bytes.EMPTY);
        });
  }

  /** {@code boundary} gives the first key at or after a value of {@code from} or {@code to}. */
  private Response scan(
      Request request,
      DatastoreDescriptor datastore,
      @Nullable Bytes row,
      KeyRange whole,
      Function<Bytes, CellKey> boundary) {
    Function<String, Optional<CellKey>> bound =
        name ->
            request
                .queryBytes(name)
                .map(value -> boundary.apply(value.prefix(CellKey.MAX_NAME_BYTES + 1)));
    Optional<ScanCursor> after =
        request.query("after").map(text -> PageCursors.decode("after", text, ScanCursor.class));
    after.ifPresent(cursor -> requireIssuedBy(datastore, cursor.datastore()));
    KeyRange range =
        whole
            .startingAt(bound.apply("from").orElse(whole.from()))
            .endingBefore(bound.apply("to").orElse(null))
            .startingAt(after.map(cursor -> cursor.keyFor(row)).orElse(whole.from()));
    Scan.Page page =
        tuned(request, datastore)
            .reads(datastore)
            .scan(datastore, range, false, request.asOf(), request.limit(), request.consistency());
    KeyRange rest = page.rest();
    return CellJson.page(
        page.cells(),
        rest == null ? null : PageCursors.encode(ScanCursor.at(rest.from(), datastore.id(), row)));
  }

  private Response run(
      Request request, DatastoreDescriptor datastore, CellOp op, ReadConsistency consistency) {
    CellService.Answers answers =
        tuned(request, datastore).run(datastore, List.of(op), false, consistency);
    return marked(respond(request, answers.outcomes().getFirst()), answers);
  }

  private CellService tuned(Request request, DatastoreDescriptor datastore) {
    return cells.withQuorum(datastore, replicas(request, "r"), replicas(request, "w"));
  }

  /** A request's own {@code r} or {@code w}, or 0. */
  static int replicas(Request request, String name) {
    return request.number(name, 1, Quorum.MAX_REPLICAS).orElse(0L).intValue();
  }

  /** Tells a client that routes by itself when its map is out of date. */
  static Response marked(Response response, CellService.Answers answers) {
    return answers.forwarded() ? response.with("Cellar-Forwarded", "true") : response;
  }

  private static Response respond(Request request, Outcome outcome) {
    return switch (outcome) {
      case Outcome.Found(var cell) -> request.preconditions().forRead(cell.position(), whole(cell));
      case Outcome.Written written ->
          Response.json(
                  out -> {
                    out.json().writeStartObject();
                    CellJson.writeMembers(out, written);
                    out.json().writeEndObject();
                  })
              .with("ETag", Preconditions.etag(written.position()))
              .with("Cache-Control", CACHE_CONTROL);
      case Outcome.Failed(var problem) -> Response.problem(problem, null);
      case Outcome.Aborted(var index, var problem) -> Response.problem(problem, index);
    };
  }

  private static CellKey unplacedKey(Request request) {
    return new CellKey(
        Bytes.EMPTY,
        CellKey.checkName("row key", request.path("row")),
        CellKey.checkName("column name", request.path("column")));
  }

  private static long version(Request request) {
    return request.number("version", 1, CellOp.MAX_VERSION).orElse(0L);
  }

  private static Response whole(CellVersion cell) {
    Response response =
        Response.json(requireNonNull(cell.body()))
            .with("ETag", Preconditions.etag(cell.position()))
            .with("Cache-Control", CACHE_CONTROL)
            .with("Cellar-Version", Long.toString(cell.version()));
    return cell.expires() == 0
        ? response
        : response.with("Cellar-Expires", Times.format(cell.expires()));
  }
}
