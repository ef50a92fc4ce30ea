package dev.cellar.security;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.auth.ApiTokens;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.cluster.control.Orchestrator;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.rpc.Message;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** On the catalog's leader: changes the tokens, and answers once the nodes have the change. */
public final class ApiTokenController {
  private static final long SPREAD_MILLIS = 3000;

  @JsonTypeName("AddToken")
  record AddToken(ApiTokens.Token token) implements Message<Unconfirmed> {}

  @JsonTypeName("RevokeToken")
  record RevokeToken(String name) implements Message<Unconfirmed> {
    @Override
    public boolean repeatable() {
      return false;
    }
  }

  @JsonTypeName("ReinstateToken")
  record ReinstateToken(String name) implements Message<Unconfirmed> {}

  /** The addresses of nodes that have not said that they know of a change. */
  record Unconfirmed(List<String> nodes) {}

  private ApiTokenController() {}

  public static void serve(Orchestrator leader) {
    leader.serve(
        AddToken.class, it -> change(leader, view -> ApiTokens.add(view.catalog(), it.token)));
    leader.serve(
        RevokeToken.class,
        it -> change(leader, view -> ApiTokens.revoke(view.catalog(), it.name, view.now())));
    leader.serve(
        ReinstateToken.class,
        it -> change(leader, view -> ApiTokens.reinstate(view.catalog(), it.name, view.now())));
  }

  /** Commits the edit and waits for the nodes, whose heartbeats say which epoch each has. */
  private static Unconfirmed change(Orchestrator leader, Function<ClusterView, Catalog> edit) {
    Catalog changed = leader.update(edit);
    Deadline deadline = Deadline.inMillis(SPREAD_MILLIS);
    while (!deadline.passed() && awaited(leader.view(), changed.epoch())) {
      deadline.pause(25);
    }
    ClusterView view = leader.view();
    Stream<String> unheard =
        changed.nodes().values().stream()
            .filter(node -> !view.heard().containsKey(node.id()))
            .map(Node::address);
    Stream<String> behind =
        view.heard().values().stream()
            .map(ClusterView.Heard::report)
            .filter(report -> report.epoch() < changed.epoch())
            .map(NodeReport::address);
    return new Unconfirmed(Stream.concat(unheard, behind).distinct().sorted().toList());
  }

  private static boolean awaited(ClusterView view, long epoch) {
    return view.catalog().nodes().values().stream()
            .anyMatch(node -> view.isUp(node) && !view.heard().containsKey(node.id()))
        || view.recentReports().anyMatch(it -> it.epoch() < epoch);
  }
}
