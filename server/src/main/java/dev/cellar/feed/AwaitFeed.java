package dev.cellar.feed;

import com.dynatrace.hash4j.hashing.Hashing;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;

/** Waits, for a few seconds at most, until a shard has more changes or other partitions. */
@JsonTypeName("AwaitFeed")
public record AwaitFeed(long datastore, long stamp) implements Message.Query<Boolean> {
  public static final long HOLD_MILLIS = 5000;

  /** Differs once anything is written, or partitions split, come or go. */
  static long stamp(ShardState state, long datastore) {
    var hash = Hashing.xxh3_64().hashStream();
    for (PartitionState partition : state.owned(datastore)) {
      hash.putLong(partition.id()).putLong(partition.extent().lastPosition());
    }
    return hash.getAsLong();
  }

  Boolean run(ShardReplica replica) {
    Deadline deadline = Deadline.inMillis(HOLD_MILLIS);
    while (true) {
      ShardState state = replica.state();
      if (stamp(state, datastore) != stamp) {
        return true;
      }
      if (!awaitAny(replica, state, datastore, deadline)) {
        return false;
      }
    }
  }

  /** Waits until anything about a datastore differs from a state. Only a leader may. */
  public static boolean awaitAny(
      ShardReplica replica, ShardState seen, long datastore, Deadline deadline) {
    return awaitAny(replica, seen, datastore, Long.MAX_VALUE, deadline);
  }

  /** The same, or until the shard's clock reaches a time, which it can do in a leap. */
  @SuppressWarnings("ReferenceEquality") // It runs on every commit, and the states are immutable.
  public static boolean awaitAny(
      ShardReplica replica, ShardState seen, long datastore, long time, Deadline deadline) {
    DatastoreState before = seen.datastores().get(datastore);
    boolean changed =
        replica.await(
            state -> state.datastores().get(datastore) != before || state.clock() >= time,
            deadline);
    replica.requireLeading();
    return changed && !deadline.passed();
  }
}
