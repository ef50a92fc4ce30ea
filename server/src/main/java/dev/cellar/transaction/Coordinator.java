package dev.cellar.transaction;

import dev.cellar.error.ProblemException;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Deadline;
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
      return commit(participants, key, deadline);
    }
    Conclusion read =
        new LockFreeRead(participants, deadline)
            .run()
            .orElseGet(() -> commit(participants, null, deadline));
    return read instanceof Conclusion.Failed(var problem, _) && problem.doubtful()
        ? Conclusion.Failed.certain(problem)
        : read;
  }

  private Conclusion commit(
      Participants participants, @Nullable TransactionKey given, Deadline deadline) {
    Ledger ledger = new Ledger(router);
    TwoPhaseCommit protocol;
    try {
      long admitted = router.pauseGuard().admit();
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
