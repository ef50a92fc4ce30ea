package dev.cellar.client;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.Limits;
import dev.cellar.api.admin.ApiTokenChange;
import dev.cellar.api.admin.ApiTokenInfo;
import dev.cellar.api.admin.ClusterEvent;
import dev.cellar.api.admin.ClusterForecast;
import dev.cellar.api.admin.ClusterPlan;
import dev.cellar.api.admin.ClusterReport;
import dev.cellar.api.admin.NodeAdminState;
import dev.cellar.api.admin.PinResult;
import dev.cellar.api.admin.RecoveryReport;
import dev.cellar.api.admin.ReserveInfo;
import dev.cellar.api.admin.SplitResult;
import dev.cellar.client.internal.AttemptFailure;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The calls that operate a cluster. Each blocks, and throws a {@link CellarException} if it fails.
 * Those that change something need an admin token. A node is named by its id or its address.
 */
public final class ClusterAdmin {
  /** How long a node may work on a plan or a recovery before it answers. */
  private static final Duration PLANNING = Duration.ofSeconds(10);

  /** A split, which a pin may need too, reads the keys of half a partition. */
  private static final Duration SPLITTING = Duration.ofMinutes(2);

  /** A change to the tokens is answered once the nodes have it. */
  private static final Duration SPREADING = Duration.ofSeconds(8);

  private final CellarClient client;
  private final Consumer<Json> listener;

  ClusterAdmin(CellarClient client, Consumer<Json> listener) {
    this.client = client;
    this.listener = listener;
  }

  /** The same calls, which also show each reply as it came, with fields that this client lacks. */
  public ClusterAdmin onReply(Consumer<Json> listener) {
    return new ClusterAdmin(client, listener);
  }

  /** All that {@link CellarClient#status} gives, and the catalog, feature levels and moves. */
  public ClusterReport status() {
    return call(ApiRequest.of("GET", "cluster")).as(ClusterReport.class);
  }

  public ClusterPlan plan() {
    return call(ApiRequest.of("GET", "plan").holdTime(PLANNING)).as(ClusterPlan.class);
  }

  /** What would follow if nodes joined, or a rack or a zone died. It changes nothing. */
  public ClusterForecast forecast(
      @Nullable Integer addNodes, @Nullable String loseRack, @Nullable String loseZone) {
    if (addNodes == null && loseRack == null && loseZone == null) {
      throw AttemptFailure.invalid("a forecast needs nodes to add, or a rack or a zone to lose");
    }
    ApiRequest request =
        ApiRequest.of("GET", "plan")
            .query("addNodes", addNodes)
            .query("loseRack", loseRack)
            .query("loseZone", loseZone);
    return call(request.holdTime(PLANNING)).as(ClusterForecast.class);
  }

  /** The events, newest first, in pages of up to 1,000. */
  public Pages<ClusterEvent> events(int pageSize) {
    return events(EventQuery.ALL, pageSize);
  }

  /** The same for some of them. */
  public Pages<ClusterEvent> events(EventQuery query, int pageSize) {
    return list(query.request().holdTime(PLANNING), "events", pageSize, ClusterEvent.class);
  }

  public ReserveInfo reserve() {
    return call(ApiRequest.of("GET", "reserve")).as(ReserveInfo.class);
  }

  /** The cluster's settings by name. A value is text, a number or null. */
  public Map<String, @Nullable Object> settings() {
    return settings(ApiRequest.of("GET", "settings"));
  }

  /** Changes the named settings, and returns all. Null restores a default. */
  public Map<String, @Nullable Object> changeSettings(
      Map<String, ? extends @Nullable Object> changes) {
    return settings(
        ApiRequest.of("PATCH", "settings")
            .effect(ApiRequest.Effect.IDEMPOTENT)
            .body(Json.from(changes)));
  }

  /** Raises the feature level, after which nodes that lack that level cannot run in the cluster. */
  public void raiseLevel(int level) {
    call(ApiRequest.of("PUT", "cluster", "level").body(Json.from(Map.of("level", level))));
  }

  /** Begins to remove a node without loss or, with {@code false}, stops that. */
  public NodeAdminState drainNode(String node, boolean drain) {
    return call(ApiRequest.of(drain ? "PUT" : "DELETE", "nodes", node, "drain"))
        .as(NodeAdminState.class);
  }

  /** Begins to remove a shard and its voters without loss or, with {@code false}, stops that. */
  public void drainShard(String shard, boolean drain) {
    call(ApiRequest.of(drain ? "PUT" : "DELETE", "shards", shard, "drain"));
  }

