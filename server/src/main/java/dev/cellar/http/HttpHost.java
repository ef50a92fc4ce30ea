package dev.cellar.http;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.CellarException;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Peer;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's HTTP port. It answers 503 until it is given its routes. */
public final class HttpHost implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(HttpHost.class);
  private static final int MAX_REQUESTS = 4096;
  private static final long MAX_BODY_BYTES =
      Math.clamp(Runtime.getRuntime().maxMemory() / 8, 36L << 20, 512L << 20);

  /** Fits the longest keys and a cursor, all percent-encoded. */
  private static final int MAX_LINE_BYTES = 128 << 10;

  private final Vertx vertx;
  private final HttpTransport transport;
  private final Origins origins;

  // Users cannot crowd out the nodes' own calls, on which their requests wait.
  private final Admission users = new Admission(MAX_REQUESTS, MAX_BODY_BYTES);
  private final Admission nodes = new Admission(4 * MAX_REQUESTS, MAX_BODY_BYTES);
  private volatile @Nullable RouteTable routes;
  private volatile boolean stopping;

  public HttpHost(String address) {
    System.setProperty("vertx.disableDnsResolver", "true"); // The JDK's follows the system's rules.
    vertx =
        Vertx.vertx(
            new VertxOptions()
                .setEventLoopPoolSize(1)
                .setMaxEventLoopExecuteTime(Long.MAX_VALUE)
                .setUseDaemonThread(true)
                .setFileSystemOptions(
                    new FileSystemOptions()
                        .setClassPathResolvingEnabled(false)
                        .setFileCachingEnabled(false)));
    transport = new HttpTransport(vertx);
    origins = new Origins(Peer.host(address));
    HttpServer server =
        vertx.createHttpServer(
            new HttpServerOptions()
                .setHttp2ClearTextEnabled(false)
                .setMaxInitialLineLength(MAX_LINE_BYTES)
                .setMaxChunkSize(256 << 10)
                .setAcceptBacklog(4096));
    server
        .requestHandler(this::accept)
        .exceptionHandler(error -> LOG.debug("a connection failed", error))
        .connectionHandler(connection ->
            connection.exceptionHandler(error -> LOG.debug("a connection failed", error)));
    try {
      server
          .listen(Peer.port(address), Peer.host(address))
          .toCompletionStage()
          .toCompletableFuture()
          .join();
    } catch (CompletionException e) {
      close();
      throw CellarException.refused(
          "cannot listen on " + address + ": " + requireNonNull(e.getCause()).getMessage());
    }
  }

  public HttpTransport transport() {
    return transport;
  }

  public void serve(RouteTable table) {
    routes = table;
  }

  /** Turns users away from now on, and waits a moment for those who are being served. */
  public void drain() {
    stopping = true;
    for (Deadline deadline = Deadline.inMillis(2000);
        users.inProgress() > 0 && !deadline.passed(); ) {
      deadline.pause(5);
    }
  }

  @Override
  public void close() {
    Deadline.inMillis(5000)
        .await(vertx.close().toCompletionStage().toCompletableFuture().thenApply(_ -> true));
  }

  private void accept(HttpServerRequest request) {
    try {
      origins.check(request.getHeader("Host"), request.getHeader("Origin"));
      RouteTable table = routes;
      if (table == null) {
        throw CellarException.unavailable("this node is starting");
      }
      RouteTable.Match match =
          table.match(
              request.method().name(),
              Objects.requireNonNullElse(request.path(), ""),
              request.query());
      boolean fromNode = match.route().access() == Route.Access.NODE;
      if (stopping && !fromNode) {
        throw CellarException.unavailable("this node is stopping");
      }
      new Exchange(request, match, fromNode ? nodes : users).begin();
    } catch (CellarException e) {
      Exchange.refuse(request, Response.problem(e.problem(), null));
    }
  }
}
