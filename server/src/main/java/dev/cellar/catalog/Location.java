package dev.cellar.catalog;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/**
 * Where a node says that it is. Locations pass from node to node and need no commit, since a
 * cluster whose addresses have all changed has no majority until its nodes have found each other.
 *
 * @param moves how often the node has changed its address; the highest count is the latest
 */
public record Location(String node, String address, long moves) {
  /** The address settles a tie between two copies of one node, so that all agree on one. */
  private static final Comparator<Location> AGE =
      Comparator.comparingLong(Location::moves).thenComparing(Location::address);

  /** The locations of the nodes that have ever moved. */
  public static List<Location> in(Catalog catalog) {
    return catalog.nodes().values().stream()
        .map(Node::location)
        .filter(location -> location.moves > 0)
        .toList();
  }

  /** The catalog, at the same epoch, with the locations that are news to it; else itself. */
  public static Catalog merge(Catalog catalog, Collection<Location> heard) {
    Catalog merged = catalog;
    for (Location location : heard) {
      if (location.isNewsTo(merged)) {
        Node moved = merged.node(location.node).movedTo(location);
        merged = merged.edit().put(moved).done(catalog.epoch(), catalog.level());
      }
    }
    return merged;
  }

  boolean isNewsTo(Catalog catalog) {
    Node known = catalog.nodes().get(node);
    return known != null && moves > 0 && AGE.compare(this, known.location()) > 0;
  }
}
