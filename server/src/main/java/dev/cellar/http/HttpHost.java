package dev.cellar.http;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Units;
import dev.cellar.auth.Authenticator;
import dev.cellar.auth.Identity;
import dev.cellar.catalog.Catalog;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.http.meters.Action;
import dev.cellar.http.meters.Meters;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Tls;
import dev.cellar.util.Deadline;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.ClientAuth;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.internal.VertxInternal;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import java.time.InstantSource;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's HTTP port. It answers 503 until it is given its routes. */
public final class HttpHost implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(HttpHost.class);

  /** Fits the longest keys and a cursor, all percent-encoded. */
  private static final int MAX_LINE_BYTES = 128 << 10;

  private static final int MAX_HEADER_BYTES = 8 << 10;

  private final Vertx vertx;
  private final HttpTransport transport;
  private final String host;
  private final boolean secured;
  private final Meters meters = new Meters(InstantSource.system());

  // Users cannot crowd out the nodes' own calls, on which their requests wait, and callers with no
  // token can crowd out neither.
  private final Admission anyone;
  private final Admission users;
  private final Admission nodes;
  private final Function<Problem, Response> earlyRefusals;
  private volatile @Nullable Service service;
  private volatile boolean stopping;
  private final SlowRequests slow = new SlowRequests();

  private record Service(
      RouteTable routes,
      @Nullable ForeignApi foreign,
      AccessCheck access,
      Supplier<Catalog> catalog) {}

  /**
   * With {@code tls} callers need a token or a node's certificate; without, nothing.
   *
   * @param earlyRefusals words the errors of the {@link ForeignApi} until that is served
   */
  public HttpHost(String address, @Nullable Tls tls, Function<Problem, Response> earlyRefusals) {
    this(address, tls, earlyRefusals, HttpLimits.ofThisProcess());
  }

  HttpHost(String address, @Nullable Tls tls, HttpLimits limits) {
    this(address, tls, HttpHost::ownRefusal, limits);
  }

  private HttpHost(
      String address,
      @Nullable Tls tls,
      Function<Problem, Response> earlyRefusals,
      HttpLimits limits) {
    this.earlyRefusals = earlyRefusals;
    anyone = new Admission(limits.requests(), limits.bytes() / 4);
    users = new Admission(limits.requests(), limits.bytes());
    nodes = new Admission(4 * limits.requests(), limits.bytes());
    Connections connections = new Connections(limits);
    System.setProperty("vertx.disableDnsResolver", "true"); // The JDK's follows the system's rules.
    vertx =
        Vertx.builder()
            .withTransport(connections.new AcceptHook())
            .with(
                new VertxOptions()
                    .setEventLoopPoolSize(limits.eventLoops())
                    .setMaxEventLoopExecuteTime(Long.MAX_VALUE)
                    .setUseDaemonThread(true)
                    .setFileSystemOptions(
                        new FileSystemOptions()
                            .setClassPathResolvingEnabled(false)
                            .setFileCachingEnabled(false)))
            .build();
    var _ = vertx.setPeriodic(limits.stall().toMillis() / 10, _ -> connections.closeOverdue());
    List<Context> loops =
        Stream.<Context>generate(((VertxInternal) vertx)::createEventLoopContext)
            .limit(limits.eventLoops())
            .toList();
    transport = new HttpTransport(vertx, loops, tls);
    host = Peer.host(address);
    secured = tls != null;
    try {
      for (Context loop : loops) {
        CompletableFuture.supplyAsync(
                () -> listen(Peer.port(address), tls), work -> loop.runOnContext(_ -> work.run()))
            .thenCompose(Future::toCompletionStage)
            .join();
      }
    } catch (CompletionException e) {
      close();
      throw ProblemException.refused(
          "cannot listen on " + address + ": " + requireNonNull(e.getCause()).getMessage());
    }
  }

  public HttpTransport transport() {
    return transport;
  }

  public Meters meters() {
    return meters;
  }

  public void serve(
      RouteTable table,
      @Nullable ForeignApi foreign,
      Authenticator tokens,
      Supplier<Catalog> catalog) {
    service = new Service(table, foreign, new AccessCheck(tokens), catalog);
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

  /** Servers on one port share its connections, and each serves on the loop that started it. */
  private Future<HttpServer> listen(int port, @Nullable Tls tls) {
    return vertx
        .createHttpServer(options(tls))
        .requestHandler(this::accept)
        .invalidRequestHandler(this::refuseUnreadable)
        .exceptionHandler(error -> LOG.debug("a connection failed", error))
        .connectionHandler(connection ->
            connection.exceptionHandler(error -> LOG.debug("a connection failed", error)))
        .listen(port, host);
  }

  private static HttpServerOptions options(@Nullable Tls tls) {
    HttpServerOptions options =
        new HttpServerOptions()
            .setHttp2ClearTextEnabled(false)
            .setPerFrameWebSocketCompressionSupported(false)
            .setPerMessageWebSocketCompressionSupported(false)
            .setMaxInitialLineLength(MAX_LINE_BYTES)
            .setMaxHeaderSize(MAX_HEADER_BYTES)
            .setMaxChunkSize(256 << 10)
            .setAcceptBacklog(4096);
    return tls == null
        ? options
        : options
            .setSsl(true)
            .setUseAlpn(false)
            .setKeyCertOptions(KeyCertOptions.wrap(tls.keys()))
            .setTrustOptions(TrustOptions.wrap(tls.trust()))
            .setClientAuth(ClientAuth.REQUEST);
  }

  private void accept(HttpServerRequest request) {
    Connections.Link link = Connections.of(request);
    boolean member = link.member(secured ? request.sslSession() : null);
    link.headArrived();
    long start = System.nanoTime();
    count(request, start, "other", "other", null);
    Service current = service;
    String target = targetOf(request);
    ForeignApi foreign = current == null || target == null ? null : current.foreign;
    Function<Problem, Response> refusals =
        foreign != null
            ? foreign::refusal
            : current == null && target != null ? earlyRefusals : HttpHost::ownRefusal;
    try {
      if (!secured) {
        link.checkOrigin(
            host, request.getHeader(HttpHeaders.HOST), request.getHeader(HttpHeaders.ORIGIN));
      }
      if (current == null) {
        throw ProblemException.unavailable("this node is starting");
      }
      RouteTable.Match found =
          current.routes.match(
              request.method().name(),
              Objects.requireNonNullElse(request.path(), ""),
              request.query());
      RouteTable.Match match =
          foreign == null || target == null
              ? found
              : new RouteTable.Match(foreign.route(target), found.path(), found.query());
      Route route = match.route();
      count(request, start, route.method(), route.template(), route.action());
      String authorization = request.getHeader(HttpHeaders.AUTHORIZATION);
      Supplier<Identity> permit;
      if (!secured) {
        permit = () -> Identity.UNCHECKED;
      } else if (foreign == null || member) {
        permit = () -> current.access.admit(match, member, authorization);
      } else {
        foreign.screen(authorization);
        permit = () -> Identity.NOBODY;
      }
      Exchange exchange = new Exchange(request, link, match, admission(route), permit, refusals);
      if (route.access() != Route.Access.NODE) {
        request
            .response()
            .headersEndHandler(
                _ -> measure(request, start, route, exchange, current.catalog.get()));
      }
      exchange.begin();
    } catch (ProblemException e) {
      // A node that is starting or stopping gives no reason to wait before trying another.
      Response refusal = refusals.apply(e.problem());
      Exchange.refuse(
          request, refusal.status() == 503 ? refusal.with("Retry-After", "0") : refusal);
    }
  }

  private static Response ownRefusal(Problem problem) {
    return Response.problem(problem, null);
  }

  /** The operation of the {@link ForeignApi} that it asks for, if any. */
  private static @Nullable String targetOf(HttpServerRequest request) {
    return "/".equals(request.path()) && HttpMethod.POST.equals(request.method())
        ? request.getHeader(ForeignApi.TARGET)
        : null;
  }

  /** The connection ends with the answer, since nothing that follows on it can be understood. */
  private void refuseUnreadable(HttpServerRequest request) {
    Problem problem =
        switch (request.decoderResult().cause()) {
          case TooLongHttpLineException _ ->
              new Problem(
                  ErrorCode.URL_TOO_LONG,
                  "a URL may be at most %s (%d bytes); send a write with a long 'where' in a batch"
                      .formatted(Units.SIZE.format(MAX_LINE_BYTES), MAX_LINE_BYTES));
          case TooLongHttpHeaderException _ ->
              new Problem(
                  ErrorCode.HEADERS_TOO_LARGE,
                  "a request's headers may be at most %s (%d bytes) in all"
                      .formatted(Units.SIZE.format(MAX_HEADER_BYTES), MAX_HEADER_BYTES));
          case null, default ->
              new Problem(ErrorCode.BAD_REQUEST, "the request is not valid HTTP/1.1");
        };
    Connections.of(request)
        .send(
            request.response(),
            Response.problem(problem, null).with("Connection", "close"),
            (_, _) -> {
              var _ = request.connection().close();
            });
  }

  /** Has the request counted when its answer begins, whoever sends that. The last call holds. */
  private void count(
      HttpServerRequest request, long start, String method, String route, @Nullable Action action) {
    HttpServerResponse out = request.response();
    out.headersEndHandler(_ ->
        meters.request(method, route, "", action, out.getStatusCode(), System.nanoTime() - start));
  }

  /** Counts a user's request under its datastore, if that exists, and logs it if it was slow. */
  private void measure(
      HttpServerRequest request, long start, Route route, Exchange exchange, Catalog catalog) {
    long end = System.nanoTime();
    int status = request.response().getStatusCode();
    String named = exchange.datastore();
    String datastore = named != null && catalog.datastores().containsKey(named) ? named : "";
    meters.request(
        route.method(), route.template(), datastore, route.action(), status, end - start);
    Caller caller = exchange.caller();
    if (catalog.settings().isSlow((end - start - caller.waitNanos()) / 1000)) {
      slow.log(
          new SlowRequests.Slow(
              route,
              datastore,
              status,
              caller.actor(),
              request.getHeader("traceparent"),
              end - start,
              exchange.timeSpent(start, end)));
    }
  }

  private Admission admission(Route route) {
    if (route.access() == Route.Access.NODE) {
      return nodes;
    }
    if (stopping) {
      throw ProblemException.unavailable("this node is stopping");
    }
    return route.access() == Route.Access.OPEN ? anyone : users;
  }
}
