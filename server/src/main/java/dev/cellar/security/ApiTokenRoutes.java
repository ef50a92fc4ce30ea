package dev.cellar.security;

import com.fasterxml.jackson.annotation.JsonTypeName;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.auth.ApiTokens;
import dev.cellar.auth.ApiTokens.Token;
import dev.cellar.auth.Grant;
import dev.cellar.auth.SigningKey;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.NodeReport;
import dev.cellar.cluster.control.Orchestrator;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Listing;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.util.Deadline;
import dev.cellar.util.Times;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Creating, listing and revoking API tokens, from HTTP to the catalog's leader. {@code secured}
 * says that this node checks them.
 */
public record ApiTokenRoutes(
    ClusterDirectory directory, NodeClock clock, boolean secured, @Nullable SigningKey signingKey) {
  private static final int MAX_NAMES = 64;

  private static final long SPREAD_MILLIS = 3000;
  private static final long LONGEST_LIFE_DAYS = 3650;

  @JsonTypeName("AddToken")
  record AddToken(Token token) implements Message<Unconfirmed> {}

  @JsonTypeName("RevokeToken")
  record RevokeToken(String name) implements Message<Unconfirmed> {
    @Override
    public boolean repeatable() {
      return false;
    }
  }

  @JsonTypeName("ReinstateToken")
  record ReinstateToken(String name) implements Message<Unconfirmed> {}

  /** The addresses of nodes that have not said that they know of a change. */
  record Unconfirmed(List<String> nodes) {}

  /** On the catalog's leader: changes the tokens, and answers once the nodes have the change. */
  public static void serve(Orchestrator leader) {
    leader.serve(
        AddToken.class, it -> change(leader, view -> ApiTokens.add(view.catalog(), it.token)));
    leader.serve(
        RevokeToken.class, it -> change(leader, view -> ApiTokens.revoke(view.catalog(), it.name)));
    leader.serve(
        ReinstateToken.class,
        it -> change(leader, view -> ApiTokens.reinstate(view.catalog(), it.name)));
  }

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/tokens", Route.Access.ADMIN, this::list).taking("limit", "after"),
        Route.of("POST /v1/tokens", Route.Access.ADMIN, this::create),
        Route.of("DELETE /v1/tokens/{token}", Route.Access.ADMIN, this::revoke),
        Route.of("POST /v1/tokens/{token}/reinstate", Route.Access.ADMIN, this::reinstate));
  }

  private Response list(Request request) {
    Catalog catalog = directory.refresh(ShardRouter.deadline());
    List<Token> tokens = ApiTokens.of(catalog).tokens();
    long now = clock.agreedMicros();
    Function<Token, ObjectNode> entry =
        token -> {
          ObjectNode json = describe(token);
          if (token.suspendedIn(catalog)) {
            json.put("suspended", true);
          }
          return token.expiredAt(now) ? json.put("expired", true) : json;
        };
    return Listing.of(request)
        .page("tokens", tokens, Token::name, some -> some.stream().map(entry).toList());
  }

  private Response create(Request request) {
    JsonFields fields = request.fields("name", "role", "datastores", "queues", "expires");
    String name = Request.checkName("token", fields.text("name").orElse(""));
    Grant.Role role = role(fields.text("role").orElse(""));
    Grant grant = new Grant(role, names(fields, "datastore"), names(fields, "queue"));
    if (role == Grant.Role.BACKUP && !grant.wholeCluster()) {
      throw ProblemException.badRequest(
          "a backup is of the whole cluster, so its token cannot name datastores or queues");
    }
    long now = clock.agreedMicros();
    long expires = fields.text("expires").map(it -> expiry(it, now)).orElse(0L);
    if (!secured) {
      throw ProblemException.refused(
          "a token would protect nothing, since this cluster runs without --credentials");
    }
    String secret = ApiTokens.newSecret();
    Token token = new Token(name, ApiTokens.hash(secret), grant, now, 0, expires);
    ObjectNode answer = describe(token).put("token", secret);
    if (signingKey != null) {
      SigningKey.AccessKey key = signingKey.accessKeyOf(token);
      answer.put("accessKeyId", key.id()).put("secretAccessKey", key.secret());
    }
    return send(new AddToken(token), answer).withStatus(201).with("Cache-Control", "no-store");
  }

  private Response revoke(Request request) {
    String name = request.name("token");
    return send(new RevokeToken(name), named(name));
  }

  private Response reinstate(Request request) {
    request.fields();
    String name = request.name("token");
    return send(new ReinstateToken(name), named(name));
  }

  private Response send(Message<Unconfirmed> change, ObjectNode answer) {
    Unconfirmed unconfirmed = directory.callLeader(Catalog.GROUP, change, ShardRouter.deadline());
    unconfirmed.nodes.forEach(answer.putArray("unconfirmed")::add);
    return Response.json(answer);
  }

  private static Grant.Role role(String word) {
    return Stream.of(Grant.Role.READ, Grant.Role.BACKUP, Grant.Role.WRITE, Grant.Role.ADMIN)
        .filter(role -> role.word().equals(word))
        .findAny()
        .orElseThrow(
            () -> ProblemException.badRequest("role must be read, write, backup or admin"));
  }

  /** Takes a lifetime such as {@code 90d}, or a time. */
  private static long expiry(String text, long now) {
    long life = Times.parseOrDuration("expires", text, it -> now + it) - now;
    if (life <= 0 || life > TimeUnit.DAYS.toMicros(LONGEST_LIFE_DAYS)) {
      throw ProblemException.badRequest(
          "expires must be in the future, and at most %dd from now, not '%s'"
              .formatted(LONGEST_LIFE_DAYS, text));
    }
    return now + life;
  }

  /** An empty list is refused, since it could be meant as none or as all. */
  private static List<String> names(JsonFields fields, String kind) {
    JsonNode names = fields.value(kind + "s").orElse(null);
    if (names == null) {
      return List.of();
    }
    if (!names.isArray()
        || names.isEmpty()
        || names.size() > MAX_NAMES
        || !names.valueStream().allMatch(JsonNode::isTextual)) {
      throw ProblemException.badRequest(
          "%ss must list 1 to %d names, or be left out".formatted(kind, MAX_NAMES));
    }
    return names
        .valueStream()
        .map(name -> Request.checkName(kind, name.asText()))
        .distinct()
        .toList();
  }

  private static ObjectNode named(String name) {
    return JsonFields.MAPPER.createObjectNode().put("name", name);
  }

  private static ObjectNode describe(Token token) {
    Grant grant = token.grant();
    ObjectNode json = named(token.name());
    json.put("role", grant.role().word()).put("created", Times.format(token.created()));
    if (token.expires() != 0) {
      json.put("expires", Times.format(token.expires()));
    }
    grant.datastores().forEach(name -> json.withArrayProperty("datastores").add(name));
    grant.queues().forEach(name -> json.withArrayProperty("queues").add(name));
    return json;
  }

  /** Commits the edit and waits for the nodes, whose heartbeats say which epoch each has. */
  private static Unconfirmed change(Orchestrator leader, Function<ClusterView, Catalog> edit) {
    Catalog changed = leader.update(edit);
    Deadline deadline = Deadline.inMillis(SPREAD_MILLIS);
    while (!deadline.passed() && awaited(leader.view(), changed.epoch())) {
      deadline.pause(25);
    }
    ClusterView view = leader.view();
    Stream<String> unheard =
        changed.nodesWhere(node -> view.report(node.id()).isEmpty()).stream().map(Node::address);
    Stream<String> behind =
        view.reports().filter(it -> it.epoch() < changed.epoch()).map(NodeReport::address);
    return new Unconfirmed(Stream.concat(unheard, behind).distinct().sorted().toList());
  }

  private static boolean awaited(ClusterView view, long epoch) {
    return view.catalog().nodes().values().stream()
            .anyMatch(node -> view.isUp(node) && !view.heard().containsKey(node.id()))
        || view.recentReports().anyMatch(it -> it.epoch() < epoch);
  }
}
