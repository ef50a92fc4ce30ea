package dev.cellar.leaderless.ring;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Node;
import dev.cellar.rpc.Message;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** On the catalog's leader: keeps the ring in step with the nodes. */
public final class RingUpdater {
  /** A node has all that the ring of this version gives it. */
  @JsonTypeName("RingFilled")
  public record RingFilled(String node, long version) implements Message<Boolean> {}

  private final CatalogHost host;
  private final RingLayouts layouts;
  private final Map<String, Long> filled = new ConcurrentHashMap<>();

  public RingUpdater(CatalogHost host, ClusterDirectory directory) {
    this.host = host;
    layouts = new RingLayouts(directory);
    host.serve(
        RingFilled.class,
        report -> {
          filled.merge(report.node, report.version, Math::max);
          return true;
        });
  }

  /** Takes the ring's next step, if it has one, given the nodes that are up and dead. */
  public void advance(Catalog catalog, Predicate<Node> up, Predicate<Node> dead, long now) {
    filled.keySet().retainAll(catalog.nodes().keySet());
    Catalog changed =
        RingChanges.step(catalog, ids(catalog, up), ids(catalog, dead), this::streamed, now);
    if (changed.epoch() != catalog.epoch()) {
      host.update(current -> current.epoch() == catalog.epoch() ? changed : current);
    }
  }

  private boolean streamed(RingState ring) {
    return layouts.all().stream()
        .flatMap(layout -> layout.newcomers().stream())
        .allMatch(member -> filled.getOrDefault(member.id(), 0L) == ring.version());
  }

  private static Set<String> ids(Catalog catalog, Predicate<Node> chosen) {
    return catalog.nodes().values().stream()
        .filter(chosen)
        .map(Node::id)
        .collect(Collectors.toSet());
  }
}
