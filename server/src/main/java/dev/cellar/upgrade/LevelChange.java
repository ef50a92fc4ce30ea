package dev.cellar.upgrade;

import static dev.cellar.error.ProblemException.refused;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Warning;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.error.ProblemException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Decides whether the cluster's feature level may rise, from the catalog and the heartbeats. */
public record LevelChange(ClusterView view) {
  /** The highest level that every member supports. Empty while a node is not up to say. */
  public Optional<Integer> supportedLevel() {
    return absent().isEmpty()
        ? members().map(it -> it.build().highestLevel()).min(Integer::compare)
        : Optional.empty();
  }

  /** Reminds operators of the last step of an upgrade. */
  public Optional<Warning> warning() {
    return supportedLevel()
        .filter(level -> level > view.catalog().level())
        .map(level ->
            new Warning(
                "upgrade-unfinished",
                "every node supports feature level %d; run 'cellar finalize-upgrade' once you no longer need to roll back"
                    .formatted(level)));
  }

  /** The catalog at that level. It throws unless every node is up and every member supports it. */
  public Catalog raiseTo(int level) {
    Catalog catalog = view.catalog();
    if (level == catalog.level()) {
      return catalog;
    }
    if (level < catalog.level()) {
      throw refused(
          "the cluster is at feature level %d, which never falls".formatted(catalog.level()));
    }
    if (view.justTookOver()) {
      // Gateways are known only by their heartbeats.
      throw ProblemException.unavailable("the orchestrator has just taken over; try again shortly");
    }
    Stream<String> down =
        absent().stream()
            .map(it -> "%s (%s) is not up, so start or drain it".formatted(it.id(), it.address()));
    Stream<String> unable =
        members()
            .filter(it -> !it.build().supports(level))
            .map(it ->
                "%s (%s) runs Cellar %s, which supports %s"
                    .formatted(it.node(), it.address(), it.build().version(), it.build().levels()));
    List<String> obstacles = Stream.concat(down, unable.sorted()).toList();
    if (!obstacles.isEmpty()) {
      throw refused(
          "cannot raise the feature level to %d: %s"
              .formatted(level, String.join("; ", obstacles)));
    }
    return atLeast(catalog, level, view.now());
  }

  /** Records a level with no check, as for one that the cluster had before a recovery lost it. */
  public static Catalog atLeast(Catalog catalog, int level, long now) {
    String detail = "raise the feature level to " + level;
    return level <= catalog.level()
        ? catalog
        : catalog.atLeastLevel(level).edit().done(now, "level", detail);
  }

  /** The nodes that may come back with any build. One that was replaced has to join anew. */
  private List<Node> absent() {
    return view.catalog()
        .nodesWhere(node -> !view.catalog().retired(node.id()) && !view.isUp(node));
  }

  private Stream<NodeReport> members() {
    return view.recentReports().filter(it -> it.gateway() || !view.catalog().retired(it.node()));
  }
}