  /** Keeps a node from being replaced for a duration such as {@code 30m}. */
  public NodeAdminState beginMaintenance(String node, String duration) {
    Json body = Json.from(Map.of("for", duration));
    return call(ApiRequest.of("PUT", "nodes", node, "maintenance").body(body))
        .as(NodeAdminState.class);
  }

  public NodeAdminState endMaintenance(String node) {
    return call(ApiRequest.of("DELETE", "nodes", node, "maintenance")).as(NodeAdminState.class);
  }

  /** What {@link #recover} would do, and what it may lose. */
  public RecoveryReport previewRecovery(String shard) {
    return recovery("GET", shard);
  }

  /** Rebuilds a shard, or {@code catalog}, that has lost its majority. Writes may be lost. */
  public RecoveryReport recover(String shard) {
    return recovery("POST", shard);
  }

  /**
   * Splits at the median of {@code partition}, or just below {@code row}. With neither, it halves
   * the largest.
   */
  public SplitResult split(String datastore, @Nullable Long partition, @Nullable String row) {
    ApiRequest request = ApiRequest.of("POST", "datastores", datastore, "split");
    return call(request.query("partition", partition).query("at", row).holdTime(SPLITTING))
        .as(SplitResult.class);
  }

  /** Puts a shard key on a shard, and keeps it there. */
  public PinResult pin(String datastore, String key, String shard) {
    ApiRequest request = ApiRequest.of("PUT", "datastores", datastore, "pins", key);
    return call(request.body(Json.from(Map.of("shard", shard))).holdTime(SPLITTING))
        .as(PinResult.class);
  }

  public PinResult unpin(String datastore, String key) {
    return call(ApiRequest.of("DELETE", "datastores", datastore, "pins", key).holdTime(SPLITTING))
        .as(PinResult.class);
  }

  /**
   * Creates a token for all datastores and queues. The role is {@code read}, {@code write} or
   * {@code admin}.
   */
  public ApiTokenChange createToken(String name, String role) {
    return createToken(name, role, null, null);
  }

  /** Creates a token for only these datastores and queues. One list may be null, but none empty. */
  public ApiTokenChange createToken(
      String name, String role, @Nullable List<String> datastores, @Nullable List<String> queues) {
    return createToken(name, role, datastores, queues, null);
  }

  /**
   * The same for a token that expires after a duration such as {@code 90d}, or at an RFC 3339 time.
   */
  public ApiTokenChange createToken(
      String name,
      String role,
      @Nullable List<String> datastores,
      @Nullable List<String> queues,
      @Nullable String expires) {
    record NewToken(
        String name,
        String role,
        @Nullable List<String> datastores,
        @Nullable List<String> queues,
        @Nullable String expires) {}
    return changeToken(
        ApiRequest.of("POST", "tokens")
            .body(Json.from(new NewToken(name, role, datastores, queues, expires))));
  }

  public Pages<ApiTokenInfo> tokens() {
    return list(ApiRequest.of("GET", "tokens"), "tokens", Limits.MAX_PAGE_SIZE, ApiTokenInfo.class);
  }

  public ApiTokenChange revokeToken(String name) {
    return changeToken(ApiRequest.of("DELETE", "tokens", name));
  }

  /** Lets a token that a recovery of the catalog suspended be used again. */
  public ApiTokenChange reinstateToken(String name) {
    return changeToken(ApiRequest.of("POST", "tokens", name, "reinstate"));
  }

  private Map<String, @Nullable Object> settings(ApiRequest request) {
    return new LinkedHashMap<>(call(request).as(new TypeReference<Map<String, Object>>() {}));
  }

  private RecoveryReport recovery(String method, String shard) {
    return call(ApiRequest.of(method, "shards", shard, "recovery").holdTime(PLANNING))
        .as(RecoveryReport.class);
  }

  private ApiTokenChange changeToken(ApiRequest request) {
    return call(request.holdTime(SPREADING)).as(ApiTokenChange.class);
  }

  private <T> Pages<T> list(ApiRequest all, String name, int pageSize, Class<T> type) {
    ApiRequest request = all.query("limit", pageSize);
    return new Pages<>(after -> {
      JsonNode page = call(request.query("after", after)).tree();
      List<T> items = page.required(name).valueStream().map(it -> Json.from(it).as(type)).toList();
      return new Page<>(items, page.path("next").textValue());
    });
  }

  private Json call(ApiRequest request) {
    Json reply = client.call(request);
    listener.accept(reply);
    return reply;
  }
}
