package dev.cellar.transaction;

import static dev.cellar.json.JsonBuffer.syntax;

import dev.cellar.api.Limits;
import dev.cellar.auth.Grant;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.cells.BadOperationException;
import dev.cellar.cells.BatchRoutes;
import dev.cellar.cells.CellRoutes;
import dev.cellar.cells.NamedOp;
import dev.cellar.cells.OnceClause;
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
  private static final byte[] EARLIER = syntax(",'earlier':{'step':");
  private static final byte[] MEMO = syntax(",'memo':");

  public List<Route> routes() {
    return List.of(
        Route.of("POST /v1/transactions", Route.Access.READ, this::transact)
            .filtered()
            .countedAs(Action.BATCH)
            .withBodyUpTo(Limits.MAX_TRANSACTION_BYTES));
  }

  private Response transact(Request request) {
    TransactionBody body;
    try {
      body = TransactionBody.parse(request.body());
    } catch (BadOperationException e) {
      return e.response();
    }
    List<NamedOp> ops = body.ops();
    OnceClause once = body.once();
    RequestId id = request.requestId();
    if (once != null || ops.stream().anyMatch(it -> it.op().writes())) {
      request.grant().require(Grant.Role.WRITE);
    }
    for (int i = 0; i < ops.size(); i++) {
      if (!covers(request.grant(), ops.get(i).datastore())) {
        return failure(request.grant().outOfScope(), i);
      }
    }
    TransactionKey key = id == null ? null : TransactionKey.of(id);
    if (once == null) {
      return answer(ops, transactions.run(ops, key));
    }
    if (!covers(request.grant(), once.datastore())) {
      return failure(request.grant().outOfScope(), null);
    }
    return switch (new OnceTransactions(transactions).run(ops, once, key)) {
      case OnceTransactions.First(var conclusion) -> answer(ops, conclusion);
      case OnceTransactions.Earlier earlier -> answer(earlier);
    };
  }

  private static Response answer(OnceTransactions.Earlier earlier) {
    JsonBuffer out = new JsonBuffer(128).append(RESULTS).append(TIME).time(earlier.time());
    out.append(REPEATED).append(EARLIER).number(earlier.step());
    return Response.json(out.append(MEMO).string(earlier.memo()).append('}').append('}').toBytes());
  }

  private Response answer(List<NamedOp> ops, Conclusion conclusion) {
    return switch (conclusion) {
      case Conclusion.Failed(var problem, var index) -> failure(problem, index);
      case Conclusion.Done done -> results(ops, done);
    };
  }

  private static boolean covers(Grant grant, String datastore) {
    return DatastoreNames.isQueue(datastore)
        ? grant.coversQueue(DatastoreNames.shortName(datastore))
        : grant.covers(datastore);
  }

  private static Response failure(Problem problem, @Nullable Integer index) {
    return index == null ? Response.problem(problem, null) : BatchRoutes.failure(problem, index);
  }

  private Response results(List<NamedOp> ops, Conclusion.Done done) {
    JsonBuffer out = new JsonBuffer(128 * (ops.size() + 1)).append(RESULTS);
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
