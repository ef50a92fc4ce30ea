package dev.cellar.raft;

import dev.cellar.raft.RaftConnection.Frame;
import dev.cellar.raft.RaftConnection.Kind;
import dev.cellar.rpc.Peer;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import javax.net.ssl.SSLContext;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.thirdparty.com.google.protobuf.MessageLite;
import org.apache.ratis.thirdparty.com.google.protobuf.StringValue;
import org.jspecify.annotations.Nullable;

/**
 * Calls other nodes' Raft servers on the caller's thread. Each call has a connection to itself, so
 * none waits behind a large one. The few threads that call bound the number of connections.
 */
final class RaftDialer implements AutoCloseable {
  /** Shorter than the listener's patience, so that the caller is the one that hangs up. */
  private static final long IDLE_MILLIS = 30_000;

  private record Link(
      RaftPeerId peer, String address, RaftConnection connection, AtomicBoolean busy) {
    boolean take() {
      return busy.compareAndSet(false, true);
    }
  }

  private final String self;
  private final @Nullable SSLContext tls;
  private final PeerAddresses addresses;
  private final List<Link> links = new CopyOnWriteArrayList<>();
  private volatile boolean closed;

  RaftDialer(String self, @Nullable SSLContext tls, PeerAddresses addresses) {
    this.self = self;
    this.tls = tls;
    this.addresses = addresses;
  }

  /** The peer's reply. It fails once the peer has been silent for {@code patienceMillis}. */
  Frame call(RaftPeerId peer, Kind kind, MessageLite request, long patienceMillis)
      throws IOException {
    Frame answer = tryIdleLink(peer, kind, request, patienceMillis);
    if (answer == null) {
      answer = exchange(connect(peer), kind, request, patienceMillis);
    }
    return switch (answer.kind()) {
      case REPLY -> answer;
      case REFUSAL -> throw new IOException(answer.parse(StringValue.parser()).getValue());
      default -> throw new IOException(peer + " answered with a request");
    };
  }

  /** Closes the connections that are overdue, or that lead to a peer's former address. */
  void sweep() {
    drop(link -> link.connection.overdue() || !isPresent(link));
  }

  @Override
  public void close() {
    closed = true;
    drop(_ -> true);
  }

  /**
   * Null if there is none, or if it proves to be broken, as it is once the peer has restarted. Raft
   * allows any request to be repeated.
   */
  private @Nullable Frame tryIdleLink(
      RaftPeerId peer, Kind kind, MessageLite request, long patienceMillis) throws IOException {
    for (Link link : links) {
      if (link.peer.equals(peer) && isPresent(link) && link.take()) {
        try {
          return exchange(link, kind, request, patienceMillis);
        } catch (IOException e) {
          if (link.connection.overdue() || Thread.currentThread().isInterrupted()) {
            throw e;
          }
          return null;
        }
      }
    }
    return null;
  }

  private Link connect(RaftPeerId peer) throws IOException {
    String address = addresses.locate(peer);
    if (address == null) {
      throw new IOException(peer + " has no known address");
    }
    RaftConnection connection = new RaftConnection(SocketChannel.open());
    Link link = new Link(peer, address, connection, new AtomicBoolean(true));
    links.add(link);
    try {
      if (closed) {
        throw new IOException("the node is stopping");
      }
      connection.connect(Peer.host(address), Peer.port(address), tls, self);
      return link;
    } catch (IOException | RuntimeException e) {
      drop(link::equals);
      throw new IOException("cannot reach " + peer + " at " + address + ": " + e.getMessage(), e);
    }
  }

  private Frame exchange(Link link, Kind kind, MessageLite request, long patienceMillis)
      throws IOException {
    try {
      link.connection.allow(patienceMillis);
      link.connection.write(kind, request);
      Frame answer = link.connection.read();
      if (!isPresent(link)) {
        throw new IOException(link.peer + " has moved from " + link.address);
      }
      link.connection.allow(IDLE_MILLIS);
      link.busy.set(false);
      return answer;
    } catch (IOException e) {
      // Whatever broke this connection has probably broken the peer's idle ones too.
      drop(other -> other.equals(link) || (other.peer.equals(link.peer) && other.take()));
      throw e;
    }
  }

  private boolean isPresent(Link link) {
    return link.address.equals(addresses.locate(link.peer));
  }

  private void drop(Predicate<Link> test) {
    for (Link link : links.stream().filter(test).toList()) {
      links.remove(link);
      link.connection.close();
    }
  }
}
