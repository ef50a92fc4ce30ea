package dev.cellar.client.internal;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** A client's connections: those that are lent out, and each node's idle ones. */
final class ConnectionPool {
  /** One is closed within twice this time, before a node or a firewall would drop it. */
  private static final long IDLE_NANOS = 10_000_000_000L;

  private record Idle(Connection connection, long since) {}

  /** Only a sweep removes a node, so one is due whenever this has any. */
  private final Map<String, Deque<Idle>> idle = new HashMap<>();

  private final Set<Connection> all = new HashSet<>();
  private boolean closed;

  /** The node's last used connection that is still good, else a new one, not yet connected. */
  Connection borrow(String node) throws IOException {
    Connection kept = borrowIdle(node);
    return kept == null ? create() : kept;
  }

  @Nullable Connection borrowIdle(String node) {
    for (Connection kept; (kept = takeIdle(node)) != null; discard(kept)) {
      if (kept.quiet()) {
        return kept;
      }
    }
    return null;
  }

  synchronized void giveBack(String node, Connection connection) {
    boolean sweepIsDue = !idle.isEmpty();
    idle.computeIfAbsent(node, unused -> new ArrayDeque<>())
        .addLast(new Idle(connection, System.nanoTime()));
    if (!sweepIsDue) {
      sweep();
    }
  }

  synchronized void discard(Connection connection) {
    all.remove(connection);
    connection.close();
  }

  /** Ends the exchanges under way too. */
  synchronized void close() {
    closed = true;
    all.forEach(Connection::close);
  }

  private synchronized @Nullable Connection takeIdle(String node) {
    Deque<Idle> kept = idle.get(node);
    return kept == null || kept.isEmpty() ? null : kept.removeLast().connection();
  }

  private synchronized Connection create() throws IOException {
    if (closed) {
      throw new IOException("the client is closed");
    }
    Connection connection = new Connection();
    all.add(connection);
    return connection;
  }

  private synchronized void sweep() {
    long now = System.nanoTime();
    for (Deque<Idle> kept : idle.values()) {
      while (!kept.isEmpty() && now - kept.getFirst().since() >= IDLE_NANOS) {
        discard(kept.removeFirst().connection());
      }
    }
    idle.values().removeIf(Deque::isEmpty);
    if (!idle.isEmpty()) {
      Future<?> unused = Threads.after(IDLE_NANOS, this::sweep);
    }
  }
}
