package dev.cellar.security;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.auth.ApiTokens;
import dev.cellar.auth.ApiTokens.Token;
import dev.cellar.auth.Grant;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Listing;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.util.Times;
import java.util.List;
import java.util.stream.Stream;

/** Creating, listing and revoking API tokens. {@code secured} says that this node checks them. */
public record ApiTokenRoutes(ClusterDirectory directory, NodeClock clock, boolean secured) {
  private static final int MAX_NAMES = 64;

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/tokens", Route.Access.ADMIN, this::list).taking("limit", "after"),
        Route.of("POST /v1/tokens", Route.Access.ADMIN, this::create),
        Route.of("DELETE /v1/tokens/{token}", Route.Access.ADMIN, this::revoke),
        Route.of("POST /v1/tokens/{token}/reinstate", Route.Access.ADMIN, this::reinstate));
  }

  private Response list(Request request) {
    Catalog catalog = directory.refresh(ShardRouter.deadline());
    return Listing.of(request)
        .page(
            "tokens",
            ApiTokens.of(catalog).tokens(),
            Token::name,
            some ->
                some.stream()
                    .map(it ->
                        it.suspendedIn(catalog)
                            ? describe(it).put("suspended", true)
                            : describe(it))
                    .toList());
  }

  private Response create(Request request) {
    JsonFields fields = request.fields("name", "role", "datastores", "queues");
    String name = Request.checkName("token", fields.text("name").orElse(""));
    Grant grant =
        new Grant(
            role(fields.text("role").orElse("")),
            names(fields, "datastore"),
            names(fields, "queue"));
    if (!secured) {
      throw ProblemException.refused(
          "a token would protect nothing, since this cluster runs without --credentials");
    }
    String secret = ApiTokens.newSecret();
    Token token = new Token(name, ApiTokens.hash(secret), grant, clock.micros());
    return send(new ApiTokenController.AddToken(token), describe(token).put("token", secret))
        .withStatus(201)
        .with("Cache-Control", "no-store");
  }

  private Response revoke(Request request) {
    String name = request.name("token");
    return send(
        new ApiTokenController.RevokeToken(name),
        JsonFields.MAPPER.createObjectNode().put("name", name));
  }

  private Response reinstate(Request request) {
    request.fields();
    String name = request.name("token");
    return send(
        new ApiTokenController.ReinstateToken(name),
        JsonFields.MAPPER.createObjectNode().put("name", name));
  }

  private Response send(Message<ApiTokenController.Unconfirmed> change, ObjectNode answer) {
    directory
        .callLeader(Catalog.GROUP, change, ShardRouter.deadline())
        .nodes()
        .forEach(answer.putArray("unconfirmed")::add);
    return Response.json(answer);
  }

  private static Grant.Role role(String word) {
    return Stream.of(Grant.Role.READ, Grant.Role.WRITE, Grant.Role.ADMIN)
        .filter(role -> role.word().equals(word))
        .findAny()
        .orElseThrow(() -> ProblemException.badRequest("role must be read, write or admin"));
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

  private static ObjectNode describe(Token token) {
    Grant grant = token.grant();
    ObjectNode json =
        JsonFields.MAPPER
            .createObjectNode()
            .put("name", token.name())
            .put("role", grant.role().word())
            .put("created", Times.format(token.created()));
    grant.datastores().forEach(name -> json.withArrayProperty("datastores").add(name));
    grant.queues().forEach(name -> json.withArrayProperty("queues").add(name));
    return json;
  }
}
