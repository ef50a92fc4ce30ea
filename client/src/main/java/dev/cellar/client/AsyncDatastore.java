package dev.cellar.client;

import dev.cellar.client.internal.CallSeries;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.engine.CallMode;
import dev.cellar.client.internal.engine.DatastoreCalls;
import dev.cellar.client.internal.engine.Engine;
import dev.cellar.client.internal.engine.OperationRequest;
import dev.cellar.client.internal.engine.OperationResult;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.DoubleConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The calls of {@link Datastore}, returning futures that fail with a {@link CellarException}. Calls
 * under way at the same time run in any order. Cancelling a future stops the retries, and leaves a
 * write's outcome unknown.
 */
public final class AsyncDatastore {

  private final DatastoreCalls calls;
  private final Engine engine;

  AsyncDatastore(DatastoreCalls calls) {
    this.calls = calls;
    this.engine = calls.engine();
  }

  public CompletableFuture<Optional<Cell>> get(String row, String column) {
    return get(row, column, ReadOptions.LATEST);
  }

  public CompletableFuture<Optional<Cell>> get(String row, String column, ReadOptions options) {
    return engine.async(
        0,
        () -> calls.single(CallMode.GOES_ON, Operation.get(row, column).request, options),
        got -> new Result(got).cell());
  }

  public CompletableFuture<Written> put(String row, String column, Json body) {
    return put(row, column, body, WriteOptions.NONE);
  }

  public CompletableFuture<Written> put(
      String row, String column, Json body, WriteOptions options) {
    return write(body.size(), () -> Operation.put(row, column, body, options));
  }

  public CompletableFuture<Written> patch(String row, String column, Json patch) {
    return patch(row, column, patch, WriteOptions.NONE);
  }

  public CompletableFuture<Written> patch(
      String row, String column, Json patch, WriteOptions options) {
    return write(patch.size(), () -> Operation.patch(row, column, patch, options));
  }

  public CompletableFuture<Written> update(String row, String column, Update update) {
    return update(row, column, update, WriteOptions.NONE);
  }

  public CompletableFuture<Written> update(
      String row, String column, Update update, WriteOptions options) {
    return write(update.toJson().size(), () -> Operation.update(row, column, update, options));
  }

  public CompletableFuture<Result> run(Operation operation) {
    OperationRequest request = operation.request;
    return engine.async(
        request.maxBytes(),
        () -> calls.single(CallMode.GOES_ON, request, ReadOptions.LATEST),
        Result::new);
  }

  /** {@code change} runs on the callbacks' threads. */
  public CompletableFuture<Written> modify(
      String row, String column, Function<Optional<Json>, Json> change) {
    return modify(row, column, WriteOptions.NONE, change);
  }

  public CompletableFuture<Written> modify(
      String row, String column, WriteOptions options, Function<Optional<Json>, Json> change) {
    return Futures.started(
        () -> new Modification(row, column, options, change, engine.timeout()).start(this));
  }

  public CompletableFuture<Written> delete(String row, String column) {
    return delete(row, column, WriteOptions.NONE);
  }

  public CompletableFuture<Written> delete(String row, String column, WriteOptions options) {
    return write(0, () -> Operation.delete(row, column, options));
  }

  public CompletableFuture<List<Result>> batch(List<Operation> operations) {
    return batch(operations, Consistency.STRONG);
  }

  public CompletableFuture<List<Result>> batch(
      List<Operation> operations, Consistency consistency) {
    return run(operations, requests -> calls.batch(CallMode.GOES_ON, requests, consistency));
  }

  public CompletableFuture<List<Result>> atomically(List<Operation> operations) {
    return run(operations, requests -> calls.atomically(CallMode.GOES_ON, requests));
  }

  /** One page of a history. {@code after} is the previous page's {@code next}, or null. */
  public CompletableFuture<Page<Cell>> history(
      String row, String column, ScanOptions options, @Nullable String after) {
    return Futures.started(() -> calls.history(row, column, options).pageAsync(after));
  }

  public CompletableFuture<Page<Cell>> row(
      String row, ScanOptions options, @Nullable String after) {
    return Futures.started(() -> calls.row(row, options, false).pageAsync(after));
  }

  public CompletableFuture<Page<Cell>> rowDescending(
      String row, ScanOptions options, @Nullable String after) {
    return Futures.started(() -> calls.row(row, options, true).pageAsync(after));
  }

  public CompletableFuture<Page<Cell>> scan(ScanOptions options, @Nullable String after) {
    return Futures.started(() -> calls.scan(options, false).pageAsync(after));
  }

  public CompletableFuture<Page<Cell>> scanDescending(ScanOptions options, @Nullable String after) {
    return Futures.started(() -> calls.scan(options, true).pageAsync(after));
  }

  public CompletableFuture<Page<Cell>> find(Find find, @Nullable String after) {
    return calls.find(find::toJson).pageAsync(after);
  }

  public CompletableFuture<FindPlan> explain(Find find) {
    return engine.async(
        0, () -> calls.explain(CallMode.GOES_ON, "find", find.toExplain()), Function.identity());
  }

  public CompletableFuture<FindPlan> explain(Aggregate aggregate) {
    return engine.async(
        0,
        () -> calls.explain(CallMode.GOES_ON, "aggregate", aggregate.toExplain()),
        Function.identity());
  }

  public CompletableFuture<Long> count(Where where) {
    CallSeries<Long> steps = new CallSeries<>();
    steps.then(
        () -> aggregate(Datastore.counting(where)),
        totals -> steps.result.complete(Datastore.countIn(totals)));
    return steps.result;
  }

  /** Cancelling the future stops the work. */
  public CompletableFuture<Totals> aggregate(Aggregate aggregate) {
    return aggregate(aggregate, progress -> {});
  }

  public CompletableFuture<Totals> aggregate(Aggregate aggregate, DoubleConsumer listener) {
    CallSeries<Totals> steps = new CallSeries<>();
    aggregateAfter(aggregate, null, listener, steps);
    return steps.result;
  }

  private void aggregateAfter(
      Aggregate aggregate,
      @Nullable String after,
      DoubleConsumer listener,
      CallSeries<Totals> steps) {
    Json body = aggregate.toJson(after);
    steps.then(
        () ->
            engine.async(body.size(), () -> calls.aggregate(CallMode.GOES_ON, body), step -> step),
        step -> {
          if (step.totals() != null) {
            steps.result.complete(step.totals());
          } else {
            listener.accept(step.progress());
            aggregateAfter(aggregate, step.next(), listener, steps);
          }
        });
  }

  private CompletableFuture<Written> write(int bytes, Supplier<Operation> operation) {
    return engine.async(
        bytes,
        () -> calls.single(CallMode.GOES_ON, operation.get().request, ReadOptions.LATEST),
        wrote -> new Result(wrote).written());
  }

  private CompletableFuture<List<Result>> run(
      List<Operation> operations,
      Function<List<OperationRequest>, CompletableFuture<List<OperationResult>>> call) {
    List<OperationRequest> requests = Operation.requests(operations);
    long bytes = requests.stream().mapToLong(OperationRequest::maxBytes).sum();
    return engine.async(bytes, () -> call.apply(requests), Result::listOf);
  }
}
