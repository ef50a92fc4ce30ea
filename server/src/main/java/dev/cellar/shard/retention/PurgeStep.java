package dev.cellar.shard.retention;

import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.PlannedOperation;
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
    List<ShardOperation<Boolean>> operations = purges.stream().map(PurgeStep::operation).toList();
    ShardOperation<List<PurgeStep>> together =
        new PlannedOperation<>(
            operations.stream().flatMap(it -> it.lookups().stream()).toList(),
            operations.stream().mapToLong(ShardOperation::bytes).sum(),
            context -> purges.stream().filter(it -> it.operation.decide(context)).toList());
    if (!purges.isEmpty()) {
      replica.submit(together).forEach(done -> done.then.run());
    }
    return purges.stream().map(PurgeStep::progress).reduce(Progress.NONE, Progress::plus);
  }
}
