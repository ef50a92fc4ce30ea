package dev.cellar.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.Attempt;
import dev.cellar.model.CellOp;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.RequestId;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.intents.Prepare;
import dev.cellar.shard.intents.Share;
import dev.cellar.shard.intents.Vote;
import dev.cellar.simulation.Script;
import dev.cellar.util.Environment;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** One attempt, whose messages a test sends one by one in the place of a coordinator. */
final class ByHand {
  final Attempt attempt;
  final TransactionKey key;
  final TransactionPlan plan;

  private final ShardRouter router;
  private final Participants participants;
  private long time;

  /** The ledger's row is on that shard. */
  ByHand(ShardRouter router, String ledgerShard, CellOp... ops) {
    this.router = router;
    key = keyOn(router, ledgerShard);
    plan = Script.plan(router, List.of(ops));
    participants = new Participants(router, plan);
    long now = router.pauseGuard().admit();
    attempt =
        new Attempt(
            RequestId.random(Environment.current().random()), key.row(), now, now + 20_000_000);
  }

  static TransactionKey keyOn(ShardRouter router, String shard) {
    return Stream.generate(TransactionKey::random)
        .filter(it -> new Ledger(router).shardOf(it.row()).equals(shard))
        .findFirst()
        .orElseThrow();
  }

  /** Sends these operations to the shard of the first. */
  Vote prepare(int... indexes) {
    List<PlacedOp> ops = Arrays.stream(indexes).mapToObj(plan.ops()::get).toList();
    Vote vote =
        participants.call(
            ops.getFirst(), new Prepare(new Share(attempt, ops, false)), ShardRouter.deadline());
    time = vote instanceof Vote.Yes yes ? Math.max(time, yes.time()) : time;
    return vote;
  }

  ByHand prepareAll() {
    for (Participants.Group group : participants.groups(plan.ops(), false)) {
      assertThat(prepare(group.ops().stream().mapToInt(PlacedOp::index).toArray()))
          .isInstanceOf(Vote.Yes.class);
    }
    return this;
  }

  LedgerVerdict tryCommit() {
    Ledger ledger = new Ledger(router);
    var spread = new LedgerEntry.Spread(List.of("s1", "s2"), List.of("t"));
    var prepared =
        new Commit.Prepared(
            time, Collections.nCopies(plan.ops().size(), 1L), Vote.Sizes.NONE, spread);
    Share none = new Share(attempt, List.of(), false);
    return ledger.commit(
        new Commit(
            ledger.datastore().id(),
            none,
            plan.fingerprint(),
            prepared,
            router.pauseGuard().admit()),
        ShardRouter.deadline());
  }

  /** Returns the commit time. */
  long commit() {
    time = ((LedgerVerdict.Committed) tryCommit()).entry().time();
    return time;
  }

  /** Applies these operations' intents, or all if none is named. */
  void apply(int... indexes) {
    List<PlacedOp> ops =
        indexes.length == 0
            ? plan.ops()
            : Arrays.stream(indexes).mapToObj(plan.ops()::get).toList();
    participants.resolve(attempt.id(), time, ops, ShardRouter.deadline());
  }
}
