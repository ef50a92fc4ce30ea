package dev.cellar.client;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The calls of {@link Datastore}, returning futures that fail with a {@link CellarException}. Calls
 * under way at the same time run in any order. Cancelling a future stops the retries, and leaves a
 * write's outcome unknown.
 */
public final class AsyncDatastore {
  /** What a call counts against the client's queue, besides its bodies. */
  static final int CALL_BYTES = 1024;

  private final DatastoreCalls calls;

  AsyncDatastore(DatastoreCalls calls) {
    this.calls = calls;
  }

  public CompletableFuture<Optional<Cell>> get(String row, String column) {
    return get(row, column, ReadOptions.LATEST);
  }

  public CompletableFuture<Optional<Cell>> get(String row, String column, ReadOptions options) {
    return calls
        .engine()
        .async(CALL_BYTES, () -> calls.single(Operation.get(row, column), options), Result::cell);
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
    return run(bytesOf(operations), () -> calls.batch(operations, consistency));
  }

  public CompletableFuture<List<Result>> atomically(List<Operation> operations) {
    return run(bytesOf(operations), () -> calls.atomically(operations));
  }

  /** One page of a history. {@code after} is the previous page's {@code next}, or null. */
  public CompletableFuture<Page<Cell>> history(
      String row, String column, ScanOptions options, @Nullable String after) {
    return run(0, () -> calls.history(row, column, options, after));
  }

  public CompletableFuture<Page<Cell>> row(
      String row, ScanOptions options, @Nullable String after) {
    return run(0, () -> calls.row(row, options, after));
  }

  public CompletableFuture<Page<Cell>> scan(ScanOptions options, @Nullable String after) {
    return run(0, () -> calls.scan(options, after));
  }

  private CompletableFuture<Written> write(int bytes, Supplier<Operation> operation) {
    return calls
        .engine()
        .async(
            CALL_BYTES + (long) bytes,
            () -> calls.single(operation.get(), ReadOptions.LATEST),
            Result::written);
  }

  private <T> CompletableFuture<T> run(long bytes, Supplier<CompletableFuture<T>> call) {
    return calls.engine().async(CALL_BYTES + bytes, call, Function.identity());
  }

  private static long bytesOf(List<Operation> operations) {
    return operations.stream().mapToLong(Operation::maxBytes).sum();
  }
}
