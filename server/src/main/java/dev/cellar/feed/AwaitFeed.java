package dev.cellar.feed;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import dev.cellar.shard.Holding;
import dev.cellar.shard.Part;
import dev.cellar.shard.Replica;
import dev.cellar.shard.ShardState;

/** Waits, for a few seconds at most, until a shard has more changes or other partitions. */
record AwaitFeed(long datastore, long stamp) implements Message.Query<Boolean> {
  static final long HOLD_MILLIS = 5000;

  /** Differs once anything is written, or partitions split, come or go. */
  static long stamp(ShardState state, long datastore) {
    var hash = Hashing.xxh3_64().hashStream();
    for (Part part : state.owned(datastore)) {
      hash.putLong(part.id()).putLong(part.extent().lastPosition());
    }
    return hash.getAsLong();
  }

  Boolean run(Replica replica) {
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
  @SuppressWarnings("ReferenceEquality") // It runs on every commit, and holdings are immutable.
  static boolean awaitAny(Replica replica, ShardState seen, long datastore, Deadline deadline) {
    Holding holding = seen.holdings().get(datastore);
    boolean changed = replica.await(state -> state.holdings().get(datastore) != holding, deadline);
    replica.requireLeading();
    return changed && !deadline.passed();
  }
}
