package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.engine.CellAddress;
import dev.cellar.client.internal.engine.OperationRequest.Kind;
import dev.cellar.client.internal.engine.StepRequest;
import dev.cellar.client.internal.engine.TransactionRequest;
import dev.cellar.client.internal.engine.Turns;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the function of {@link CellarClient#transact(Computation)} reads and writes through. It is
 * for one thread, and for one run of that function.
 *
 * <p>Writes wait here until the function returns. Each read also checks all the earlier ones, so
 * the function sees only bodies that were all the latest at one moment. If one has changed, the
 * read throws an exception that ends the run. Catching it changes nothing.
 */
public final class Transaction {
  /** A transaction's function that has no result. */
  public interface Action {
    void run(Transaction tx);
  }

  /**
   * One that has a result. It extends the other so that a lambda that fits both is taken as this.
   */
  public interface Computation<T extends @Nullable Object> extends Action {
    T apply(Transaction tx);

    @Override
    default void run(Transaction tx) {
      apply(tx);
    }
  }

  /** Ends a run that has read something which is no longer so. */
  private static final class Outdated extends RuntimeException {
    private static final long serialVersionUID = 1;

    Outdated(CellAddress cell) {
      super(cell + " has changed, so the transaction runs again", null, false, false);
    }
  }

  private final CellarClient client;
  private final Turns.Turn turn;
  private final Workspace workspace = new Workspace();

  /** A cell that was read and has changed since. Once it is set, this run can only be dropped. */
  private @Nullable CellAddress changed;

  private boolean ended;

  private Transaction(CellarClient client, Turns.Turn turn) {
    this.client = client;
    this.turn = turn;
  }

  /**
   * The cell's body, after this run's own puts and deletes. A cell that this run has patched or
   * updated cannot be read, since the server computes that body only at the commit.
   */
  public Optional<Json> get(String datastore, String row, String column) {
    return getAll(datastore, List.of(row), column).get(0);
  }

  /** The same for a column of several rows, in one request. */
  public List<Optional<Json>> getAll(String datastore, List<String> rows, String column) {
    requireRunning();
    List<CellAddress> cells =
        rows.stream().map(row -> new CellAddress(datastore, row, column)).toList();
    List<CellAddress> unknown = cells.stream().distinct().filter(workspace::isUntouched).toList();
    if (!unknown.isEmpty()) {
      unknown.forEach(turn::await);
      List<Result> results = read(unknown);
      for (int i = 0; i < unknown.size(); i++) {
        workspace.saw(unknown.get(i), results.get(i).cell());
      }
    }
    return cells.stream().map(workspace::body).toList();
  }

  public Transaction put(String datastore, String row, String column, Json body) {
    return add(Operation.put(row, column, body).in(datastore));
  }

  public Transaction patch(String datastore, String row, String column, Json patch) {
    return add(Operation.patch(row, column, patch).in(datastore));
  }

  /** Unless the run has read the cell, other writes to it cause no new run. */
  public Transaction update(String datastore, String row, String column, Update update) {
    return add(Operation.update(row, column, update).in(datastore));
  }

  /** If the cell is absent, the transaction fails with {@link NotFoundException}. */
  public Transaction delete(String datastore, String row, String column) {
    return add(Operation.delete(row, column).in(datastore));
  }

  /** {@code key} is null for none. */
  public Transaction send(String queue, @Nullable String key, Json body) {
    return add(TransactionStep.send(queue, key, body));
  }

  /** The same, but hidden until so long after the commit, which can be 30 days at most. */
  public Transaction send(String queue, @Nullable String key, Json body, Duration delay) {
    return add(TransactionStep.send(queue, key, body, delay));
  }

  /**
   * Any write or check, with its conditions and lifetime. If those fail, so does the transaction.
   */
  public Transaction add(TransactionStep step) {
    requireRunning();
    if (step.request instanceof StepRequest.OnCell onCell) {
      if (onCell.operation().kind() == Kind.GET) {
        throw AttemptFailure.invalid("a transaction's function reads with get or getAll");
      }
      if (workspace.isUntouched(onCell.address())) {
        turn.await(onCell.address());
      }
    }
    workspace.add(step.request);
    return this;
  }

  /**
   * Only a changed cell leads to another run, never an unknown outcome. So one run commits at most.
   */
  static <T extends @Nullable Object> T run(CellarClient client, Computation<T> function) {
    return run(client, function, steps -> client.send(new TransactionRequest(steps, null)));
  }

  /** The same, with the caller's own way to commit a run's steps. */
  static <T extends @Nullable Object> T run(
      CellarClient client, Computation<T> function, Consumer<List<StepRequest>> committer) {
    long deadline = System.nanoTime() + client.engine.timeout().toNanos();
    try (Turns.Turn turn = client.engine.turns.take(deadline)) {
      for (int runs = 1; ; runs++) {
        Transaction tx = new Transaction(client, turn);
        try {
          T result = function.apply(tx);
          tx.commit(committer);
          return result;
        } catch (RuntimeException e) {
          CellAddress changed = tx.changed;
          if (changed == null) {
            throw e;
          }
          if (!turn.lose(changed, ThreadLocalRandom.current().nextDouble())) {
            String detail = "gave up after " + runs + " runs, as others kept changing " + changed;
            throw AttemptFailure.of(ErrorCode.TRANSACTION_CONFLICT, detail).toException(false);
          }
        } finally {
          tx.ended = true;
        }
      }
    }
  }

  /** A run with nothing to write took effect at its last read. */
  private void commit(Consumer<List<StepRequest>> committer) {
    requireRunning();
    if (!workspace.hasSteps()) {
      return;
    }
    Workspace.Commit commit = workspace.commit();
    try {
      committer.accept(commit.steps());
    } catch (PreconditionFailedException
        | NotFoundException
        | ConflictException
        | UniqueViolationException e) {
      CellAddress guarded = commit.onlyGuarded().get(e.index().orElse(-1));
      if (guarded != null && e instanceof PreconditionFailedException) {
        throw outdated(guarded);
      }
      if (workspace.hasRead()) {
        read(List.of()); // The refusal counts only if the step was chosen on reads that still hold.
      }
      throw e;
    }
  }

  /** Gets cells at a moment when all that was read before still holds. */
  private List<Result> read(List<CellAddress> cells) {
    List<StepRequest> steps = new ArrayList<>();
    for (CellAddress cell : cells) {
      steps.add(Operation.get(cell.row(), cell.column()).in(cell.datastore()).request);
    }
    List<StepRequest.OnCell> checks = workspace.checks();
    steps.addAll(checks);
    try {
      return client.send(new TransactionRequest(steps, null)).results();
    } catch (PreconditionFailedException e) {
      throw outdated(checks.get(e.index().orElseThrow(() -> e) - cells.size()).address());
    }
  }

  private Outdated outdated(CellAddress cell) {
    changed = cell;
    return new Outdated(cell);
  }

  private void requireRunning() {
    if (ended) {
      throw new IllegalStateException("the transaction's function has returned");
    }
    if (changed != null) {
      throw new Outdated(changed);
    }
  }
}
