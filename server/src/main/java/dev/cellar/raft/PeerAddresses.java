package dev.cellar.raft;

import java.io.IOException;
import java.lang.reflect.Field;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerRpcWithProxy;
import org.apache.ratis.util.PeerProxyMap;
import org.apache.ratis.util.function.CheckedFunction;

/**
 * Makes Ratis call each peer where it is now. Ratis itself goes by the address in the log's
 * configuration, which only a majority could change.
 */
public final class PeerAddresses {
  private final Map<RaftPeerId, Peer> current = new ConcurrentHashMap<>();
  private final PeerProxyMap<?> connections;

  /** Ratis offers no way to choose how it connects, so its function for that is wrapped. */
  @SuppressWarnings("unchecked") // The field's declared type, whose result is only passed on.
  PeerAddresses(RaftServer server) {
    connections = ((RaftServerRpcWithProxy<?, ?>) server.getServerRpc()).getProxies();
    try {
      Field field = PeerProxyMap.class.getDeclaredField("createProxy");
      field.setAccessible(true);
      var connect = (CheckedFunction<RaftPeer, Object, IOException>) field.get(connections);
      CheckedFunction<RaftPeer, Object, IOException> located = peer -> connect.apply(locate(peer));
      field.set(connections, located);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("this version of Ratis connects to its peers differently", e);
    }
  }

  /** Takes the peers' addresses, and closes the connections to former ones, which may block. */
  public void update(Collection<Peer> peers) {
    for (Peer peer : peers) {
      RaftPeerId id = RaftPeerId.valueOf(peer.id());
      if (!peer.equals(current.put(id, peer))) {
        connections.resetProxy(id);
      }
    }
  }

  /** A peer of a configuration, at its present address. */
  RaftPeer locate(RaftPeer configured) {
    Peer known = current.get(configured.getId());
    return known == null ? configured : known.toRatis();
  }
}
