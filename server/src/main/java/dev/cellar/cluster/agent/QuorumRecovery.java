package dev.cellar.cluster.agent;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Node;
import dev.cellar.cluster.control.OperatorCommands;
import dev.cellar.cluster.control.Orchestrator;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.cluster.plan.RecoveryPlan;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Attempts;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * On every node: recovers groups that have lost their majority. The same failure may have taken the
 * catalog's, and then this node asks the others itself and hands them the rebuilt catalog.
 */
public final class QuorumRecovery {
  /** Longer than an election. */
  private static final long LEADER_MILLIS = 3000;

  private static final long CALL_MILLIS = 2000;

  /** Asks a node for its catalog and its own report. */
  @JsonTypeName("Survey")
  record Survey() implements Message.Query<ClusterView> {}

  /** Hands a node a catalog, which it takes if that is newer. */
  @JsonTypeName("Adopt")
  record Adopt(Catalog catalog) implements Message<Boolean> {}

  /**
   * Hands the catalog's survivor the rebuilt catalog. It takes only the first of a generation, or
   * two recoveries at once would leave different catalogs with one epoch.
   */
  @JsonTypeName("Found")
  record Found(Catalog catalog) implements Message<Boolean> {}

  private final Rpc rpc;
  private final ClusterDirectory directory;
  private final HeartbeatSender heartbeats;

  public QuorumRecovery(Rpc rpc, ClusterDirectory directory, HeartbeatSender heartbeats) {
    this.rpc = rpc;
    this.directory = directory;
    this.heartbeats = heartbeats;
    rpc.serve(Found.class, (_, found) -> found(found.catalog));
    rpc.serve(Survey.class, (_, _) -> heartbeats.ownView());
    rpc.serve(
        Adopt.class,
        (_, adopt) -> {
          directory.accept(adopt.catalog);
          return true;
        });
  }

  /** Returns what is rebuilt, or would be: the group, after the catalog if that is needed too. */
  public List<RecoveryPlan> recover(String group, boolean dryRun) {
    Orchestrator.Seen seen = heartbeats.clusterView(LEADER_MILLIS);
    if (seen.leader() == null) {
      return recoverWithCatalog(group, dryRun);
    }
    if (group.equals(Catalog.GROUP)) {
      throw ProblemException.refused("the catalog has a leader and repairs itself");
    }
    if (dryRun) {
      return List.of(RecoveryPlan.ofShard(seen.view(), group));
    }
    var rebuild = new OperatorCommands.Rebuild(group);
    return List.of(directory.callLeader(Catalog.GROUP, rebuild, Deadline.inMillis(LEADER_MILLIS)));
  }

  private List<RecoveryPlan> recoverWithCatalog(String group, boolean dryRun) {
    ClusterView view = survey();
    List<RecoveryPlan> recoveries = new ArrayList<>(List.of(RecoveryPlan.ofCatalog(view)));
    if (!group.equals(Catalog.GROUP)) {
      recoveries.add(RecoveryPlan.ofShard(view, group));
    }
    if (!dryRun) {
      Catalog rebuilt = view.catalog();
      for (RecoveryPlan recovery : recoveries) {
        rebuilt = recovery.applyTo(rebuilt, view.now());
      }
      handToSurvivor(rebuilt, recoveries.getFirst().survivor());
      directory.accept(rebuilt);
      askAll(new Adopt(rebuilt)); // Those that miss it hear of it by gossip.
    }
    return recoveries;
  }

  private void handToSurvivor(Catalog rebuilt, String survivor) {
    Found found = new Found(rebuilt);
    Deadline deadline = Deadline.inMillis(CALL_MILLIS);
    Attempts attempts = new Attempts(found, deadline);
    while (true) {
      try {
        rpc.call(rebuilt.node(survivor).address(), "", found, deadline);
        return;
      } catch (ProblemException e) {
        attempts.failed(e);
      }
    }
  }

  private synchronized boolean found(Catalog rebuilt) {
    Catalog known = directory.catalog();
    if (known.voters().generation() >= rebuilt.voters().generation() && !known.equals(rebuilt)) {
      throw ProblemException.refused(
          "another recovery has just rebuilt the catalog; run this one again");
    }
    directory.accept(rebuilt);
    return true;
  }

  private ClusterView survey() {
    ClusterView own = heartbeats.ownView();
    List<ClusterView> answers = new ArrayList<>(askAll(new Survey()));
    answers.add(own);
    Map<String, ClusterView.Heard> heard = new HashMap<>();
    answers.stream()
        .flatMap(ClusterView::reports)
        .forEach(it -> heard.put(it.node(), new ClusterView.Heard(it, own.now())));
    Catalog newest =
        Collections.max(answers, Comparator.comparingLong(it -> it.catalog().epoch())).catalog();
    return new ClusterView(newest, heard, 0, own.now());
  }

  private <R> List<R> askAll(Message<R> message) {
    List<String> addresses =
        directory.catalog().nodes().values().stream().map(Node::address).distinct().toList();
    return rpc.askAll(addresses, message, CALL_MILLIS);
  }
}
