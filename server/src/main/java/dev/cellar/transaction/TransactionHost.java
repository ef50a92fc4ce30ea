package dev.cellar.transaction;

import dev.cellar.catalog.Warning;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import java.util.List;

/** A replica's share of the ledger, and the work that its leader does for transactions. */
public final class TransactionHost implements AutoCloseable {
  private final BackgroundTasks tasks = new BackgroundTasks();
  private final IntentResolver resolver;
  private final List<Loop> loops;

  public TransactionHost(ShardHost shard, ShardRouter router) {
    shard.serve(Commit.class, Commit::run);
    shard.serve(Abort.class, (abort, at) -> at.submit(abort));
    shard.serve(LedgerKeeper.SurveyIntents.class, LedgerKeeper.SurveyIntents::run);
    resolver = new IntentResolver(new Ledger(router), tasks);
    LedgerKeeper keeper = new LedgerKeeper(router.directory());
    loops =
        List.of(
            new Loop(
                "resolving intents",
                new LeaderJob<>(
                    shard::replica, ShardReplica::leading, resolver::step, resolver::reset)),
            new Loop(
                "keeping the ledger",
                new LeaderJob<>(shard::replica, ShardReplica::leading, keeper::step)));
  }

  public void start() {
    loops.forEach(Loop::start);
  }

  /**
   * The age of the oldest intent that its coordinator has left behind. 0 unless this node leads.
   */
  public long unresolvedMicros() {
    return resolver.oldestMicros();
  }

  public List<Warning> warnings() {
    return resolver.warnings();
  }

  @Override
  public void close() {
    loops.forEach(Loop::close);
    tasks.close();
  }
}
