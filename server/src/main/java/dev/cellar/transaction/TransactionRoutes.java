package dev.cellar.transaction;

import static dev.cellar.json.JsonBuffer.syntax;

import dev.cellar.api.Limits;
import dev.cellar.auth.Grant;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.cells.BatchRoutes;
import dev.cellar.cells.CellRoutes;
import dev.cellar.cells.NamedOp;
import dev.cellar.cells.TransactionBody;
import dev.cellar.error.Problem;
import dev.cellar.feed.ChangeIds;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.http.meters.Action;
import dev.cellar.http.meters.Meters;
import dev.cellar.json.JsonBuffer;
import dev.cellar.model.CellOp;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The route of transactions. */
public record TransactionRoutes(TransactionService transactions, Meters meters) {
  private static final byte[] RESULTS = syntax("{'results':[");
  private static final byte[] DONE = syntax("{'status':200");
  private static final byte[] ID = syntax(",'id':");
  private static final byte[] VERSION = syntax(",'version':");
  private static final byte[] TIME = syntax("],'time':");
  private static final byte[] REPEATED = syntax(",'repeated':true");

  public List<Route> routes() {
    return List.of(
        Route.of("POST /v1/transactions", Route.Access.READ, this::transact)
            .filtered()
            .countedAs(Action.BATCH)
            .withBodyUpTo(Limits.MAX_TRANSACTION_BYTES));
  }

  private Response transact(Request request) {
    List<NamedOp> ops = TransactionBody.parse(request.body()).ops();
    RequestId id = request.requestId();
    if (ops.stream().anyMatch(it -> it.op().writes())) {
      request.grant().require(Grant.Role.WRITE);
    }
    for (int i = 0; i < ops.size(); i++) {
      if (!covers(request.grant(), ops.get(i))) {
        return failure(request.grant().outOfScope(), i);
      }
    }
    return switch (transactions.run(ops, id == null ? null : TransactionKey.of(id))) {
      case Conclusion.Failed(var problem, var index) -> failure(problem, index);
      case Conclusion.Done done -> answer(ops, done);
    };
  }

  private static boolean covers(Grant grant, NamedOp op) {
    return op.sends()
        ? grant.coversQueue(DatastoreNames.shortName(op.datastore()))
        : grant.covers(op.datastore());
  }

  private static Response failure(Problem problem, @Nullable Integer index) {
    return Response.problem(
        index == null
            ? problem
            : new Problem(problem.code(), "operation " + index + ": " + problem.detail()),
        index);
  }

  private Response answer(List<NamedOp> ops, Conclusion.Done done) {
    JsonBuffer out = new JsonBuffer(128 * ops.size()).append(RESULTS);
    for (int i = 0; i < ops.size(); i++) {
      NamedOp named = ops.get(i);
      Outcome outcome = done.outcomes().get(i);
      write(i == 0 ? out : out.append(','), named, done.ops().get(i).op(), outcome);
      Action action = named.sends() ? Action.SEND : CellRoutes.actionOf(named.op().kind());
      meters.operations(action, BatchRoutes.statusOf(outcome), 1);
    }
    out.append(TIME).time(done.time());
    return Response.json((done.repeated() ? out.append(REPEATED) : out).append('}').toBytes());
  }

  private static void write(JsonBuffer out, NamedOp named, CellOp op, Outcome outcome) {
    if (!(outcome instanceof Outcome.Written written)
        || (!named.sends() && written.position() != 0)) {
      BatchRoutes.write(out, op, outcome);
      return;
    }
    out.append(DONE);
    if (!named.sends()) {
      out.append(VERSION).number(written.version());
    } else if (written.position() != 0) {
      out.append(ID).string(ChangeIds.of(named.datastore(), op.key().row(), written.position()));
    }
    (written.repeated() ? out.append(REPEATED) : out).append('}');
  }
}
