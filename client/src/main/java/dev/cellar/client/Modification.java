package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.CallSeries;
import dev.cellar.client.internal.Threads;
import dev.cellar.client.internal.engine.RetryPolicy;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * One read-modify-write: writes what a function makes of a body if the cell is still as it was
 * read, and else starts again after a pause. Only a refused condition leads to another round, never
 * an unknown outcome, so the change is applied once at most.
 */
final class Modification {
  private final String row;
  private final String column;
  private final WriteOptions options;
  private final Function<Optional<Json>, Json> change;
  private final long deadline;
  private int conflicts;

  Modification(
      String row,
      String column,
      WriteOptions options,
      Function<Optional<Json>, Json> change,
      Duration timeout) {
    if (!options.equals(WriteOptions.NONE.ttl(options.ttl()))) {
      throw AttemptFailure.invalid("modify sets its own condition, and takes only a ttl");
    }
    this.row = row;
    this.column = column;
    this.options = options;
    this.change = change;
    this.deadline = System.nanoTime() + timeout.toNanos();
  }

  Written run(Datastore datastore) {
    while (true) {
      Operation put = putOver(datastore.get(row, column));
      try {
        return datastore.write(put.request);
      } catch (PreconditionFailedException e) {
        sleep(pause().orElseThrow(() -> e));
      }
    }
  }

  CompletableFuture<Written> start(AsyncDatastore datastore) {
    CallSeries<Written> steps = new CallSeries<>();
    read(datastore, steps);
    return steps.result;
  }

  private void read(AsyncDatastore datastore, CallSeries<Written> steps) {
    steps.then(() -> datastore.get(row, column), seen -> write(datastore, steps, putOver(seen)));
  }

  private void write(AsyncDatastore datastore, CallSeries<Written> steps, Operation put) {
    steps.then(
        () -> datastore.run(put),
        wrote -> steps.result.complete(wrote.written()),
        failure -> {
          Optional<Duration> pause =
              failure instanceof PreconditionFailedException ? pause() : Optional.empty();
          if (pause.isEmpty()) {
            steps.result.completeExceptionally(failure);
          } else {
            Runnable again = () -> Threads.CALLBACKS.execute(() -> read(datastore, steps));
            Future<?> unused = Threads.after(pause.get().toNanos(), again);
          }
        });
  }

  private Operation putOver(Optional<Cell> seen) {
    return Operation.put(
        row,
        column,
        change.apply(seen.map(Cell::body)),
        seen.map(cell -> options.ifMatch(cell.position())).orElseGet(options::ifAbsent));
  }

  private Optional<Duration> pause() {
    return RetryPolicy.backOff(
        Duration.ZERO,
        ++conflicts,
        Duration.ofNanos(deadline - System.nanoTime()),
        ThreadLocalRandom.current().nextDouble());
  }

  private static void sleep(Duration pause) {
    try {
      TimeUnit.NANOSECONDS.sleep(pause.toNanos());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw AttemptFailure.INTERRUPTED.toException(false);
    }
  }
}
