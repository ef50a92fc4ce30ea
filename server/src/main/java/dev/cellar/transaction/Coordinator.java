package dev.cellar.transaction;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.claims.Needs;
import dev.cellar.unique.Claimant;
import dev.cellar.util.Deadline;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Runs transactions on any node. It keeps nothing durable: if it stops anywhere, {@link
 * IntentResolver} finishes what it began.
 */
public record Coordinator(ShardRouter router) {
  /** A key that is made up is drawn up to this many times, for one whose row is near its cells. */
  private static final int KEY_DRAWS = 16;

  /**
   * {@code key} is null if the caller gave none, and is of no use to a transaction that only reads.
   */
  public Conclusion run(TransactionPlan plan, @Nullable TransactionKey key) {
    Participants participants = new Participants(router, plan);
    Deadline deadline = ShardRouter.deadline();
    if (plan.writes()) {
      return commit(plan, key, deadline);
    }
    Conclusion read =
        new LockFreeRead(participants, deadline)
            .run()
            .orElseGet(() -> commit(plan, null, deadline));
    return read instanceof Conclusion.Failed(var problem, _) && problem.doubtful()
        ? Conclusion.Failed.certain(problem)
        : read;
  }

  /**
   * Commits, and first claims the unique values that the shards ask for. It is admitted once, so
   * that no try can outlive the ledger's record of its key.
   */
  private Conclusion commit(TransactionPlan plan, @Nullable TransactionKey key, Deadline deadline) {
    long admitted;
    try {
      admitted = router.pauseGuard().admit();
      plan.datastores().values().forEach(it -> Claimant.requireRulesKnown(router, it));
    } catch (ProblemException e) {
      return Conclusion.Failed.certain(e.problem());
    }
    Conclusion conclusion = tryCommit(plan, key, admitted, deadline);
    Claimant claimant = null;
    while (conclusion instanceof Conclusion.Failed(var problem, _)
        && problem.code() == ErrorCode.CLAIMS_NEEDED) {
      claimant =
          claimant != null ? claimant : new Claimant(router, plan.ops(), plan.datastores(), true);
      Optional<Problem> failure = claimant.claim(Needs.in(problem).stream().toList());
      conclusion =
          failure.isPresent()
              ? Conclusion.Failed.certain(failure.get())
              : tryCommit(plan.withOps(claimant::permitted), key, admitted, deadline);
    }
    return conclusion;
  }

  private Conclusion tryCommit(
      TransactionPlan plan, @Nullable TransactionKey given, long admitted, Deadline deadline) {
    Participants participants = new Participants(router, plan);
    Ledger ledger = new Ledger(router);
    TwoPhaseCommit protocol;
    try {
      ledger.datastore();
      TransactionKey key = given != null ? given : near(participants, ledger);
      protocol = new TwoPhaseCommit(participants, ledger, key, given != null, admitted, deadline);
    } catch (ProblemException e) {
      return Conclusion.Failed.certain(e.problem());
    }
    return protocol.run();
  }

  /** A shard that has the ledger's row needs no intents. */
  private static TransactionKey near(Participants participants, Ledger ledger) {
    String shard = participants.groups(participants.plan().ops(), false).getFirst().shard();
    TransactionKey key = TransactionKey.random();
    for (int draws = 1; draws < KEY_DRAWS && !ledger.shardOf(key.row()).equals(shard); draws++) {
      key = TransactionKey.random();
    }
    return key;
  }
}
