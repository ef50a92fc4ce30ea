package dev.cellar.http;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.RpcTransport;
import dev.cellar.rpc.Tls;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Carries messages between nodes as POSTs to their API's port. */
public final class HttpTransport implements RpcTransport {
  private static final String ENCODING = "application/x-cellar";
  private static final String CLUSTER = "Cellar-Cluster";
  private static final String SCOPE = "Cellar-Scope";
  private static final int MAX_MESSAGE_BYTES = 32 << 20;

  private final HttpClient client;
  private final List<Context> loops;
  private volatile String cluster = "";

  HttpTransport(Vertx vertx, List<Context> loops, @Nullable Tls tls) {
    this.loops = loops;
    HttpClientOptions options =
        new HttpClientOptions()
            .setConnectTimeout(2000)
            .setKeepAliveTimeout(20)
            .setMaxChunkSize(256 << 10);
    if (tls != null) {
      // A name to join by may stand for many hosts, and any member could sign for any host anyway.
      options
          .setSsl(true)
          .setVerifyHost(false)
          .setKeyCertOptions(KeyCertOptions.wrap(tls.keys()))
          .setTrustOptions(TrustOptions.wrap(tls.trust()));
    }
    client =
        vertx.createHttpClient(
            options, new PoolOptions().setHttp1MaxSize(1024).setMaxWaitQueueSize(1024));
  }

  /** From now on it sends and takes only this cluster's messages. */
  public void belongTo(String id) {
    cluster = id;
  }

  /** The route on which other nodes' messages arrive. */
  public Route route(Rpc rpc) {
    return Route.of("POST /internal/{type}", Route.Access.NODE, request -> receive(request, rpc))
        .withBodyUpTo(MAX_MESSAGE_BYTES)
        .with(Route.Trait.QUICK);
  }

  private Response receive(Request request, Rpc rpc) {
    // A node that is only about to join names no cluster, and no group either.
    String sender = request.header(CLUSTER).orElse("");
    String scope = request.header(SCOPE).orElse("");
    if (!sender.equals(cluster) && !(sender.isEmpty() && scope.isEmpty())) {
      throw new ProblemException(
          ErrorCode.NOT_LEADER, rpc.address() + " belongs to another cluster");
    }
    return Response.of(ENCODING, rpc.receive(request.path("type").text(), scope, request.body()));
  }

  static Response failure(Problem problem) {
    return Response.of(ENCODING, WireCodec.encode(problem)).withStatus(problem.code().status());
  }

  @Override
  public CompletableFuture<Bytes> send(
      String address, String type, String scope, Bytes message, Deadline deadline) {
    long millis = Math.max(1, deadline.nanosLeft() / 1_000_000);
    RequestOptions options =
        new RequestOptions()
            .setMethod(HttpMethod.POST)
            .setHost(Peer.host(address))
            .setPort(Peer.port(address))
            .setURI("/internal/" + type)
            .putHeader(CLUSTER, cluster)
            .putHeader(SCOPE, scope)
            .setConnectTimeout(millis)
            .setIdleTimeout(millis + 100);
    CompletableFuture<Bytes> reply = new CompletableFuture<>();
    // Begun on an event loop, the call's steps need no further hand-offs.
    Context loop = loops.get(ThreadLocalRandom.current().nextInt(loops.size()));
    try {
      loop.runOnContext(_ -> connect(options, address, message, reply));
    } catch (RejectedExecutionException closed) {
      reply.completeExceptionally(unreachable(address, closed));
    }
    return reply;
  }

  private void connect(
      RequestOptions options, String address, Bytes message, CompletableFuture<Bytes> reply) {
    try {
      var _ =
          client
              .request(options)
              .onFailure(cause -> reply.completeExceptionally(unreachable(address, cause)))
              .onSuccess(request -> post(request, address, message, reply));
    } catch (IllegalStateException | RejectedExecutionException closed) {
      reply.completeExceptionally(unreachable(address, closed));
    }
  }

  /** From here on the message may have arrived, so a lost connection leaves its outcome unknown. */
  private void post(
      HttpClientRequest request, String address, Bytes message, CompletableFuture<Bytes> reply) {
    var _ =
        request
            .send(BodyPieces.wrap(message, 0, message.length()))
            .compose(response -> {
              BodyPieces pieces = new BodyPieces();
              return response
                  .handler(pieces::add)
                  .end()
                  .map(_ -> read(address, response, pieces.take()));
            })
            .onSuccess(reply::complete)
            .onFailure(e ->
                reply.completeExceptionally(
                    e instanceof ProblemException
                        ? e
                        : new ProblemException(
                            ErrorCode.OUTCOME_UNKNOWN, "lost the connection to " + address)));
  }

  private ProblemException unreachable(String address, Throwable cause) {
    for (Throwable root = cause; root != null; root = root.getCause()) {
      if (root instanceof CertificateException) {
        return wrongCredentials(address);
      }
    }
    return new ProblemException(
        ErrorCode.NOT_LEADER, "cannot reach " + address + ": " + cause.getMessage());
  }

  /** To a node that is only about to join, this is a refusal that will not pass. */
  private ProblemException wrongCredentials(String address) {
    return new ProblemException(
        cluster.isEmpty() ? ErrorCode.REFUSED : ErrorCode.NOT_LEADER,
        address + " has other credentials than this node");
  }

  private Bytes read(String address, HttpClientResponse response, Bytes body) {
    String type = response.getHeader("Content-Type");
    if (!ENCODING.equals(type)) {
      // A proxy that gives up on a node may have passed the message on first.
      boolean proxied = response.statusCode() >= 500 && !"application/problem+json".equals(type);
      throw new ProblemException(
          proxied ? ErrorCode.OUTCOME_UNKNOWN : ErrorCode.NOT_LEADER,
          address + " is not a running Cellar node (HTTP " + response.statusCode() + ")");
    }
    if (response.statusCode() == ErrorCode.UNAUTHORIZED.status()) {
      throw wrongCredentials(address);
    }
    if (response.statusCode() != 200) {
      throw WireCodec.decode(body, Problem.class).exception();
    }
    return body;
  }
}
