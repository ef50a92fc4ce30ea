package dev.cellar.client.internal;

import dev.cellar.client.ApiRequest;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.UnknownHostException;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocketFactory;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.HttpException;

/**
 * Sends one HTTP request to one node, once. A request has a thread to itself, which writes it,
 * waits and reads the reply: the JDK's client takes several times the processor for its hand-offs.
 */
public final class HttpExchanger {
  private static final int MAX_CONNECTIONS_PER_NODE = 128;

  /** A request's time grows with its body, as if the link carried 4 MB a second. */
  private static final long NANOS_PER_BYTE = 250;

  /** The requests of one node. Calls wait here, so the bound on calls bounds the queue. */
  private static final class NodeQueue {
    final Queue<Runnable> waiting = new ArrayDeque<>();
    int open;
  }

  private final Supplier<SSLSocketFactory> tls;
  private final Duration connectTimeout;
  private final Map<String, String> headers;
  private final ConnectionPool pool = new ConnectionPool();
  private final Map<String, NodeQueue> queues = new HashMap<>();

  public HttpExchanger(
      Supplier<SSLSocketFactory> tls, Duration connectTimeout, Map<String, String> headers) {
    this.tls = tls;
    this.connectTimeout = connectTimeout;
    this.headers = headers;
  }

  /**
   * Ends with any whole reply, or with a problem that blames the node. Cancelling the future
   * abandons the request.
   */
  public CompletableFuture<Reply> send(String node, ApiRequest request, Duration timeout) {
    ClassicHttpRequest built = HttpRequests.build(node, request, headers);
    long nanos =
        timeout.plus(request.holdTime()).toNanos()
            + NANOS_PER_BYTE * HttpRequests.bodyBytes(request);
    CompletableFuture<Reply> reply = new CompletableFuture<>();
    enter(node, () -> attempt(node, built, nanos, reply));
    return reply;
  }

  public void close() {
    pool.close();
  }

  private void attempt(
      String node, ClassicHttpRequest request, long nanos, CompletableFuture<Reply> reply) {
    try {
      if (!reply.isDone()) {
        Future<?> timer =
            Threads.after(nanos, () -> reply.completeExceptionally(silent(node, nanos)));
        Futures.whenDone(reply, (whole, failure) -> timer.cancel(false));
        reply.complete(exchange(node, request, reply));
      }
    } catch (RuntimeException e) {
      reply.completeExceptionally(e);
    } finally {
      leave(node);
    }
  }

  /** Stops early if {@code reply} ends meanwhile. */
  private Reply exchange(String node, ClassicHttpRequest request, CompletableFuture<Reply> reply) {
    boolean sent = false;
    try {
      Connection connection = pool.borrow(node);
      AtomicBoolean lent = new AtomicBoolean(true);
      Futures.whenDone(
          reply,
          (whole, failure) -> {
            if (lent.getAndSet(false)) {
              pool.discard(connection);
            }
          });
      if (!connection.connected()) {
        connection.connect(URI.create(node), tls, connectTimeout);
      }
      sent = true;
      Reply whole = connection.exchange(request);
      if (lent.getAndSet(false)) {
        pool.giveBack(node, connection);
      }
      return whole;
    } catch (IOException | HttpException e) {
      throw (sent
              ? AttemptFailure.of(
                  0, AttemptFailure.NO_ANSWER, "lost the connection to " + node + ": " + e)
              : AttemptFailure.of(
                  0, AttemptFailure.UNREACHABLE, "cannot reach " + node + ": " + explain(e)))
          .thrown();
    }
  }

  private void enter(String node, Runnable attempt) {
    synchronized (queues) {
      NodeQueue queue = queues.computeIfAbsent(node, unused -> new NodeQueue());
      if (queue.open == MAX_CONNECTIONS_PER_NODE) {
        queue.waiting.add(attempt);
        return;
      }
      queue.open++;
    }
    Threads.EXCHANGES.execute(attempt);
  }

  private void leave(String node) {
    synchronized (queues) {
      NodeQueue queue = queues.computeIfAbsent(node, unused -> new NodeQueue());
      Runnable next = queue.waiting.poll();
      if (next != null) {
        Threads.EXCHANGES.execute(next);
      } else if (--queue.open == 0) {
        queues.remove(node);
      }
    }
  }

  private static AttemptFailure.Thrown silent(String node, long nanos) {
    String detail = node + " did not answer within " + nanos / 1_000_000 + " ms";
    return AttemptFailure.of(0, AttemptFailure.NO_ANSWER, detail).thrown();
  }

  /** Why a connection could not be made. */
  private static String explain(Throwable failure) {
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    if (root instanceof UnknownHostException) {
      return "the host name is unknown";
    } else if (root instanceof SocketTimeoutException) {
      return "the connection timed out";
    } else if (root instanceof ConnectException) {
      return "nothing accepts connections there";
    } else if (root instanceof CertPathBuilderException
        || root instanceof CertPathValidatorException) {
      return "its certificate is not from a trusted authority; is the cluster's ca.pem given?";
    } else if (failure instanceof SSLException) {
      return "the TLS handshake failed: " + root.getMessage();
    }
    return root.toString();
  }
}
