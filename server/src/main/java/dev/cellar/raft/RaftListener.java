package dev.cellar.raft;

import dev.cellar.raft.RaftConnection.Frame;
import dev.cellar.raft.RaftConnection.Kind;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLContext;
import org.apache.ratis.thirdparty.com.google.protobuf.MessageLite;
import org.apache.ratis.thirdparty.com.google.protobuf.StringValue;
import org.apache.ratis.util.IOUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Raft port. Each connection has a thread, which reads a request, has it handled and writes the
 * reply. Those threads write votes to disk, and so are never interrupted.
 */
final class RaftListener implements AutoCloseable {
  /** Connections that have yet to say who they are. A new one takes the place of the oldest. */
  static final int MAX_STRANGERS = 64;

  private static final int MAX_CONNECTIONS = 256;
  private static final long IDLE_MILLIS = 60_000;
  private static final Logger LOG = LoggerFactory.getLogger(RaftListener.class);

  /** Takes the requests. {@code sender} is the address that the caller gives as its own. */
  interface Handler {
    /** It refuses by throwing. */
    MessageLite answer(Frame request, String sender) throws IOException;

    /** A connection that brought appends has ended. */
    void hungUp(String sender);
  }

  private final String self;
  private final @Nullable SSLContext tls;
  private final Handler handler;
  private final ServerSocketChannel port;
  private final Thread acceptor;
  private final Set<RaftConnection> connections = ConcurrentHashMap.newKeySet();
  private final Queue<RaftConnection> strangers = new ConcurrentLinkedQueue<>();

  RaftListener(InetSocketAddress bind, String self, @Nullable SSLContext tls, Handler handler)
      throws IOException {
    this.self = self;
    this.tls = tls;
    this.handler = handler;
    port = ServerSocketChannel.open();
    try {
      port.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      port.socket().bind(bind, MAX_CONNECTIONS);
    } catch (IOException e) {
      port.close();
      throw e;
    }
    acceptor = Thread.ofPlatform().daemon().name("raft-port").start(this::acceptAll);
  }

  /** Closes the connections that are overdue. */
  void sweep() {
    connections.stream().filter(RaftConnection::overdue).forEach(RaftConnection::close);
  }

  @Override
  public void close() {
    IOUtils.cleanup(null, port);
    try {
      acceptor.join(Duration.ofSeconds(5)); // The port is free only once its wait has ended.
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
    connections.forEach(RaftConnection::close);
  }

  private void acceptAll() {
    while (port.isOpen()) {
      try {
        admit(new RaftConnection(port.accept()));
      } catch (IOException e) {
        if (port.isOpen()) {
          LOG.debug("cannot accept a Raft connection: {}", e.getMessage());
          LockSupport.parkNanos(100_000_000); // It may be out of file descriptors.
        }
      }
    }
  }

  private void admit(RaftConnection connection) {
    RaftConnection oldest = strangers.size() >= MAX_STRANGERS ? strangers.poll() : null;
    if (oldest != null) {
      oldest.close();
    }
    if (connections.size() >= MAX_CONNECTIONS) {
      connection.close();
      return;
    }
    connections.add(connection);
    strangers.add(connection);
    Thread.ofPlatform().daemon().name("raft-peer").start(() -> serve(connection));
  }

  private void serve(RaftConnection connection) {
    String leader = null;
    try (connection) {
      String sender = connection.accept(tls, self);
      strangers.remove(connection);
      connection.allow(IDLE_MILLIS);
      while (port.isOpen()) {
        if (answerNext(connection, sender) == Kind.APPEND) {
          leader = sender;
        }
      }
    } catch (IOException e) {
      LOG.trace("a Raft connection ended: {}", e.toString());
    } finally {
      strangers.remove(connection);
      connections.remove(connection);
    }
    if (leader != null) {
      handler.hungUp(leader);
    }
  }

  private Kind answerNext(RaftConnection connection, String sender) throws IOException {
    Frame request = connection.read();
    Kind kind = Kind.REPLY;
    MessageLite answer;
    try {
      answer = handler.answer(request, sender);
    } catch (IOException | RuntimeException e) {
      kind = Kind.REFUSAL;
      answer = StringValue.of(e.toString());
    }
    connection.write(kind, answer);
    return request.kind();
  }
}
