package dev.cellar.raft;

import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One node's end of a group's log: all that a shard needs of Raft. Committed entries are applied to
 * a {@link ReplicatedState}, in order. {@link GroupReplica} implements it on Ratis.
 */
public interface ReplicatedLog extends AutoCloseable {
  /** Keeps a node's logs. */
  interface Host {
    /** {@code onChange} runs, on any thread, when {@link #step} has something new to look at. */
    ReplicatedLog open(Rpc rpc, GroupId id, ReplicatedState machine, Runnable onChange);

    /** Whether a member could start from this point with what its log holds. */
    boolean logContinues(GroupId group, AppliedIndex applied);

    /** Applies all of a stopped member's log, committed or not. For recovery only. */
    void replayLog(GroupId group, ReplicatedState machine);

    /** Frees the log of a group that this node has left. Its vote stays. */
    void discardLog(GroupId group);
  }

  /** Appends to the log. */
  interface Proposer {
    /**
     * Completes with true once the entry is committed and accepted. False means "maybe not". The
     * caller's thread must never be interrupted, or Ratis would close the member.
     */
    CompletableFuture<Boolean> proposeOnThisThread(Bytes data);
  }

  /** A running voter. */
  interface Member extends Proposer {
    long term();

    /** Whether it believes that it leads, and has applied all entries of earlier terms. */
    boolean leading();

    /** The node that it believes to lead. */
    @Nullable String leader();

    List<String> voters();

    /** Passes leadership to a follower, if it leads and has one. */
    void handOver();
  }

  GroupId id();

  /** Null while this node does not vote. */
  @Nullable Member member();

  /** Moves towards the assigned role, and returns the milliseconds until the next call is due. */
  long step(GroupAssignment assignment);

  /** Whether it follows without a vote and trails by little. */
  boolean standingBy();

  /** The refusal of a node that does not lead. It names the leader where that is known. */
  ProblemException notLeader();

  /** Why the machine and this log must be opened afresh, if they must. */
  @Nullable String failure();

  /** What is wrong with the log, for as long as that keeps this node from voting. */
  Optional<String> damage();

  /** Keeps the log after an index for a while, for a node that is copying the state up to it. */
  void hold(long index);

  @Override
  void close();
}
