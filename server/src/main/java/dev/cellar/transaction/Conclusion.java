package dev.cellar.transaction;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.shard.intents.Vote;
import dev.cellar.shard.state.Blocked;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the caller of a transaction is told. */
public sealed interface Conclusion {
  /**
   * It has committed, and every shard has applied it.
   *
   * @param outcomes by operation. A write's position is 0 if it is no longer known.
   * @param repeated whether an earlier request did that
   */
  record Done(List<PlacedOp> ops, List<Outcome> outcomes, long time, boolean repeated)
      implements Conclusion {}

  /** This request wrote nothing, unless the problem is doubtful. */
  record Failed(Problem problem, @Nullable Integer index) implements Conclusion {
    static Failed of(Vote.No no) {
      return new Failed(no.problem(), no.index() < 0 ? null : no.index());
    }

    /** For an error in work that cannot have committed, whatever became of its messages. */
    static Failed certain(Problem problem) {
      if (problem.equals(Blocked.TOO_LONG)) {
        return CONFLICT;
      }
      return new Failed(
          problem.code() == ErrorCode.OUTCOME_UNKNOWN
              ? new Problem(ErrorCode.UNAVAILABLE, "nothing was written: " + problem.cause())
              : problem.withoutRedirect(),
          null);
    }

    static final Failed CONFLICT =
        new Failed(
            new Problem(
                ErrorCode.TRANSACTION_CONFLICT,
                "other transactions kept its cells locked; nothing was written, so try again"),
            null);
  }
}
