package dev.cellar.raft;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Tells when a voter with a damaged log has made up for whatever it may have acknowledged. That is
 * once it has applied an entry which a leader made after it stopped voting. A majority committed
 * that entry without it, so any earlier entry that counts comes before that one. Nor can a
 * candidate that it voted for earlier still win: that majority has an entry which the candidate
 * lacks.
 */
final class CatchUp {
  private static final long ASK_MILLIS = 1000;

  /** Asks for the last entry of a node that leads. */
  @JsonTypeName("AskLeader")
  record AskLeader() implements Message.Query<FastFailover.VoterState> {}

  private final Rpc rpc;
  private final GroupId group;
  private FastFailover.@Nullable VoterState leader;

  CatchUp(Rpc rpc, GroupId group) {
    this.rpc = rpc;
    this.group = group;
  }

  /** An entry of a later term proves nothing: the leader that was asked may have been deposed. */
  static boolean passed(FastFailover.VoterState leader, AppliedIndex applied) {
    return applied.term() == leader.term() && applied.index() > leader.index();
  }

  /** The leader that the machine has caught up with, once it has. */
  Optional<FastFailover.VoterState> reached(AppliedIndex applied, List<String> others) {
    if (leader == null || applied.term() > leader.term()) {
      leader = ask(others);
    }
    return Optional.ofNullable(leader).filter(asked -> passed(asked, applied));
  }

  private FastFailover.@Nullable VoterState ask(List<String> others) {
    for (String address : others) {
      try {
        return rpc.call(address, group.scope(), new AskLeader(), Deadline.inMillis(ASK_MILLIS));
      } catch (ProblemException _) {
        // It is down or does not lead.
      }
    }
    return null;
  }
}
