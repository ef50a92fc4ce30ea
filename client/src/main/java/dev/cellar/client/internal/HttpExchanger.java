package dev.cellar.client.internal;

import dev.cellar.api.ErrorCode;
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
import org.jspecify.annotations.Nullable;

/**
 * Sends one HTTP request to one node, once. One thread writes it, waits and reads the reply, and
 * that is the caller's own where it can be: a hand-off takes more of the processor than the request
 * does.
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
    CompletableFuture<Reply> reply = new CompletableFuture<>();
    Runnable attempt = () -> attempt(node, built, nanosFor(request, timeout), reply);
    if (enter(node, attempt)) {
      Threads.EXCHANGES.execute(attempt);
    }
    return reply;
  }

  /**
   * The same on this thread, if the node has an idle connection. It then ends by {@code deadline}
   * too, and on an interrupt. Connecting is left to another thread, since nothing can end the
   * look-up of a host's name.
   */
  public CompletableFuture<Reply> sendHere(
      String node, ApiRequest request, Duration timeout, long deadline) {
    if (Threads.mayWaitForSockets() && enter(node, null)) {
      try {
        ClassicHttpRequest built = HttpRequests.build(node, request, headers);
        Connection idle = pool.borrowIdle(node);
        if (idle != null) {
          long nanos = Math.min(nanosFor(request, timeout), deadline - System.nanoTime());
          return CompletableFuture.completedFuture(exchangeHere(node, idle, built, nanos));
        }
      } catch (AttemptFailure.Thrown e) {
        return CompletableFuture.failedFuture(e);
      } finally {
        leave(node);
      }
    }
    return send(node, request, timeout);
  }

  public void close() {
    pool.close();
  }

  private void attempt(
      String node, ClassicHttpRequest request, long nanos, CompletableFuture<Reply> reply) {
    try {
      if (!reply.isDone()) {
        reply.complete(exchange(node, request, nanos, reply));
      }
    } catch (RuntimeException e) {
      reply.completeExceptionally(e);
    } finally {
      leave(node);
    }
  }

  private Reply exchangeHere(
      String node, Connection connection, ClassicHttpRequest request, long nanos) {
    Reply whole = null;
    try {
      whole = connection.exchange(request, System.nanoTime() + nanos);
      return whole;
    } catch (IOException | HttpException e) {
      throw (Thread.currentThread().isInterrupted()
              ? AttemptFailure.INTERRUPTED
              : unanswered(node, nanos, e))
          .thrown();
    } finally {
      if (whole == null) {
        pool.discard(connection);
      } else {
        pool.giveBack(node, connection);
      }
    }
  }

  /** Stops early if {@code reply} ends meanwhile. */
  private Reply exchange(
      String node, ClassicHttpRequest request, long nanos, CompletableFuture<Reply> reply) {
    long deadline = System.nanoTime() + nanos;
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
        // The look-up of the host's name heeds no deadline.
        Future<?> timer =
            Threads.after(nanos, () -> reply.completeExceptionally(silent(node, nanos).thrown()));
        Futures.whenDone(reply, (whole, failure) -> timer.cancel(false));
        connection.connect(URI.create(node), tls, System.nanoTime() + connectTimeout.toNanos());
      }
      sent = true;
      Reply whole = connection.exchange(request, deadline);
      if (lent.getAndSet(false)) {
        pool.giveBack(node, connection);
      }
      return whole;
    } catch (IOException | HttpException e) {
      throw (sent ? unanswered(node, nanos, e) : unsent(node, e)).thrown();
    }
  }

  /** A node that is slow in TLS's handshake is there all the same, so it is tried again. */
  private static AttemptFailure unsent(String node, Exception cause) {
    String detail = "cannot reach " + node + ": " + explain(cause);
    return cause instanceof Connection.SlowHandshakeException
        ? AttemptFailure.of(503, ErrorCode.UNAVAILABLE.wireName(), detail)
        : AttemptFailure.of(0, AttemptFailure.UNREACHABLE, detail);
  }

  /** Takes one of the node's places. If none is free, {@code later} runs when one is. */
  private boolean enter(String node, @Nullable Runnable later) {
    synchronized (queues) {
      NodeQueue queue = queues.computeIfAbsent(node, unused -> new NodeQueue());
      if (queue.open < MAX_CONNECTIONS_PER_NODE) {
        queue.open++;
        return true;
      }
      if (later != null) {
        queue.waiting.add(later);
      }
      return false;
    }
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

  private static long nanosFor(ApiRequest request, Duration timeout) {
    return timeout.plus(request.holdTime()).toNanos()
        + NANOS_PER_BYTE * HttpRequests.bodyBytes(request);
  }

  private static AttemptFailure unanswered(String node, long nanos, Exception cause) {
    return cause instanceof SocketTimeoutException
        ? silent(node, nanos)
        : AttemptFailure.of(
            0, AttemptFailure.NO_ANSWER, "lost the connection to " + node + ": " + cause);
  }

  private static AttemptFailure silent(String node, long nanos) {
    String detail = node + " did not answer within " + nanos / 1_000_000 + " ms";
    return AttemptFailure.of(0, AttemptFailure.NO_ANSWER, detail);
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
