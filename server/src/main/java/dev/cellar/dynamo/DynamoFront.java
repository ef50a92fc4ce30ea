package dev.cellar.dynamo;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.audit.AuditTrail;
import dev.cellar.catalog.NodeClock;
import dev.cellar.cells.CellService;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.item.DynamoException;
import dev.cellar.json.JsonText;
import dev.cellar.util.Blocking;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Takes the requests of DynamoDB's API, and runs the operation that each names. */
public final class DynamoFront {
  private final Map<String, Operation> operations = new HashMap<>();
  private final Tables tables;

  public DynamoFront(CellService cells, NodeClock clock, AuditTrail trail) {

    tables = new Tables(cells.router());
    List<Operation> all = new ArrayList<>();
    all.addAll(new TableOperations(cells.router(), clock).operations());
    all.addAll(new QueryOperations(cells.router()).operations());
    ItemStore items = new ItemStore(cells);
    ItemTransactions transactions = new ItemTransactions(items, clock);
    all.addAll(new ItemOperations(items).operations());
    all.addAll(new BatchOperations(items).operations());
    all.addAll(new TransactOperations(transactions).operations());
    all.addAll(new StatementOperations(items, transactions).operations());
    all.forEach(
        operation -> operations.put(operation.target(), TableEvents.audited(operation, trail)));
    all.addAll(new StreamOperations(cells.router(), clock).operations());
    all.addAll(TimeToLive.operations());
    all.forEach(operation -> operations.put(operation.target(), operation));
  }

  public Route route() {
    return Route.of("POST /", Route.Access.ADMIN, this::answer)
        .withBodyUpTo(Limits.MAX_BODY_BYTES)
        .with(Route.Trait.QUICK);
  }

  private Response answer(Request request) {
    try {
      String target = request.header("X-Amz-Target").orElse("");
      Operation operation = operations.get(target);
      if (operation == null) {
        throw new DynamoException(
            Answers.UNKNOWN_OPERATION,
            "Cellar does not support the operation '" + JsonText.brief(target) + "'");
      }
      if (!operation.quick()) {
        Blocking.expect();
      }
      WriteDoubt doubt = new WriteDoubt();
      return Answers.of(200, doubt.track(() -> run(operation, request)));
    } catch (DynamoException e) {
      return Answers.of(e);
    } catch (ProblemException e) {
      return Answers.of(Answers.translate(e.problem()));
    }
  }

  private Bytes run(Operation operation, Request request) {
    Input input = Input.parse(request.body(), operation.parameters());
    Call call = new Call(request, input, request.grant(), tables);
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
