package dev.cellar.leaderless;

import dev.cellar.catalog.Node;

/**
 * A node on the ring. {@code rack} includes its zone. {@code address} only places it, and stays the
 * same when the node moves: {@link Peers#addressOf} says where to call it.
 */
public record Member(String id, String address, String rack) {
  static Member of(Node node) {
    return new Member(node.id(), node.placeOnRing(), node.zone() + "\n" + node.rack());
  }
}
