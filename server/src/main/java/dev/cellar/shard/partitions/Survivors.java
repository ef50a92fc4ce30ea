package dev.cellar.shard.partitions;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.GroupAssignments;
import dev.cellar.catalog.Voters;
import dev.cellar.error.ProblemException;
import dev.cellar.model.ReadConsistency;
import dev.cellar.raft.GroupId;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Fits the survivor of a recovered shard to the other shards. Those that are being recovered too
 * have no leader to ask, so their survivors show one another what they hold.
 */
public final class Survivors {
  private static final long CALL_MILLIS = 2000;
  private static final long CLOCK_MILLIS = 500;

  /** Asks a shard's leader for its clock. */
  @JsonTypeName("ShowClock")
  public record ShowClock() implements Message.Query<Long> {
    public Long run(ShardReplica replica) {
      return replica.read(ReadConsistency.STRONG, view -> view.state().clock());
    }
  }

  /** Asks a survivor that is waiting for other shards for its state. */
  @JsonTypeName("ShowSurvivor")
  record ShowSurvivor() implements Message.Query<ShardState> {}

  private record Waiting(GroupId group, ShardState state) {}

  private final Rpc rpc;
  private final ClusterDirectory directory;
  private volatile @Nullable Waiting waiting;

  public Survivors(Rpc rpc, ClusterDirectory directory) {
    this.rpc = rpc;
    this.directory = directory;
    rpc.serve(ShowSurvivor.class, (scope, _) -> show(scope));
  }

  /** The state that the new generation starts from. It throws while a shard does not answer. */
  public ShardState align(Catalog catalog, GroupId group, ShardState replayed) {
    waiting = new Waiting(group, replayed);
    Map<String, Optional<ShardState>> shown =
        new HashMap<>(Map.of(group.name(), Optional.of(replayed)));
    Function<String, Ownership> census =
        StateReconciliation.census(
            catalog,
            shard -> shown.computeIfAbsent(shard, _ -> ask(catalog, shard)),
            Ownership.census(directory, CALL_MILLIS));
    ShardState aligned = new StateReconciliation(catalog, group.name(), census).align(replayed);
    long clock = Math.max(aligned.clock(), latestClock(catalog, group.name()));
    waiting = null;
    return new ShardState(aligned.last(), clock, aligned.datastores(), aligned.past());
  }

  /**
   * The latest clock of the other shards that answer. The entries that were lost may have moved
   * this shard's up to a commit time or a snapshot, and no new write may fall before those.
   */
  private long latestClock(Catalog catalog, String own) {
    Deadline deadline = Deadline.inMillis(CLOCK_MILLIS);
    List<String> others = catalog.shards().keySet().stream().filter(it -> !it.equals(own)).toList();
    return Parallel.map(others, shard -> clockOf(shard, deadline)).stream().reduce(0L, Math::max);
  }

  private long clockOf(String shard, Deadline deadline) {
    try {
      return directory.callLeader(shard, new ShowClock(), deadline);
    } catch (ProblemException _) {
      return 0;
    }
  }

  private Optional<ShardState> ask(Catalog catalog, String shard) {
    Voters voters = catalog.votersOf(shard);
    if (voters.generation() == 1 || !voters.all().equals(voters.founders())) {
      return Optional.empty();
    }
    try {
      return Optional.of(
          rpc.call(
              catalog.node(voters.founders().getFirst()).address(),
              GroupAssignments.groupId(catalog, shard).scope(),
              new ShowSurvivor(),
              Deadline.inMillis(CALL_MILLIS)));
    } catch (ProblemException _) {
      return Optional.empty(); // Its leader is asked instead.
    }
  }

  private ShardState show(String scope) {
    Waiting current = waiting;
    if (current == null || !current.group.scope().equals(scope)) {
      throw new ProblemException(ErrorCode.NOT_LEADER, "no survivor of " + scope + " waits here");
    }
    return current.state;
  }
}
