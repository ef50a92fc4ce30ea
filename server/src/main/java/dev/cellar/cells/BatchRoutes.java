package dev.cellar.cells;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.cellar.api.ErrorCode;
import dev.cellar.auth.Grant;
import dev.cellar.error.Problem;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.http.meters.Action;
import dev.cellar.http.meters.Meters;
import dev.cellar.json.JsonWriter;
import dev.cellar.model.CellOp;
import dev.cellar.model.Outcome;
import java.io.IOException;
import java.util.List;

/** Many gets and writes in one request. */
public record BatchRoutes(CellService cells, Meters meters) {
  public List<Route> routes() {
    return List.of(
        Route.of("POST /v1/datastores/{datastore}/batch", Route.Access.READ, this::batch)
            .taking("r", "w")
            .countedAs(Action.BATCH)
            .withBodyUpTo(BatchRequest.MAX_BYTES));
  }

  private Response batch(Request request) {
    BatchRequest batch = BatchRequest.parse(request.body(), request.requestId());
    if (batch.ops().stream().anyMatch(CellOp::writes)) {
      request.grant().require(Grant.Role.WRITE);
    }
    CellService.Answers answers =
        CellRoutes.serve(
            cells,
            request,
            it -> it.cells().run(it.datastore(), batch.ops(), batch.atomic(), batch.consistency()));
    Response response = respond(answers.outcomes(), batch.atomic());
    if (response.status() == 200) {
      for (int i = 0; i < batch.ops().size(); i++) {
        Action action = CellRoutes.actionOf(batch.ops().get(i).kind());
        meters.operation(action, statusOf(answers.outcomes().get(i)));
      }
    }
    return CellRoutes.marked(response, answers);
  }

  private static Response respond(List<Outcome> outcomes, boolean atomic) {
    Outcome first = outcomes.isEmpty() ? null : outcomes.getFirst();
    if (first instanceof Outcome.Aborted(var index, var problem)) {
      return Response.problem(
          new Problem(problem.code(), "operation " + index + ": " + problem.detail()), index);
    }
    if (atomic
        && first instanceof Outcome.Failed(var problem)
        && problem.code() != ErrorCode.CELL_NOT_FOUND) {
      return Response.problem(problem, null);
    }
    return Response.json(out -> {
      out.json().writeStartObject();
      out.json().writeArrayFieldStart("results");
      for (Outcome outcome : outcomes) {
        write(out, outcome);
      }
      out.json().writeEndArray();
      out.json().writeEndObject();
    });
  }

  private static int statusOf(Outcome outcome) {
    return outcome instanceof Outcome.Failed(var problem) ? problem.code().status() : 200;
  }

  private static void write(JsonWriter out, Outcome outcome) throws IOException {
    JsonGenerator json = out.json();
    json.writeStartObject();
    json.writeNumberField("status", statusOf(outcome));
    switch (outcome) {
      case Outcome.Written written -> CellJson.writeMembers(out, written);
      case Outcome.Found(var cell) -> {
        json.writeFieldName("cell");
        CellJson.write(out, cell);
      }
      case Outcome.Failed(var problem) -> {
        json.writeStringField("code", problem.code().wireName());
        json.writeStringField("detail", problem.briefDetail());
      }
      case Outcome.Aborted _ -> throw new IllegalStateException("an aborted batch has no results");
    }
    json.writeEndObject();
  }
}
