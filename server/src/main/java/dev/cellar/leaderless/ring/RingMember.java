package dev.cellar.leaderless.ring;

import dev.cellar.catalog.Node;
import dev.cellar.leaderless.PeerCalls;

/**
 * A node on the ring. {@code rack} includes its zone. {@code address} only places it, and stays the
 * same when the node moves: {@link PeerCalls#addressOf} says where to call it.
 */
public record RingMember(String id, String address, String rack) {
  public static RingMember of(Node node) {
    return new RingMember(node.id(), node.placeOnRing(), node.zone() + "\n" + node.rack());
  }
}
