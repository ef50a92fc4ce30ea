package dev.cellar.shard.retention;

import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import java.util.List;
import java.util.function.Function;

/**
 * The next piece of purging in one partition, as planned from one read.
 *
 * @param operation answers whether it was carried out
 * @param then what to do once it has been
 */
record PurgeStep(ShardOperation<Boolean> operation, Runnable then, Progress progress) {

  /**
   * What some purging came to.
   *
   * @param rows how many it read or removed
   * @param removed how many versions it took away
   * @param settled how many writes need no more of this job
   * @param lagMicros how long its work had been waiting
   * @param more whether it left work that could be done at once
   */
  record Progress(int rows, int removed, int settled, long lagMicros, boolean more) {
    static final Progress NONE = new Progress(0, 0, 0, 0, false);

    Progress plus(Progress other) {
      return new Progress(
          rows + other.rows,
          removed + other.removed,
          settled + other.settled,
          Math.max(lagMicros, other.lagMicros),
          more || other.more);
    }
  }

  /**
   * Plans for many partitions in one read and commits them in one entry. A read waits for the
   * database and an entry for the queue of writes, so taking turns would fall behind under load.
   */
  static Progress run(ShardReplica replica, Function<ReadView, List<PurgeStep>> plan) {
    List<PurgeStep> purges = replica.read(ReadConsistency.STRONG, plan);
    if (!purges.isEmpty()) {
      replica.submit(new Together(purges)).forEach(purge -> purge.then.run());
    }
    return purges.stream().map(PurgeStep::progress).reduce(Progress.NONE, Progress::plus);
  }

  /** Answers with those that were carried out. */
  private record Together(List<PurgeStep> purges) implements ShardOperation<List<PurgeStep>> {
    @Override
    public List<Lookup> lookups() {
      return purges.stream().flatMap(purge -> purge.operation.lookups().stream()).toList();
    }

    @Override
    public long bytes() {
      return purges.stream().mapToLong(purge -> purge.operation.bytes()).sum();
    }

    @Override
    public List<PurgeStep> decide(DecisionContext context) {
      return purges.stream().filter(purge -> purge.operation.decide(context)).toList();
    }
  }
}
