package dev.cellar.client;

import dev.cellar.api.Limits;
import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.HttpExchanger;
import dev.cellar.client.internal.HttpRequests;
import dev.cellar.client.internal.PackageAccess;
import dev.cellar.client.internal.Reply;
import dev.cellar.client.internal.ReplyParser;
import dev.cellar.client.internal.ReplyReaders;
import dev.cellar.client.internal.Trust;
import dev.cellar.client.internal.Utf8;
import dev.cellar.client.internal.engine.CallMode;
import dev.cellar.client.internal.engine.DatastoreCalls;
import dev.cellar.client.internal.engine.Engine;
import dev.cellar.client.internal.engine.NodeSelector;
import dev.cellar.client.internal.engine.RetryPolicy;
import dev.cellar.client.internal.engine.TransactionRequest;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * A connection to one cluster. It is thread-safe: make one and share it.
 *
 * <pre>{@code
 * try (CellarClient client = CellarClient.connect("http://127.0.0.1:7070")) {
 *   client.createDatastore("trips");
 *   Datastore trips = client.datastore("trips");
 *   trips.put("trip-1", "BASE", Json.parse("{\"fare\":7.50}"));
 *   Optional<Cell> trip = trips.get("trip-1", "BASE");
 * }
 * }</pre>
 */
public final class CellarClient implements AutoCloseable {
  final Engine engine;

  private CellarClient(Engine engine) {
    this.engine = engine;
  }

  /** Makes a client with default settings. Nothing is sent until the first call. */
  public static CellarClient connect(String... urls) {
    return builder(urls).build();
  }

  /**
   * Takes one or more nodes, each as a URL or as {@code host:port}, which means {@code https} once
   * a token or an authority is set.
   */
  public static Builder builder(String... urls) {
    if (urls.length == 0) {
      throw new IllegalArgumentException("name at least one node");
    }
    return new Builder(urls.clone());
  }

  /** A handle on a datastore's cells. It costs nothing, and does not check that there is one. */
  public Datastore datastore(String name) {
    if (name.isEmpty() || Utf8.encode("a datastore's name", name).length > Limits.MAX_KEY_BYTES) {
      throw AttemptFailure.invalid("a datastore's name must have 1 to 255 characters");
    }
    return new Datastore(this, new DatastoreCalls(engine, name, null, null));
  }

  public DatastoreInfo createDatastore(String name) {
    return createDatastore(name, DatastoreOptions.NONE);
  }

  /** Creates a datastore. If it exists, that is a conflict unless it has the same settings. */
  public DatastoreInfo createDatastore(String name, DatastoreOptions options) {
    return call(
        ApiRequest.of("PUT", "datastores", name).body(options.toJson()), DatastoreInfo.class);
  }

  /** Changes the settings that {@code options} names. */
  public DatastoreInfo updateDatastore(String name, DatastoreOptions options) {
    ApiRequest request = ApiRequest.of("PATCH", "datastores", name).effect(Effect.IDEMPOTENT);
    return call(request.body(options.toJson()), DatastoreInfo.class);
  }

  public DatastoreInfo describeDatastore(String name) {
    return call(ApiRequest.of("GET", "datastores", name), DatastoreInfo.class);
  }

  public Pages<DatastoreInfo> listDatastores() {
    return list(
        ApiRequest.of("GET", "datastores"), "datastores", json -> json.as(DatastoreInfo.class));
  }

  /** Destroys a datastore and all its cells. */
  public void dropDatastore(String name) {
    drop(() -> call(ApiRequest.of("DELETE", "datastores", name)));
  }

  static void drop(Runnable delete) {
    try {
      delete.run();
    } catch (OutcomeUnknownException e) {
      // A retry that finds nothing to drop shows that it is gone.
      if (!(e.getCause() instanceof NotFoundException)) {
        throw e;
      }
    }
  }

  /** A handle on a queue. It costs nothing, and does not check that there is one. */
  public MessageQueue queue(String name) {
    return new MessageQueue(this, name);
  }

  public Pages<GroupInfo> listQueues() {
    return list(ApiRequest.of("GET", "queues"), "queues", json -> json.as(GroupInfo.class));
  }

  /**
   * Runs up to 100 steps on any datastores and queues, all or none. If one fails, its exception is
   * thrown, and {@link CellarException#index()} names it.
   */
  public TransactionResult transact(List<TransactionStep> steps) {
    return transact(steps, null);
  }

