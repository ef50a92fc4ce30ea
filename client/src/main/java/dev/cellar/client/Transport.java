package dev.cellar.client;

import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodySubscribers;
import java.nio.channels.UnresolvedAddressException;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import javax.net.ssl.SSLHandshakeException;

/** Sends one HTTP request to one node, once. */
final class Transport {
  private static final int MAX_CONNECTIONS_PER_NODE = 128;

  /** A request's time grows with its body, as if the link carried 4 MB a second. */
  private static final long NANOS_PER_BYTE = 250;

  /** The requests of one node. Calls wait here, so the bound on calls bounds the queue. */
  private static final class Gate {
    final Queue<Runnable> waiting = new ArrayDeque<>();
    int open;
  }

  private final HttpClient http;
  private final Map<String, String> headers;
  private final Map<String, Gate> gates = new HashMap<>();

  Transport(HttpClient http, Map<String, String> headers) {
    this.http = http;
    this.headers = headers;
  }

  /**
   * Ends with any whole reply, or with a problem that blames the node. Cancelling the future
   * abandons the request.
   */
  CompletableFuture<Reply> send(String node, ApiRequest request, Duration timeout) {
    HttpRequest built = build(node, request);
    long nanos = timeout.plus(request.holdTime()).toNanos() + NANOS_PER_BYTE * request.bodyBytes();
    CompletableFuture<Reply> reply = new CompletableFuture<>();
    enter(node, () -> exchange(node, built, nanos, reply));
    return reply;
  }

  /** Before Java 21 the JDK's client cannot be closed, and ends when it is garbage. */
  void close() {
    if (Runtime.version().feature() >= 21) {
      try {
        HttpClient.class.getMethod("shutdownNow").invoke(http);
      } catch (ReflectiveOperationException e) {
        throw new LinkageError("cannot close the HTTP client", e);
      }
    }
  }

  private HttpRequest build(String node, ApiRequest request) {
    Json body = request.body();
    try {
      HttpRequest.Builder builder = HttpRequest.newBuilder(URI.create(node + request.target()));
      headers.forEach(builder::setHeader);
      if (body != null && !request.headers().containsKey("Content-Type")) {
        builder.setHeader("Content-Type", "application/json");
      }
      request.headers().forEach(builder::setHeader);
      return builder
          .method(
              request.method(),
              body == null ? BodyPublishers.noBody() : BodyPublishers.ofByteArray(body.array()))
          .build();
    } catch (IllegalArgumentException e) {
      throw Problem.of(400, "bad-request", "cannot form the request: " + e.getMessage()).carrier();
    }
  }

  private void exchange(
      String node, HttpRequest request, long nanos, CompletableFuture<Reply> reply) {
    if (reply.isDone()) {
      leave(node);
      return;
    }
    // The JDK's own timeout ends with the headers, and its future completes on the common pool,
    // which the application may keep busy. So the timer is ours, and the body ends the reply.
    Future<?> timer = Threads.after(nanos, () -> reply.completeExceptionally(silent(node, nanos)));
    BodyHandler<byte[]> handler =
        head ->
            BodySubscribers.mapping(
                BodySubscribers.ofByteArray(),
                body -> {
                  Reply whole = new Reply(head.statusCode(), head.headers(), body);
                  Threads.REPLIES.execute(() -> reply.complete(whole));
                  return body;
                });
    CompletableFuture<?> exchange = http.sendAsync(request, handler);
    Futures.whenDone(
        exchange,
        (response, failure) -> {
          if (failure != null) {
            Problem problem = explain(node, Futures.unwrap(failure));
            Threads.REPLIES.execute(() -> reply.completeExceptionally(problem.carrier()));
          }
        });
    Futures.whenDone(
        reply,
        (whole, failure) -> {
          timer.cancel(false);
          if (failure != null) {
            exchange.cancel(true);
          }
          leave(node);
        });
  }

  private void enter(String node, Runnable exchange) {
    synchronized (gates) {
      Gate gate = gates.computeIfAbsent(node, unused -> new Gate());
      if (gate.open == MAX_CONNECTIONS_PER_NODE) {
        gate.waiting.add(exchange);
        return;
      }
      gate.open++;
    }
    exchange.run();
  }

  private void leave(String node) {
    synchronized (gates) {
      Gate gate = gates.computeIfAbsent(node, unused -> new Gate());
      Runnable next = gate.waiting.poll();
      if (next != null) {
        Threads.REPLIES.execute(next);
      } else if (--gate.open == 0) {
        gates.remove(node);
      }
    }
  }

  private static Problem.Carrier silent(String node, long nanos) {
    String detail = node + " did not answer within " + nanos / 1_000_000 + " ms";
    return Problem.of(0, Problem.NO_ANSWER, detail).carrier();
  }

  private static Problem explain(String node, Throwable failure) {
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    String why;
    if (root instanceof UnresolvedAddressException) {
      why = "the host name is unknown";
    } else if (failure instanceof HttpConnectTimeoutException) {
      why = "the connection timed out";
    } else if (failure instanceof ConnectException) {
      why = "nothing accepts connections there";
    } else if (root instanceof CertPathBuilderException
        || root instanceof CertPathValidatorException) {
      why = "its certificate is not from a trusted authority; is the cluster's ca.pem given?";
    } else if (failure instanceof SSLHandshakeException
        || String.valueOf(root.getMessage()).contains("plaintext connection")) {
      why = "the TLS handshake failed: " + root.getMessage();
    } else {
      return Problem.of(0, Problem.NO_ANSWER, "lost the connection to " + node + ": " + root);
    }
    return Problem.of(0, Problem.UNREACHABLE, "cannot reach " + node + ": " + why);
  }
}
