package dev.cellar.http;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Json;
import dev.cellar.cell.KeyRange;
import dev.cellar.cell.Partitioning;
import dev.cellar.cell.Quorum;
import dev.cellar.routing.Cells;
import dev.cellar.shard.CellOp;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Outcome;
import dev.cellar.shard.ReadHistory;
import dev.cellar.shard.Scan;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;

/** One cell, its history, one row, and all rows. */
public record CellRoutes(Cells cells) {
  private static final String ROWS = " /v1/datastores/{datastore}/rows";
  private static final String CELL = ROWS + "/{row}/{column}";

  public List<Route> routes() {
    return List.of(
        Route.of("GET" + CELL, Route.Access.READ, on(this::get))
            .taking("version", "asOf", "consistency", "r"),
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
        .withBodyUpTo(Json.MAX_BODY_BYTES);
  }

  private Function<Request, Response> on(BiFunction<Request, Datastore, Response> handler) {
    return request ->
        cells
            .router()
            .withDatastore(
                request.name("datastore"), datastore -> handler.apply(request, datastore));
  }

  private Response get(Request request, Datastore datastore) {
    CellKey key = unplacedKey(request);
    long version = version(request);
    long asOf = request.asOf();
    if (version == 0 && asOf == 0) {
      return run(request, datastore, CellOp.get(key), request.consistency());
    }
    if (version != 0 && asOf != 0) {
      throw CellarException.badRequest("give version or asOf, not both");
    }
    CellKey placed = cells.key(datastore, key.row(), key.column(), request.consistency());
    return respond(
        tuned(request, datastore)
            .reads(datastore)
            .version(datastore, placed, version, asOf, request.consistency()));
  }

  private Response write(Request request, Datastore datastore, CellOp.Kind kind) {
    Optional<String> ifNoneMatch = request.header("If-None-Match");
    if (ifNoneMatch.isPresent() && !ifNoneMatch.get().equals("*")) {
      throw CellarException.badRequest("If-None-Match on a write must be *");
    }
    CellOp op =
        new CellOp(
            kind,
            unplacedKey(request),
            kind == CellOp.Kind.DELETE ? null : Json.checkBody(request.body()),
            WriteOptions.condition(request.header("If-Match"), ifNoneMatch.isPresent()),
            version(request),
            WriteOptions.ttl(request.query("ttl")),
            WriteOptions.id(request));
    return run(request, datastore, op, Consistency.STRONG);
  }

  private Response history(Request request, Datastore datastore) {
    CellKey key = unplacedKey(request);
    long from =
        request.number("after", 1, Long.MAX_VALUE).map(after -> after - 1).orElse(Long.MAX_VALUE);
    CellKey placed = cells.key(datastore, key.row(), key.column(), request.consistency());
    ReadHistory.Page page =
        tuned(request, datastore)
            .reads(datastore)
            .history(datastore, placed, from, request.limit(), request.consistency());
    return CellJson.page(
        page.cells(), page.more() ? Long.toString(page.cells().getLast().version()) : null);
  }

  private Response row(Request request, Datastore datastore) {
    Bytes row = CellKey.checkName("row key", request.path("row"));
    Bytes token = cells.tokens().of(datastore, row, request.consistency());
    return scan(
        request, datastore, KeyRange.row(token, row), column -> new CellKey(token, row, column));
  }

  private Response rows(Request request, Datastore datastore) {
    DatastoreSettings settings = datastore.settings();
    return scan(
        request,
        datastore,
        KeyRange.ALL,
        row -> {
          if (settings.partitioning() != Partitioning.RANGE) {
            throw new CellarException(
                ErrorCode.UNSUPPORTED,
                "from and to need a datastore with range partitioning; this one keeps its rows in no order");
          }
          return new CellKey(settings.token(row), row, Bytes.EMPTY);
        });
  }

  /** {@code boundary} gives the first key at or after a value of {@code from} or {@code to}. */
  private Response scan(
      Request request, Datastore datastore, KeyRange whole, Function<Bytes, CellKey> boundary) {
    Function<String, Optional<CellKey>> bound =
        name ->
            request
                .queryBytes(name)
                .map(value -> boundary.apply(value.prefix(CellKey.MAX_NAME_BYTES + 1)));
    KeyRange range =
        whole
            .startingAt(bound.apply("from").orElse(whole.from()))
            .endingBefore(bound.apply("to").orElse(null))
            .startingAt(
                request
                    .query("after")
                    .map(text -> Cursors.decode("after", text, CellKey.class))
                    .orElse(whole.from()));
    Scan.Page page =
        tuned(request, datastore)
            .reads(datastore)
            .scan(datastore, range, false, request.asOf(), request.limit(), request.consistency());
    KeyRange rest = page.rest();
    return CellJson.page(page.cells(), rest == null ? null : Cursors.encode(rest.from()));
  }

  private Response run(Request request, Datastore datastore, CellOp op, Consistency consistency) {
    Cells.Answers answers =
        tuned(request, datastore).run(datastore, List.of(op), false, consistency);
    return marked(respond(answers.outcomes().getFirst()), answers);
  }

  private Cells tuned(Request request, Datastore datastore) {
    return cells.withQuorum(datastore, replicas(request, "r"), replicas(request, "w"));
  }

  /** A request's own {@code r} or {@code w}, or 0. */
  static int replicas(Request request, String name) {
    return request.number(name, 1, Quorum.MAX_REPLICAS).orElse(0L).intValue();
  }

  /** Tells a client that routes by itself when its map is out of date. */
  static Response marked(Response response, Cells.Answers answers) {
    return answers.forwarded() ? response.with("Cellar-Forwarded", "true") : response;
  }

  private static Response respond(Outcome outcome) {
    return switch (outcome) {
      case Outcome.Found(var cell) ->
          Response.json(requireNonNull(cell.body()))
              .with("ETag", etag(cell.position()))
              .with("Cellar-Version", Long.toString(cell.version()));
      case Outcome.Written written ->
          Response.json(
                  out -> {
                    out.json().writeStartObject();
                    CellJson.writeMembers(out, written);
                    out.json().writeEndObject();
                  })
              .with("ETag", etag(written.position()));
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

  private static String etag(long position) {
    return "\"" + position + "\"";
  }
}