  /** For 24 hours, the same steps with the same key give the first result and write nothing. */
  public TransactionResult transact(List<TransactionStep> steps, @Nullable String idempotencyKey) {
    return send(
        new TransactionRequest(
            steps.stream().map(step -> step.request).toList(),
            WriteOptions.NONE.idempotencyKey(idempotencyKey).idempotencyKey()));
  }

  /**
   * Runs a function that reads and writes through a {@link Transaction}, and commits its writes if
   * nothing that it read has changed. Otherwise the function runs again, so it must have no other
   * effects. If it throws, nothing is written.
   *
   * @throws TransactionConflictException if other writers kept winning until the client's timeout
   */
  public <T extends @Nullable Object> T transact(Transaction.Computation<T> function) {
    return Transaction.run(this, function);
  }

  /** The same, for a function with no result. */
  public void transact(Transaction.Action function) {
    Transaction.run(
        this,
        tx -> {
          function.run(tx);
          return tx;
        });
  }

  public ClusterStatus status() {
    return call(ApiRequest.of("GET", "cluster"), ClusterStatus.class);
  }

  /** The calls that operate the cluster. */
  public ClusterAdmin admin() {
    return new ClusterAdmin(this, reply -> {});
  }

  /** Makes any call, given an encoded path such as {@code /v1/settings}. */
  public Json call(String method, String path, @Nullable Json body) {
    return call(ApiRequest.at(method, path).body(body));
  }

  /** Makes any call, with retries and timeouts. An empty reply gives {@link Json#NULL}. */
  public Json call(ApiRequest request) {
    return engine.await(request, Reply::json);
  }

  /** Makes a call whose body and reply are not JSON. */
  public byte[] callBinary(ApiRequest request, byte[] body) {
    ApiRequest binary =
        request
            .header("Content-Type", "application/octet-stream")
            .body(PackageAccess.get().json(body));
    return engine.await(binary, Reply::body);
  }

  public CompletableFuture<Json> callAsync(ApiRequest request) {
    return engine.async(
        HttpRequests.bodyBytes(request),
        () -> engine.request(request, Reply::json),
        Function.identity());
  }

  /** Pages through any list that takes {@code after}, whose items are in the field {@code name}. */
  public <T> Pages<T> list(ApiRequest request, String name, Function<Json, T> item) {
    ReplyParser.Reader<Page<Json>> reader =
        parser -> ReplyReaders.page(parser, name, ReplyParser::raw);
    return new Pages<>(after -> {
      // The caller's function runs on the caller's thread.
      Page<Json> page = read(request.query("after", after), reader);
      return new Page<>(page.items().stream().map(item).toList(), page.next());
    });
  }

  /** Fails the calls that are under way, and all later ones. */
  @Override
  public void close() {

    engine.close();
  }

  TransactionResult send(TransactionRequest request) {
    TransactionRequest.Answer answer = answerTo(request);
    return new TransactionResult(Result.listOf(answer.results()), answer.time(), answer.repeated());
  }

  TransactionRequest.Answer answerTo(TransactionRequest request) {
    return Futures.await(request.send(engine, CallMode.WAITS), request.writes());
  }

  /** Makes a call, and maps its reply. */
  <T> T call(ApiRequest request, Class<T> type) {
    return call(request).as(type);
  }

  /** Makes a call, and reads its reply in one pass. */
  <T> T read(ApiRequest request, ReplyParser.Reader<T> reader) {
    return engine.await(request, reply -> reply.read(reader));
  }

  private static String baseUrl(String text, boolean secure) {
    String given = text.strip();
    try {
      URI uri = new URI(given.contains("://") ? given : (secure ? "https://" : "http://") + given);
      String scheme = uri.getScheme();
      if (("http".equals(scheme) || "https".equals(scheme))
          && uri.getHost() != null
          && uri.getPort() <= 65_535
          && uri.getRawUserInfo() == null
          && uri.getRawQuery() == null) {
        return scheme
            + "://"
            + uri.getRawAuthority()
            + uri.getRawPath().replaceFirst("(/v1)?/*$", "");
      }
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException(notAUrl(given), e);
    }
    throw new IllegalArgumentException(notAUrl(given));
  }

  private static String notAUrl(String given) {
    return "'"
        + given.replaceFirst("[^/]*@", "")
        + "' is not a node's URL, such as http://127.0.0.1:7070";
  }

