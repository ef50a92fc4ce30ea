package dev.cellar.cluster.agent;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.GroupAssignments;
import dev.cellar.raft.RaftHost;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import java.util.List;

/** On a group's leader: changes Raft's membership to the one that the catalog intends. */
public final class VoterChanges {
  /** Answers whether the membership that this catalog intends is committed. */
  @JsonTypeName("StepVoters")
  public record StepVoters(String group, Catalog catalog) implements Message<Boolean> {}

  private VoterChanges() {}

  public static void serve(Rpc rpc, RaftHost raft, ClusterDirectory directory) {
    rpc.serve(
        StepVoters.class,
        (scope, step) -> {
          directory.accept(step.catalog);
          // A request from a deposed orchestrator must not undo what its successor intends.
          List<String> target = step.catalog.votersOf(step.group).target();
          return target.equals(directory.catalog().votersOf(step.group).target())
              && raft.group(scope).changeVoters(GroupAssignments.peers(step.catalog, target));
        });
  }
}
