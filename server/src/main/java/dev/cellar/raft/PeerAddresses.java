package dev.cellar.raft;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.rpc.Peer;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerRpcWithProxy;
import org.apache.ratis.thirdparty.io.grpc.Metadata;
import org.apache.ratis.thirdparty.io.grpc.stub.AbstractStub;
import org.apache.ratis.thirdparty.io.grpc.stub.MetadataUtils;
import org.apache.ratis.util.PeerProxyMap;
import org.apache.ratis.util.function.CheckedFunction;
import org.jspecify.annotations.Nullable;

/**
 * Makes Ratis call each peer where it is now. Ratis itself goes by the address in the log's
 * configuration, which only a majority could change.
 *
 * <p>Each call also says which address it comes from, and a peer is heard from its present address
 * only. So no member deals with both a node and a copy of it that was started elsewhere.
 */
public final class PeerAddresses {
  static final Metadata.Key<byte[]> SENDER =
      Metadata.Key.of("cellar-sender-bin", Metadata.BINARY_BYTE_MARSHALLER);

  /** The fields through which Ratis's client of a peer makes its calls. */
  private static final List<String> STUBS = List.of("blockingStub", "asyncStub", "hbAsyncStub");

  private final Map<RaftPeerId, Peer> current = new ConcurrentHashMap<>();
  private final PeerProxyMap<?> connections;

  /** Ratis offers no way to choose how it connects, so its function for that is wrapped. */
  @SuppressWarnings("unchecked") // The field's declared type, whose result is only passed on.
  PeerAddresses(RaftServer server, Peer self) {
    connections = ((RaftServerRpcWithProxy<?, ?>) server.getServerRpc()).getProxies();
    try {
      Field field = PeerProxyMap.class.getDeclaredField("createProxy");
      field.setAccessible(true);
      var connect = (CheckedFunction<RaftPeer, Object, IOException>) field.get(connections);
      CheckedFunction<RaftPeer, Object, IOException> located =
          peer -> sendingAs(self, connect.apply(locate(peer)));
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

  /** Whether a call's {@link #SENDER} is where that peer is now, as far as this node knows. */
  boolean isPresent(RaftPeerId peer, byte @Nullable [] sender) {
    Peer known = current.get(peer);
    return known == null || Arrays.equals(sender, known.address().getBytes(UTF_8));
  }

  private static Object sendingAs(Peer self, Object client) {
    Metadata headers = new Metadata();
    headers.put(SENDER, self.address().getBytes(UTF_8));
    try {
      for (String name : STUBS) {
        Field field = client.getClass().getDeclaredField(name);
        field.setAccessible(true);
        if (field.get(client) instanceof AbstractStub<?> stub) {
          field.set(
              client, stub.withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers)));
        }
      }
      return client;
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("this version of Ratis calls its peers differently", e);
    }
  }
}
