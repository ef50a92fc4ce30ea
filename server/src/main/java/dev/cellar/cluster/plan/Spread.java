package dev.cellar.cluster.plan;

import dev.cellar.catalog.Node;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/** Measures how well voters are spread over zones and racks. */
final class Spread {
  /** More than all the pairs in the largest group, so zones always come before racks. */
  private static final int SAME_ZONE = 100;

  /** A rack. Racks in different zones are different racks, whatever their names. */
  record Place(String zone, String rack) {
    static Place of(Node node) {
      return new Place(node.zone(), node.rack());
    }

    int closenessTo(Node node) {
      return !zone.equals(node.zone()) ? 0 : SAME_ZONE + (rack.equals(node.rack()) ? 1 : 0);
    }
  }

  private Spread() {}

  /** How much a node in this place would share with the group's other members. Less is better. */
  static int crowding(Place place, Collection<Node> others) {
    int sum = 0;
    for (Node other : others) {
      sum += place.closenessTo(other);
    }
    return sum;
  }

  /** How much crowding a group loses when a node in this place replaces one of its members. */
  static int gain(List<Node> group, Node leaver, Place place) {
    Place left = Place.of(leaver);
    return crowding(left, group)
        - left.closenessTo(leaver)
        - (crowding(place, group) - place.closenessTo(leaver));
  }

  /** Picks up to {@code count} candidates that spread the group best; the earlier wins a tie. */
  static List<Node> choose(List<Node> group, Collection<Node> candidates, int count) {
    List<Node> members = new ArrayList<>(group);
    List<Node> left = new ArrayList<>(candidates);
    while (members.size() < group.size() + count && !left.isEmpty()) {
      Node best =
          left.stream()
              .min(Comparator.comparingInt(node -> crowding(Place.of(node), members)))
              .orElseThrow();
      left.remove(best);
      members.add(best);
    }
    return List.copyOf(members.subList(group.size(), members.size()));
  }
}
