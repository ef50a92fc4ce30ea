package dev.cellar.cells;

import static dev.cellar.json.JsonBuffer.syntax;

import dev.cellar.api.ErrorCode;
import dev.cellar.auth.Grant;
import dev.cellar.error.Problem;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.http.meters.Action;
import dev.cellar.http.meters.Meters;
import dev.cellar.json.JsonBuffer;
import dev.cellar.model.CellOp;
import dev.cellar.model.Outcome;
import java.util.List;

/** Many gets and writes in one request. */
public record BatchRoutes(CellService cells, Meters meters) {
  private static final byte[] RESULTS = syntax("{'results':[");
  private static final byte[] WRITTEN = syntax("{'status':200,");
  private static final byte[] FOUND = syntax("{'status':200,'cell':");
  private static final byte[] STATUS = syntax("{'status':");
  private static final byte[] CODE = syntax(",'code':");
  private static final byte[] DETAIL = syntax(",'detail':");

  public List<Route> routes() {
    return List.of(
        Route.of("POST /v1/datastores/{datastore}/batch", Route.Access.READ, this::batch)
            .taking("r", "w")
            .with(Route.Trait.QUICK)
            .countedAs(Action.BATCH)
            .withBodyUpTo(BatchRequest.MAX_BYTES));
  }

  private Response batch(Request request) {
    BatchRequest batch;
    try {
      batch = BatchRequest.parse(request.body(), request.requestId());
    } catch (BadOperationException e) {
      return e.response();
    }
    if (CellOp.anyWrites(batch.ops())) {
      request.grant().require(Grant.Role.WRITE);
    }
    CellService.Answers answers =
        CellRoutes.serve(
            cells,
            request,
            it -> it.cells().run(it.datastore(), batch.ops(), batch.atomic(), batch.consistency()));
    Response response = respond(batch, answers.outcomes());
    if (response.status() == 200) {
      count(batch.ops(), answers.outcomes());
    }
    return CellRoutes.marked(response, answers);
  }

  /** Counts each run of operations that are alike at once. */
  private void count(List<CellOp> ops, List<Outcome> outcomes) {
    for (int start = 0, end = 0; start < ops.size(); start = end) {
      CellOp.Kind kind = ops.get(start).kind();
      int status = statusOf(outcomes.get(start));
      while (end < ops.size()
          && ops.get(end).kind() == kind
          && statusOf(outcomes.get(end)) == status) {
        end++;
      }
      meters.operations(CellRoutes.actionOf(kind), status, end - start);
    }
  }

  private static Response respond(BatchRequest batch, List<Outcome> outcomes) {
    Outcome first = outcomes.isEmpty() ? null : outcomes.getFirst();
    if (first instanceof Outcome.Aborted(var index, var problem)) {
      return failure(problem, index);
    }
    if (batch.atomic()
        && first instanceof Outcome.Failed(var problem)
        && problem.code() != ErrorCode.CELL_NOT_FOUND) {
      return Response.problem(problem, null);
    }
    JsonBuffer out = new JsonBuffer(outcomes.size() * CellJson.HEADING_BYTES).append(RESULTS);
    for (int i = 0; i < outcomes.size(); i++) {
      write(i == 0 ? out : out.append(','), batch.ops().get(i), outcomes.get(i));
    }
    return Response.json(out.append(']').append('}').toBytes());
  }

  /** The answer that blames one operation. */
  public static Response failure(Problem problem, int index) {
    return Response.problem(
        new Problem(problem.code(), "operation " + index + ": " + problem.detail()), index);
  }

  public static int statusOf(Outcome outcome) {
    return outcome instanceof Outcome.Failed(var problem) ? problem.code().status() : 200;
  }

  /** The result of one operation. */
  public static void write(JsonBuffer out, CellOp op, Outcome outcome) {
    switch (outcome) {
      case Outcome.Written written -> CellJson.members(out.append(WRITTEN), op, written);
      case Outcome.Checked _ -> out.append(STATUS).number(200);
      case Outcome.Found(var cell) -> CellJson.write(out.append(FOUND), cell);
      case Outcome.Failed(var problem) -> {
        out.append(STATUS).number(problem.code().status());
        out.append(CODE).string(problem.code().wireName());
        out.append(DETAIL).string(problem.briefDetail());
      }
      case Outcome.Aborted _ -> throw new IllegalStateException("an aborted batch has no results");
    }
    out.append('}');
  }
}
