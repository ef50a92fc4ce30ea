package dev.cellar.cluster.plan;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One thing for the orchestrator to do next, with the reason in words. */
public sealed interface Step {
  String reason();

  /** Makes a node that is not a voter a standby of a shard or, with a null shard, a spare. */
  record Assign(String node, @Nullable String shard, String reason) implements Step {}

  /**
   * Sets the membership that a shard, or the catalog's group, changes to. The group's leader gets
   * there one voter at a time, adding before it removes.
   */
  record ChangeVoters(String group, List<String> voters, String reason) implements Step {}

  /** Founds an empty shard whose voters are these nodes, none of them a voter of another shard. */
  record FormShard(List<String> nodes, String reason) implements Step {}

  /** Removes a draining shard that has no partitions and no moves. Its nodes become spares. */
  record DissolveShard(String shard, String reason) implements Step {}

  /** Removes a dead or drained node that is a voter of no group. */
  record Forget(String node, String reason) implements Step {}

  /** Begins to move a partition. */
  record StartMove(long datastore, long partition, String to, boolean pinned, String reason)
      implements Step {}

  /** Gives up a move that is still copying. */
  record AbortMove(long move, String reason) implements Step {}

  /** Splits a partition at its median. */
  record StartSplit(long datastore, long partition, String reason) implements Step {}

  /** Nothing can or need be done about something yet. */
  record Hold(String reason) implements Step {}
}
