package dev.cellar.cells;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.filter.FilterParser;
import dev.cellar.http.JsonFields;
import dev.cellar.http.PageCursors;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.http.meters.Action;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonPatch;
import dev.cellar.json.JsonText;
import dev.cellar.json.MergePatch;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Quorum;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.shard.scan.WalkRequest;
import dev.cellar.util.Blocking;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The routes for one cell, its history, one row, and all rows. */
public record CellRoutes(CellService cells) {
  private static final String DATASTORE = " /v1/datastores/{datastore}";
  private static final String ROWS = DATASTORE + "/rows";
  private static final String CELL = ROWS + "/{row}/{column}";

  /** A cache must ask before each use, and a proxy that compressed would weaken the ETag. */
  private static final String CACHE_CONTROL = "no-cache, no-transform";

  public List<Route> routes() {
    return List.of(
        Route.of("GET" + CELL, Route.Access.READ, handler(Call::get))
            .taking("version", "asOf", "consistency", "r")
            .with(Route.Trait.CONDITIONAL)
            .with(Route.Trait.QUICK)
            .countedAs(Action.GET),
        writeRoute(CellOp.Kind.PUT).taking("version", "ttl", "where", "w"),
        writeRoute(CellOp.Kind.PATCH)
            .taking("version", "ttl", "where", "w")
            .with(Route.Trait.JSON_PATCH),
        writeRoute(CellOp.Kind.DELETE).taking("version", "where", "w"),
        scanRoute(CELL + "/history", Call::history).taking("limit", "after", "consistency", "r"),
        scanRoute(ROWS + "/{row}", Call::row)
            .taking("from", "to", "descending", "asOf", "limit", "after", "consistency", "r"),
        // Browsers resolve the keys "." and ".." in a path, even as %2E, so these take a query.
        scanRoute(DATASTORE + "/history", Call::history)
            .taking("row", "column", "limit", "after", "consistency"),
        scanRoute(DATASTORE + "/row", Call::row).taking("row", "limit", "after", "consistency"),
        scanRoute(ROWS, Call::rows)
            .taking("from", "to", "descending", "asOf", "limit", "after", "consistency", "r"));
  }

  private Route writeRoute(CellOp.Kind kind) {
    return Route.of(kind.name() + CELL, Route.Access.WRITE, handler(call -> call.write(kind)))
        .withBodyUpTo(JsonText.MAX_BODY_BYTES)
        .with(Route.Trait.CONDITIONAL)
        .countedAs(actionOf(kind));
  }

  private Route scanRoute(String path, Function<Call, Response> work) {
    return Route.of("GET" + path, Route.Access.READ, handler(work)).countedAs(Action.SCAN);
  }

  private Function<Request, Response> handler(Function<Call, Response> work) {
    return request -> serve(cells, request, work);
  }

  /** Finds the request's datastore, and runs work on it with the request's own R and W. */
  static <R> R serve(CellService cells, Request request, Function<Call, R> work) {
    Preconditions conditions = Preconditions.of(request);
    String name = request.name("datastore");
    int r = request.number("r", 1, Quorum.MAX_REPLICAS).orElse(0L).intValue();
    int w = request.number("w", 1, Quorum.MAX_REPLICAS).orElse(0L).intValue();
    return cells
        .router()
        .withDatastore(
            name, it -> work.apply(new Call(request, conditions, it, cells.withQuorum(it, r, w))));
  }

  public static Action actionOf(CellOp.Kind kind) {
    return switch (kind) {
      case GET, CHECK -> Action.GET;
      case PUT -> Action.PUT;
      case PATCH, UPDATE -> Action.PATCH;
      case DELETE -> Action.DELETE;
    };
  }

  /** Tells a client that routes by itself when its map is out of date. */
  static Response marked(Response response, CellService.Answers answers) {
    return answers.forwarded() ? response.with("Cellar-Forwarded", "true") : response;
  }

