package dev.cellar.leaderless;

import dev.cellar.catalog.Node;

/** A node on the ring. {@code rack} includes its zone. */
public record Member(String id, String address, String rack) {
  static Member of(Node node) {
    return new Member(node.id(), node.address(), node.zone() + "\n" + node.rack());
  }
}
