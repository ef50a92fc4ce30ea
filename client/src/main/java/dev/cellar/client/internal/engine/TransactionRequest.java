package dev.cellar.client.internal.engine;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.Consistency;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.OperationAnswer;
import dev.cellar.client.internal.ReplyParser;
import dev.cellar.client.internal.RequestWriter;
import dev.cellar.client.internal.engine.NodeSelector.Target;
import java.io.IOException;
import java.time.Instant;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One {@code POST /transactions}. All its attempts carry the same bytes and the same id. */
public record TransactionRequest(
    List<StepRequest> steps, @Nullable String idempotencyKey, @Nullable OnceRequest once) {
  private static final int USUAL_STEP_BYTES = 256;

  /** What a node said of a transaction that took effect. */
  public record Answer(
      List<OperationResult> results,
      Instant time,
      boolean repeated,
      OnceRequest.@Nullable Earlier earlier) {}

  public TransactionRequest(List<StepRequest> steps, @Nullable String idempotencyKey) {
    this(steps, idempotencyKey, null);
  }

  public TransactionRequest {
    if (steps.isEmpty() && once == null) {
      throw AttemptFailure.invalid("a transaction needs at least one operation");
    }
    requireRoomFor(steps.size());
  }

  public static void requireRoomFor(int operations) {
    if (operations > Limits.MAX_TRANSACTION_OPERATIONS) {
      String detail =
          "a transaction can have " + Limits.MAX_TRANSACTION_OPERATIONS + " operations at most";
      throw AttemptFailure.of(ErrorCode.TOO_LARGE, detail).toException(false);
    }
  }

  public boolean writes() {
    return once != null ? !once.probe() : steps.stream().anyMatch(StepRequest::writes);
  }

  public CompletableFuture<Answer> send(Engine engine, CallMode mode) {
    RequestWriter out = new RequestWriter(USUAL_STEP_BYTES * (steps.size() + 1));
    out.open('{');
    if (once != null) {
      once.writeTo(out);
    }
    if (!steps.isEmpty()) {
      out.name("operations").open('[');
      steps.forEach(step -> step.writeTo(out));
      out.close(']');
    }
    boolean writes = writes();
    ApiRequest request =
        ApiRequest.of("POST", "transactions")
            .body(out.close('}').toJson())
            .effect(writes ? Effect.IDEMPOTENT : Effect.NONE)
            .header("Idempotency-Key", idempotencyKey)
            .header("Cellar-Request-Id", writes && idempotencyKey == null ? engine.newId() : null);
    return engine.request(mode, target(), request, reply -> reply.read(this::read));
  }

  /** Any node can coordinate, and a participant's leader has one call fewer to make. */
  private Target target() {
    return !steps.isEmpty() && steps.get(0) instanceof StepRequest.OnCell first
        ? new Target(first.datastore(), first.operation().row(), Consistency.STRONG)
        : Target.ANY;
  }

  private Answer read(ReplyParser parser) throws IOException {
    Iterator<StepRequest> asked = steps.iterator();
    List<OperationResult> results = List.of();
    Instant time = null;
    boolean repeated = false;
    OnceRequest.Earlier earlier = null;
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      switch (field) {
        case "results" -> results = parser.list(item -> result(item, asked.next()));
        case "time" -> time = Instant.parse(parser.text());
        case "repeated" -> repeated = parser.flag();
        case "earlier" -> earlier = parser.raw().as(OnceRequest.Earlier.class);
        default -> parser.skip();
      }
    }
    if (time == null || (earlier == null && results.size() != steps.size())) {
      throw new IOException("it has no time, or not one result for each operation");
    }
    return new Answer(results, time, repeated, earlier);
  }

  private static OperationResult result(ReplyParser parser, StepRequest step) throws IOException {
    if (!(step instanceof StepRequest.OnCell onCell)) {
      return OperationResult.sent(parser.raw().tree().path("id").asText());
    }
    OperationAnswer answer =
        OperationAnswer.read(parser, onCell.operation().kind() == OperationRequest.Kind.CHECK);
    AttemptFailure problem = answer.failureOf(step.writes());
    return problem == null
        ? OperationResult.of(answer)
        : OperationResult.failed(problem.toException(false));
  }
}
