package dev.cellar.raft;

import dev.cellar.rpc.Peer;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.jspecify.annotations.Nullable;

/**
 * Where each peer's Raft port is now. The address in the log's configuration, which only a majority
 * could change, counts only for a peer that the catalog does not know.
 *
 * <p>A peer is called at its present address, and heard only from there. So no member deals with
 * both a node and a copy of it that was started elsewhere.
 */
public final class PeerAddresses {
  private final Map<RaftPeerId, String> current = new ConcurrentHashMap<>();
  private final Map<RaftPeerId, String> configured = new ConcurrentHashMap<>();

  PeerAddresses() {}

  /** Takes the addresses that the catalog gives. */
  public void update(Collection<Peer> peers) {
    peers.stream().map(Peer::toRatis).forEach(peer -> current.put(peer.getId(), peer.getAddress()));
  }

  /** Takes the addresses in a log's configuration. */
  void configure(Collection<RaftPeer> peers) {
    peers.forEach(peer -> configured.put(peer.getId(), peer.getAddress()));
  }

  @Nullable String locate(RaftPeerId peer) {
    String known = current.get(peer);
    return known == null ? configured.get(peer) : known;
  }

  /** Whether a caller's address is where that peer is now, as far as this node knows. */
  boolean isPresent(RaftPeerId peer, String address) {
    return address.equals(current.getOrDefault(peer, address));
  }
}