  /** A client's settings. */
  public static final class Builder {
    private static final String AUTHORIZATION = "Authorization";

    private final String[] urls;
    private final Map<String, String> headers = new HashMap<>();
    private Duration timeout = Duration.ofSeconds(30);
    private Duration attemptTimeout = Duration.ofSeconds(2);
    private long maxQueuedBytes = 64 << 20;
    private boolean direct = true;
    private Supplier<@Nullable String> traceparent = () -> null;
    private @Nullable SSLContext sslContext;

    private Builder(String[] urls) {
      this.urls = urls;
      var unused = seeds(); // A mistyped URL fails where it is given.
    }

    /** How long a call may take with all its retries: 30 seconds, and 4 minutes at most. */
    public Builder timeout(Duration timeout) {
      this.timeout = checked(timeout);
      return this;
    }

    /** How long a node may be silent before another is tried: 2 seconds, doubling each time. */
    public Builder attemptTimeout(Duration timeout) {
      this.attemptTimeout = checked(timeout);
      return this;
    }

    /**
     * What async calls may hold before more are refused: 64 MiB, at about 1 KiB plus its body a
     * call.
     */
    public Builder maxQueuedBytes(long bytes) {
      this.maxQueuedBytes = bytes;
      return this;
    }

    /** Turn this off to use only the given URLs, as behind a load balancer. */
    public Builder directRouting(boolean direct) {
      this.direct = direct;
      return this;
    }

    /** Whether to ask for compressed pages. By default it asks only nodes that are far away. */
    public Builder compression(boolean wanted) {
      return header("Accept-Encoding", wanted ? "gzip" : "identity");
    }

    /** A header for every request. */
    public Builder header(String name, String value) {
      HttpRequests.checkHeader(name, value);
      headers.put(name, value);
      return this;
    }

    /**
     * Gives each call's W3C {@code traceparent}, or null for none, which nodes log if the call is
     * slow. It is asked on the thread that makes the call. A call with one is sent by itself.
     */
    public Builder traceparent(Supplier<@Nullable String> current) {
      this.traceparent = current;
      return this;
    }

    /** The API token. White space around it, such as a file's last line break, is ignored. */
    public Builder token(String token) {
      if (!token.strip().matches("[!-~]+")) {
        throw new IllegalArgumentException("a token is one word of printable ASCII");
      }
      return header(AUTHORIZATION, "Bearer " + token.strip());
    }

    /** Trusts the certificates in a PEM file, the cluster's {@code ca.pem}, and no others. */
    public Builder authority(Path pemFile) {
      return sslContext(Trust.in(pemFile));
    }

    /** The trust and keys for {@code https} URLs, in place of the JVM's. */
    public Builder sslContext(SSLContext sslContext) {
      this.sslContext = sslContext;
      return this;
    }

    public CellarClient build() {
      List<String> seeds = seeds();
      if (headers.containsKey(AUTHORIZATION)) {
        seeds.forEach(Trust::checkFitForToken);
      }
      SSLContext given = sslContext;
      // Connecting gets less than an attempt, so that a dead host is known to have got nothing.
      Duration connectTimeout = attemptTimeout.multipliedBy(3).dividedBy(4);
      HttpExchanger transport =
          new HttpExchanger(() -> sockets(given), connectTimeout, Map.copyOf(headers));
      NodeSelector selector = new NodeSelector(seeds, direct, transport, attemptTimeout);
      RetryPolicy policy = new RetryPolicy(timeout, attemptTimeout);
      return new CellarClient(new Engine(transport, selector, policy, maxQueuedBytes, traceparent));
    }

    private List<String> seeds() {
      boolean secure = sslContext != null || headers.containsKey(AUTHORIZATION);
      return Arrays.stream(urls).map(url -> baseUrl(url, secure)).distinct().toList();
    }

    /** Only an https URL loads the JVM's certificates, which is a large part of start-up. */
    private static SSLSocketFactory sockets(@Nullable SSLContext given) {
      return given == null
          ? (SSLSocketFactory) SSLSocketFactory.getDefault()
          : given.getSocketFactory();
    }

    private static Duration checked(Duration timeout) {
      if (timeout.toMillis() < 1 || timeout.compareTo(RetryPolicy.MAX_TIMEOUT) > 0) {
        throw new IllegalArgumentException("a timeout must be from 1 millisecond to 4 minutes");
      }
      return timeout;
    }
  }
}