  /** One request on its datastore. */
  record Call(
      Request request, Preconditions conditions, DatastoreDescriptor datastore, CellService cells) {

    private Response get() {
      CellKey key = unplacedKey();
      long version = request.number("version", 1, CellOp.MAX_READ_VERSION).orElse(0L);
      long asOf = asOf();
      if (version == 0 && asOf == 0) {
        return run(CellOp.get(key));
      }
      if (version != 0 && asOf != 0) {
        throw ProblemException.badRequest("give version or asOf, not both");
      }
      Blocking.expect();
      ReadVersion read = new ReadVersion(datastore.id(), placed(key), version, asOf, consistency());
      return respond(CellOp.get(key), cells.version(datastore, read));
    }

    private Response write(CellOp.Kind method) {
      CellKey key = unplacedKey();
      Bytes body = method == CellOp.Kind.DELETE ? null : JsonText.checkBody(request.body());
      boolean update = method == CellOp.Kind.PATCH && request.hasJsonPatch();
      if (update) {
        JsonPatch.parse(request.body());
      } else if (method == CellOp.Kind.PATCH) {
        MergePatch.check(request.body());
      }
      return run(
          new CellOp(
              update ? CellOp.Kind.UPDATE : method,
              key,
              body,
              conditions
                  .forWrite()
                  .and(request.queryBytes("where").map(FilterParser::parse).orElse(null)),
              request.number("version", 1, CellOp.MAX_VERSION).orElse(0L),
              JsonFields.ttl(request.query("ttl")),
              request.requestId(),
              body != null && request.prefersRepresentation(),
              List.of()));
    }

    private Response run(CellOp op) {
      CellService.Answers answers = cells.run(datastore, List.of(op), false, consistency());
      return marked(respond(op, answers.outcomes().getFirst()), answers);
    }

    private Response respond(CellOp op, Outcome outcome) {
      return switch (outcome) {
        case Outcome.Found(var cell) -> conditions.forRead(cell.position(), whole(cell));
        case Outcome.Written written -> acknowledge(op, written);
        case Outcome.Checked _ -> throw new IllegalStateException("only a batch has checks");
        case Outcome.Failed(var problem) -> Response.problem(problem, null);
        case Outcome.Aborted(var index, var problem) -> Response.problem(problem, index);
      };
    }

    private Response history() {
      CellKey key = unplacedKey();
      long from = request.query("after").map(this::versionAfter).orElse(Long.MAX_VALUE);
      ReadHistory read =
          new ReadHistory(datastore.id(), placed(key), from, request.limit(), consistency());
      ReadHistory.Page page = cells.history(datastore, read);
      return CellJson.page(
          request,
          page.cells(),
          page.more() ? page.cells().getLast().version() + "." + datastore.id() : null);
    }

    /** A history's cursor is the last version listed and, since format 2, the datastore's id. */
    private long versionAfter(String cursor) {
      String[] parts = cursor.split("\\.", 2);
      if (parts.length == 2) {
        requireIssuer(JsonFields.inRange("after", parts[1], 1, Long.MAX_VALUE));
      }
      return JsonFields.inRange("after", parts[0], 1, Long.MAX_VALUE) - 1;
    }

    /** A cursor of a dropped datastore would skip cells of the one that has its name now. */
    private void requireIssuer(long issuer) {
      if (issuer == 0 || issuer == datastore.id()) {
        return;
      }
      if (cells.router().freshDatastore(datastore.name()).id() == issuer) {
        throw ProblemException.datastoreDropped(); // This node was behind, and starts again.
      }
      throw ProblemException.badRequest(
          "after belongs to another datastore, or to a dropped one of this name; start again");
    }

    private Response row() {
      Bytes row = CellKey.checkName("row key", request.path("row"));
      Bytes token = cells.partitioner().of(datastore, row, consistency());
      return scan(row, KeyRange.row(token, row), column -> new CellKey(token, row, column));
    }

    private Response rows() {
      if (request.flag("descending")) {
        requireRowOrder("descending needs");
      }
      return scan(null, KeyRange.ALL, this::firstKeyOf);
    }

    private void requireRowOrder(String subject) {
      if (datastore.settings().partitioning() != Partitioning.RANGE) {
        throw new ProblemException(
            ErrorCode.UNSUPPORTED,
            subject + " a datastore with range partitioning; this one keeps its rows in no order");
      }
    }

    private CellKey firstKeyOf(Bytes row) {
      requireRowOrder("from and to need");
      return new CellKey(datastore.settings().token(row), row, Bytes.EMPTY);
    }

    /** {@code boundary} gives the first key at or after a value of {@code from} or {@code to}. */
    private Response scan(@Nullable Bytes row, KeyRange whole, Function<Bytes, CellKey> boundary) {
      Function<Bytes, CellKey> bound =
          it -> boundary.apply(it.prefix(CellKey.MAX_COLUMN_BYTES + 1));
      Optional<ScanCursor> after =
          request.query("after").map(text -> PageCursors.decode("after", text, ScanCursor.class));
      after.ifPresent(cursor -> requireIssuer(cursor.datastore()));
      KeyRange range =
          whole
              .startingAt(request.queryBytes("from").map(bound).orElse(whole.from()))
              .endingBefore(request.queryBytes("to").map(bound).orElse(null));
      int limit = request.scanLimit();
      // A first page is kept short, so that it need not wait for the budget of long scans.
      boolean bulk = after.isPresent() && limit > Request.DEFAULT_LIMIT;
      WalkRequest start =
          new WalkRequest(
              datastore.id(),
              ScanPlace.at(range),
              order(row != null),
              Snapshot.asOf(asOf()),
              consistency(),
              bulk);
      WalkRequest walk = after.map(cursor -> cursor.resume(start, row)).orElse(start);
      Scan.Page page =
          cells.scan(datastore, walk, bulk ? limit : Math.min(limit, Scan.ENOUGH_CELLS));
      ScanCursor next = ScanCursor.after(page, walk, row);
      return CellJson.page(request, page.cells(), next == null ? null : PageCursors.encode(next));
    }

    private WalkRequest.Order order(boolean oneRow) {
      if (request.flag("descending")) {
        return WalkRequest.Order.DESCENDING;
      }
      return oneRow || datastore.settings().partitioning() == Partitioning.RANGE
          ? WalkRequest.Order.ASCENDING
          : WalkRequest.Order.ANY;
    }

    /** The key in the path, with no token yet. */
    private CellKey unplacedKey() {
      return new CellKey(
          Bytes.EMPTY,
          CellKey.checkName("row key", request.path("row")),
          CellKey.checkColumn(request.path("column")));
    }

    private CellKey placed(CellKey key) {
      Bytes token = cells.partitioner().of(datastore, key.row(), consistency());
      return new CellKey(token, key.row(), key.column());
    }

    private ReadConsistency consistency() {
      return request.choice("consistency", ReadConsistency.class).orElse(ReadConsistency.STRONG);
    }

    /** The time to read as of, or 0 for the latest. */
    private long asOf() {
      return request.query("asOf").map(text -> Math.max(1, Times.parse("asOf", text))).orElse(0L);
    }
  }

  private static Response whole(CellVersion cell) {
    Response response =
        tagged(requireNonNull(cell.body()), cell.position())
            .with("Cellar-Version", Long.toString(cell.version()));
    if (cell.time() != cell.position()) {
      response = response.with("Cellar-Time", Times.format(cell.time()));
    }
    return cell.expires() == 0
        ? response
        : response.with("Cellar-Expires", Times.format(cell.expires()));
  }

  private static Response acknowledge(CellOp op, Outcome.Written written) {
    JsonBuffer out = new JsonBuffer(CellJson.HEADING_BYTES).append('{');
    Response response =
        tagged(CellJson.members(out, op, written).append('}').toBytes(), written.position());
    return op.returnsBody() && (!op.patches() || written.body() != null)
        ? response.with("Preference-Applied", "return=representation")
        : response;
  }

  private static Response tagged(Bytes json, long position) {
    return Response.json(json)
        .with("ETag", Preconditions.etag(position))
        .with("Cache-Control", CACHE_CONTROL);
  }
}
