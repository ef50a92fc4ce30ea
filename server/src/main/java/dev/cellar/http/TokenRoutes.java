package dev.cellar.http;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Times;
import dev.cellar.raft.Message;
import dev.cellar.routing.Router;
import dev.cellar.security.ApiTokens;
import dev.cellar.security.ApiTokens.Token;
import dev.cellar.security.Grant;
import dev.cellar.security.TokenKeeper;
import java.util.List;
import java.util.stream.Stream;

/** Creating, listing and revoking API tokens. {@code secured} says that this node checks them. */
public record TokenRoutes(Directory directory, NodeClock clock, boolean secured) {
  private static final int MAX_NAMES = 64;

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/tokens", Route.Access.ADMIN, this::list).taking("limit", "after"),
        Route.of("POST /v1/tokens", Route.Access.ADMIN, this::create),
        Route.of("DELETE /v1/tokens/{token}", Route.Access.ADMIN, this::revoke),
        Route.of("POST /v1/tokens/{token}/reinstate", Route.Access.ADMIN, this::reinstate));
  }

  private Response list(Request request) {
    Catalog catalog = directory.refresh(Router.deadline());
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
    Fields fields = request.fields("name", "role", "datastores", "queues");
    String name = Request.checkName("token", fields.text("name").orElse(""));
    Grant grant =
        new Grant(
            role(fields.text("role").orElse("")),
            names(fields, "datastore"),
            names(fields, "queue"));
    if (!secured) {
      throw CellarException.refused(
          "a token would protect nothing, since this cluster runs without --credentials");
    }
    String secret = ApiTokens.newSecret();
    Token token = new Token(name, ApiTokens.hash(secret), grant, clock.micros());
    return send(new TokenKeeper.AddToken(token), describe(token).put("token", secret))
        .withStatus(201)
        .with("Cache-Control", "no-store");
  }

  private Response revoke(Request request) {
    String name = request.name("token");
    return send(
        new TokenKeeper.RevokeToken(name), Fields.MAPPER.createObjectNode().put("name", name));
  }

  private Response reinstate(Request request) {
    request.fields();
    String name = request.name("token");
    return send(
        new TokenKeeper.ReinstateToken(name), Fields.MAPPER.createObjectNode().put("name", name));
  }

  private Response send(Message<TokenKeeper.Unconfirmed> change, ObjectNode answer) {
    directory
        .callLeader(Catalog.GROUP, change, Router.deadline())
        .nodes()
        .forEach(answer.putArray("unconfirmed")::add);
    return Response.json(answer);
  }

  private static Grant.Role role(String word) {
    return Stream.of(Grant.Role.READ, Grant.Role.WRITE, Grant.Role.ADMIN)
        .filter(role -> role.word().equals(word))
        .findAny()
        .orElseThrow(() -> CellarException.badRequest("role must be read, write or admin"));
  }

  /** An empty list is refused, since it could be meant as none or as all. */
  private static List<String> names(Fields fields, String kind) {
    JsonNode names = fields.value(kind + "s").orElse(null);
    if (names == null) {
      return List.of();
    }
    if (!names.isArray()
        || names.isEmpty()
        || names.size() > MAX_NAMES
        || !names.valueStream().allMatch(JsonNode::isTextual)) {
      throw CellarException.badRequest(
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
        Fields.MAPPER
            .createObjectNode()
            .put("name", token.name())
            .put("role", grant.role().word())
            .put("created", Times.format(token.created()));
    grant.datastores().forEach(name -> json.withArrayProperty("datastores").add(name));
    grant.queues().forEach(name -> json.withArrayProperty("queues").add(name));
    return json;
  }
}
