package dev.cellar.model;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The outcomes of one request's operations, over all the attempts at them.
 *
 * <p>Invariant: once a write may have taken effect, it can only succeed or stay in doubt. An
 * earlier attempt may still be on its way, so a refusal proves nothing unless it binds that attempt
 * too. There is no setter: every answer and every failure is judged against what came before.
 *
 * <p>Threads may work on different operations at once.
 */
public final class Outcomes {
  private final List<CellOp> ops;
  private final IntPredicate freshId;
  private final @Nullable Outcome[] latest;

  public Outcomes(List<CellOp> ops) {
    this(ops, _ -> false);
  }

  /**
   * {@code freshId} names the writes whose request id was made for this request to a shard. The
   * shard remembers a failed condition or step, or an absent cell, under that id for longer than
   * any attempt lives.
   */
  public Outcomes(List<CellOp> ops, IntPredicate freshId) {
    this.ops = ops;
    this.freshId = freshId;
    latest = new Outcome[ops.size()];
  }

  /** The indexes of all the operations. */
  public List<Integer> all() {
    List<Integer> indexes = new ArrayList<>(ops.size());
    for (int i = 0; i < ops.size(); i++) {
      indexes.add(i);
    }
    return indexes;
  }

  /** The operations with these indexes. */
  public List<CellOp> opsAt(List<Integer> indexes) {
    List<CellOp> some = new ArrayList<>(indexes.size());
    for (int index : indexes) {
      some.add(ops.get(index));
    }
    return some;
  }

  /**
   * Makes one attempt at the operations with these indexes, and records what came of it. If the
   * call throws, so does this, for the caller to decide whether to try again.
   */
  public void attempt(List<Integer> indexes, Function<List<CellOp>, List<Outcome>> call) {
    List<Outcome> answers;
    try {
      answers = call.apply(opsAt(indexes));
    } catch (ProblemException e) {
      fail(indexes, e.problem());
      throw e;
    }
    boolean anyInDoubt = anyMayHaveWritten(indexes);
    for (int i = 0; i < indexes.size(); i++) {
      int index = indexes.get(i);
      latest[index] = anyInDoubt ? afterDoubt(index, answers.get(i)) : answers.get(i);
    }
  }

  /** Records a failure that operations share, and returns what their caller is to be told. */
  public Problem fail(List<Integer> indexes, Problem problem) {
    Problem told = problem.withoutRedirect();
    if (anyMayHaveWritten(indexes)) {
      told = problem.inDoubt();
    } else if (problem.code() == ErrorCode.OUTCOME_UNKNOWN
        && indexes.stream().noneMatch(index -> ops.get(index).writes())) {
      told = new Problem(ErrorCode.UNAVAILABLE, problem.detail());
    }
    for (int index : indexes) {
      latest[index] = new Outcome.Failed(told);
    }
    return told;
  }

  /** An outcome for each operation, in order. Each must have been attempted, or have failed. */
  public List<Outcome> list() {
    List<Outcome> outcomes = new ArrayList<>(latest.length);
    for (Outcome outcome : latest) {
      outcomes.add(requireNonNull(outcome));
    }
    return outcomes;
  }

  /** What an answer proves if this operation, or one that was sent with it, may have written. */
  private Outcome afterDoubt(int index, Outcome answer) {
    return switch (answer) {
      case Outcome.Failed(var problem) when mayHaveWritten(index) && !binds(index, problem) ->
          new Outcome.Failed(problem.inDoubt());
      case Outcome.Aborted(_, var problem) -> new Outcome.Failed(problem.inDoubt());
      default -> answer;
    };
  }

  private boolean anyMayHaveWritten(List<Integer> indexes) {
    for (int index : indexes) {
      if (latest[index] != null && mayHaveWritten(index)) {
        return true;
      }
    }
    return false;
  }

  private boolean binds(int index, Problem refusal) {
    return freshId.test(index)
        && (refusal.code() == ErrorCode.PRECONDITION_FAILED
            || refusal.code() == ErrorCode.PATCH_FAILED
            || refusal.code() == ErrorCode.UNIQUE_VIOLATION
            || refusal.code() == ErrorCode.CELL_NOT_FOUND);
  }

  private boolean mayHaveWritten(int index) {
    return ops.get(index).writes()
        && switch (latest[index]) {
          case null -> false;
          case Outcome.Written _, Outcome.Found _, Outcome.Checked _ -> true;
          case Outcome.Failed(var problem) -> problem.doubtful();
          case Outcome.Aborted(_, var problem) -> problem.doubtful();
        };
  }
}
