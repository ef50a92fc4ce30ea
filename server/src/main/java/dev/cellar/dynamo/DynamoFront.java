package dev.cellar.dynamo;

import static java.time.format.DateTimeFormatter.RFC_1123_DATE_TIME;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.audit.AuditTrail;
import dev.cellar.auth.Grant;
import dev.cellar.auth.Identity;
import dev.cellar.catalog.NodeClock;
import dev.cellar.cells.CellService;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.http.ForeignApi;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.http.meters.Meters;
import dev.cellar.item.DynamoException;
import dev.cellar.json.JsonText;
import dev.cellar.util.Bytes;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Takes the requests of DynamoDB's API, and runs the operation that each names. */
public final class DynamoFront implements ForeignApi {
  private final Map<String, Route> routes = new HashMap<>();
  private final SignedCallers callers;
  private final Tables tables;

  public DynamoFront(
      CellService cells, NodeClock clock, AuditTrail trail, SignedCallers callers, Meters meters) {
    this.callers = callers;
    tables = new Tables(cells.router());
    List<DynamoOperation> all = new ArrayList<>();
    all.addAll(new TableOperations(cells.router(), clock).operations());
    all.addAll(new QueryOperations(cells.router()).operations());
    ItemStore items = new ItemStore(cells, meters);
    ItemTransactions transactions = new ItemTransactions(items, clock);
    all.addAll(new ItemOperations(items).operations());
    all.addAll(new BatchOperations(items).operations());
    all.addAll(new TransactOperations(transactions).operations());
    all.addAll(new StatementOperations(items, transactions).operations());
    all.addAll(new StreamOperations(cells.router(), clock).operations());
    all.addAll(TimeToLive.operations());
    all.forEach(it -> routes.put(it.target(), route(TableEvents.audited(it, trail))));
  }

  /** It stands for all operations in the table of routes, and answers a request that names none. */
  public static Route root() {
    return Route.of("POST /", Route.Access.ADMIN, DynamoFront::unknown);
  }

  /** It needs no front, so a node that is still starting can give it. */
  public static Response plainRefusal(Problem problem) {
    return Answers.of(Answers.translate(problem));
  }

  @Override
  public Route route(String target) {
    Route route = routes.get(target);
    return route != null ? route : root().withBodyUpTo(Limits.MAX_BODY_BYTES);
  }

  @Override
  public void screen(@Nullable String authorization) {
    callers.screen(authorization);
  }

  @Override
  public Response refusal(Problem problem) {
    Response refusal = plainRefusal(problem);
    return SignedCallers.INVALID.equals(problem.hint())
        ? refusal.with("Date", RFC_1123_DATE_TIME.format(callers.now().atOffset(ZoneOffset.UTC)))
        : refusal;
  }

  /** Its template only labels it in metrics and logs. */
  private Route route(DynamoOperation operation) {
    Route.Access access = Route.Access.valueOf(operation.role().name());
    Route route =
        Route.of("POST /#" + operation.name(), access, request -> answer(operation, request))
            .withBodyUpTo(Limits.MAX_BODY_BYTES);
    route = operation.action() == null ? route : route.countedAs(operation.action());
    return operation.quick() ? route.with(Route.Trait.QUICK) : route;
  }

  private static Response unknown(Request request) {
    String target = request.header(TARGET).orElse("");
    return Answers.of(
        new DynamoException(
            Answers.UNKNOWN_OPERATION,
            "Cellar does not support the operation '" + JsonText.brief(target) + "'"));
  }

  private Response answer(DynamoOperation operation, Request request) {
    Grant grant = request.grant();
    if (grant.role() == Grant.Role.NONE) {
      Identity identity = callers.verify(request::headerLines, request.body());
      request.caller().identify(identity);
      grant = identity.grant();
    }
    grant.require(operation.role());
    try {
      return Answers.of(200, run(operation, request, grant));
    } catch (DynamoException e) {
      return Answers.of(e);
    }
  }

  private Bytes run(DynamoOperation operation, Request request, Grant grant) {
    Input input = Input.parse(request.body(), operation.parameters());
    DynamoCall call = new DynamoCall(request, input, grant, tables);
    try {
      return operation.handler().apply(call);
    } catch (ProblemException e) {
      if (e.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      tables.refresh(); // The name may have passed to a new table.
      return operation.handler().apply(call);
    }
  }
}
