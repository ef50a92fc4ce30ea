package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.engine.CellAddress;
import dev.cellar.client.internal.engine.OperationRequest;
import dev.cellar.client.internal.engine.OperationRequest.Kind;
import dev.cellar.client.internal.engine.StepRequest;
import dev.cellar.client.internal.engine.StepRequest.OnCell;
import dev.cellar.client.internal.engine.TransactionRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** What one run of a transaction has read and means to write, and the commit that follows. */
final class Workspace {
  /**
   * The run's steps, on the condition that its reads still hold.
   *
   * @param onlyGuarded by index, the steps that have no condition but that their cell is as read
   */
  record Commit(List<StepRequest> steps, Map<Integer, CellAddress> onlyGuarded) {}

  private final Map<CellAddress, Optional<Cell>> seen = new LinkedHashMap<>();
  private final Map<CellAddress, OperationRequest> lastWrites = new HashMap<>();
  private final List<StepRequest> steps = new ArrayList<>();

  boolean isUntouched(CellAddress cell) {
    return !seen.containsKey(cell) && !lastWrites.containsKey(cell);
  }

  boolean hasRead() {
    return !seen.isEmpty();
  }

  boolean hasSteps() {
    return !steps.isEmpty();
  }

  void saw(CellAddress address, Optional<Cell> cell) {
    seen.put(address, cell);
  }

  void add(StepRequest step) {
    TransactionRequest.requireRoomFor(steps.size() + 1);
    steps.add(step);
    if (step instanceof OnCell onCell && step.writes()) {
      lastWrites.put(onCell.address(), onCell.operation());
    }
  }

  /** The body of a cell that has been read or written. */
  Optional<Json> body(CellAddress cell) {
    OperationRequest write = lastWrites.get(cell);
    if (write == null) {
      return Objects.requireNonNull(seen.get(cell)).map(Cell::body);
    }
    if (write.kind() == Kind.PATCH || write.kind() == Kind.UPDATE) {
      throw AttemptFailure.invalid(
          cell + " cannot be read after its patch or update; get it first, and put the new body");
    }
    return Optional.ofNullable(write.body());
  }

  /** One for each cell that has been read. */
  List<OnCell> checks() {
    return seen.keySet().stream().map(this::check).toList();
  }

  /** A cell's first step carries its guard where it can, so as not to count twice to the limit. */
  Commit commit() {
    Map<CellAddress, Optional<Cell>> unguarded = new LinkedHashMap<>(seen);
    Commit commit = new Commit(new ArrayList<>(), new HashMap<>());
    for (StepRequest step : steps) {
      if (!(step instanceof OnCell own) || unguarded.remove(own.address()) == null) {
        commit.steps.add(step);
        continue;
      }
      OperationRequest operation = own.operation();
      if (!canCarryGuard(own)) {
        addCheck(commit, own.address());
        commit.steps.add(step);
        continue;
      }
      if (operation.where() == null && operation.kind() != Kind.UPDATE) {
        commit.onlyGuarded.put(commit.steps.size(), own.address());
      }
      WriteOptions guarded = asRead(own.address(), operation.options());
      commit.steps.add(new OnCell(own.datastore(), operation.with(guarded, null)));
    }
    unguarded.keySet().forEach(cell -> addCheck(commit, cell));
    return commit;
  }

  private boolean canCarryGuard(OnCell step) {
    WriteOptions own = step.operation().options();
    return own.match() == null
        && !own.onlyIfAbsent()
        && !(step.operation().kind() == Kind.DELETE && asRead(step.address(), own).onlyIfAbsent());
  }

  private void addCheck(Commit commit, CellAddress cell) {
    commit.onlyGuarded.put(commit.steps.size(), cell);
    commit.steps.add(check(cell));
  }

  private OnCell check(CellAddress cell) {
    Operation check = Operation.check(cell.row(), cell.column(), asRead(cell, WriteOptions.NONE));
    return new OnCell(cell.datastore(), check.request);
  }

  private WriteOptions asRead(CellAddress cell, WriteOptions options) {
    return Objects.requireNonNull(seen.get(cell))
        .map(it -> options.ifMatch(it.position()))
        .orElseGet(options::ifAbsent);
  }
}
