package dev.cellar.dynamo;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.BatchRoutes;
import dev.cellar.cells.CellRoutes;
import dev.cellar.cells.CellService;
import dev.cellar.dynamo.PlannedWrite.Images;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.http.meters.Meters;
import dev.cellar.item.DynamoException;
import dev.cellar.item.WireForm;
import dev.cellar.model.CellOp;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Gets and writes items, each by itself, as operations on their cells. Every read is strong. */
record ItemStore(CellService cells, Meters meters) {
  static final String CONDITION_FAILED = "The conditional request failed";

  /** The stored item, or null if it is absent. */
  @Nullable Bytes get(TableOp get) {
    return itemIn(run(get.table(), List.of(get.op())).getFirst());
  }

  Images write(PlannedWrite write, Invocation call) {
    return images(write, run(write.table(), List.of(write.in(call).op())).getFirst());
  }

  /**
   * An outcome for each operation, in order. A table that fails as a whole fails only its own. It
   * throws if a write is in doubt, so every failure that it gives is certain.
   *
   * @param retry whether an earlier attempt may have written, which only a shard can then rule out
   */
  List<Outcome> runAll(List<TableOp> ops, boolean retry) {
    Map<Long, List<Integer>> byTable = new LinkedHashMap<>();
    for (int i = 0; i < ops.size(); i++) {
      byTable.computeIfAbsent(ops.get(i).table().datastore().id(), _ -> new ArrayList<>()).add(i);
    }
    List<List<Integer>> shares = List.copyOf(byTable.values());
    List<List<Outcome>> answers =
        Parallel.map(shares, share -> runShare(share.stream().map(ops::get).toList()));
    Outcome[] outcomes = new Outcome[ops.size()];
    for (int i = 0; i < shares.size(); i++) {
      for (int j = 0; j < shares.get(i).size(); j++) {
        Outcome outcome = answers.get(i).get(j);
        if (outcome instanceof Outcome.Failed(var problem)
            && (problem.doubtful() || (retry && undecided(problem)))) {
          throw error(problem.inDoubt());
        }
        outcomes[shares.get(i).get(j)] = outcome;
      }
    }
    count(ops, List.of(outcomes));
    return List.of(outcomes);
  }

  /** Counts the operations of a batch or a transaction in the metrics. */
  void count(List<TableOp> ops, List<Outcome> outcomes) {
    for (int i = 0; i < ops.size(); i++) {
      meters.operations(
          CellRoutes.actionOf(ops.get(i).op().kind()), BatchRoutes.statusOf(outcomes.get(i)), 1);
    }
  }

  /** The stored item that a get has found, or null. It throws if the get has failed. */
  static @Nullable Bytes itemIn(Outcome outcome) {
    Problem problem = problemIn(outcome);
    if (problem != null) {
      throw error(problem);
    }
    return outcome instanceof Outcome.Found(var cell) ? cell.body() : null;
  }

  /** Why an operation has failed, if it has. An absent item is no failure. */
  static @Nullable Problem problemIn(Outcome outcome) {
    return outcome instanceof Outcome.Failed(var problem)
            && problem.code() != ErrorCode.CELL_NOT_FOUND
        ? problem
        : null;
  }

  /**
   * The error for a problem that says by itself whether anything was written. One of a dropped
   * table stays Cellar's, so that the front looks for a new table of that name.
   */
  static RuntimeException error(Problem problem) {
    return problem.code() == ErrorCode.DATASTORE_NOT_FOUND
        ? problem.exception()
        : Answers.translate(problem);
  }

  /** What a write has done. It throws if the write has failed. A repeat's are in the history. */
  Images images(PlannedWrite write, Outcome outcome) {
    if (outcome instanceof Outcome.Failed(var problem)) {
      throw problem.code() == ErrorCode.PRECONDITION_FAILED
          ? conditionFailed(write, problem)
          : error(problem);
    }
    if (!(outcome instanceof Outcome.Written written && written.repeated())) {
      return write.images(outcome);
    }
    try {
      return new Images(
          write.item().returnsOld() ? asOf(write, written.position() - 1) : null,
          write.item().returnsNew()
              ? asOf(write, written.position())
              : write.images(outcome).after());
    } catch (ProblemException e) {
      throw Answers.translate(e.problem().inDoubt()); // The write stands, so no refusal is true.
    }
  }

  /** The stored item on which a condition has failed, if it is wanted and was there. */
  @Nullable Bytes refusedItem(PlannedWrite write, Problem problem) {
    String hint = problem.hint();
    if (!write.item().returnsRefused() || hint == null || hint.isEmpty()) {
      return null;
    }
    return hint.startsWith("{") ? Bytes.utf8(hint) : asOf(write, Long.parseLong(hint));
  }

  /** Whether no shard has looked for the result of an earlier attempt. */
  private static boolean undecided(Problem problem) {
    return problem.code().status() >= 500 || problem.code() == ErrorCode.OVERLOADED;
  }

  private DynamoException conditionFailed(PlannedWrite write, Problem problem) {
    Bytes item = refusedItem(write, problem);
    return new DynamoException(
        Answers.translate(problem).type(),
        CONDITION_FAILED,
        item == null ? Map.of() : Map.of("Item", WireForm.fromStored(item)));
  }

  private @Nullable Bytes asOf(PlannedWrite write, long time) {
    DatastoreDescriptor datastore = write.table().datastore();
    Outcome outcome =
        cells.version(
            datastore,
            new ReadVersion(datastore.id(), write.op().key(), 0, time, ReadConsistency.STRONG));
    Problem problem = problemIn(outcome);
    if (problem != null) {
      throw problem.exception();
    }
    return itemIn(outcome);
  }

  private List<Outcome> runShare(List<TableOp> share) {
    try {
      return run(share.getFirst().table(), share.stream().map(TableOp::op).toList());
    } catch (ProblemException e) {
      return Collections.nCopies(share.size(), new Outcome.Failed(e.problem()));
    }
  }

  private List<Outcome> run(DynamoTable table, List<CellOp> ops) {
    return cells.run(table.datastore(), ops, false, ReadConsistency.STRONG).outcomes();
  }
}
