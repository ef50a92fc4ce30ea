package dev.cellar.security;

import static java.util.Map.entry;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.audit.AuditTrail;
import dev.cellar.audit.AuditedAction;
import dev.cellar.cells.KeyErasure;
import dev.cellar.cluster.plan.SettingsJson;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes an event of every command. A route that takes an admin and may write is one, with no need
 * to say so. {@link #WORDINGS} only words it well, and adds the commands of lesser roles.
 */
public final class AuditedRoutes {
  /** The path's names that may be shown. Any other, such as a row, may have to be forgotten. */
  private static final Set<String> NAMES =
      Set.of("{datastore}", "{index}", "{group}", "{queue}", "{node}", "{shard}", "{token}");

  /**
   * How a command reads in its event.
   *
   * @param phrase its {@code %s} is the thing that the path names
   * @param withBody whether the body holds settings, which the event quotes
   */
  private record Wording(String kind, String phrase, boolean withBody) {}

  private static final Wording CREATE = new Wording("create", "create %s", true);
  private static final Wording CHANGE = new Wording("settings", "change %s", true);
  private static final Wording DROP = new Wording("drop", "drop %s", false);

  /** By method, and the last word of the path that is not a name. */
  private static final Map<String, Wording> WORDINGS =
      Map.ofEntries(
          entry("PUT datastores", CREATE),
          entry("PUT indexes", CREATE),
          entry("PUT groups", CREATE),
          entry("PUT queues", CREATE),
          entry("PATCH datastores", CHANGE),
          entry("PATCH groups", CHANGE),
          entry("PATCH queues", CHANGE),
          entry("DELETE datastores", DROP),
          entry("DELETE indexes", DROP),
          entry("DELETE groups", DROP),
          entry("DELETE queues", DROP),
          entry("POST erase", new Wording("erase", "erase a {key} of %s", false)),
          entry("POST rewind", new Wording("rewind", "rewind %s", true)),
          entry("POST replay", new Wording("replay", "replay dead letters of %s", false)),
          entry("DELETE dead", new Wording("discard", "discard dead letters of %s", false)),
          entry("POST tokens", new Wording("token", "create a token", true)),
          entry("DELETE tokens", new Wording("token", "revoke %s", false)),
          entry("POST reinstate", new Wording("token", "reinstate %s", false)),
          entry("PUT drain", new Wording("drain", "drain %s", false)),
          entry("DELETE drain", new Wording("drain", "stop draining %s", false)),
          entry("PUT maintenance", new Wording("maintenance", "begin the maintenance of %s", true)),
          entry(
              "DELETE maintenance", new Wording("maintenance", "end the maintenance of %s", false)),
          entry("POST recovery", new Wording("recover", "recover %s", false)),
          entry("PUT level", new Wording("level", "raise the feature level", true)),
          entry("POST split", new Wording("split", "split a partition of %s", false)),
          entry("PUT pins", new Wording("pin", "pin a key of %s", true)),
          entry("DELETE pins", new Wording("pin", "unpin a key of %s", false)));

  /** A full disk or a damaged file of events must not stand in the way of these. */
  private static final Set<String> URGENT = Set.of("POST recovery", "PUT drain", "DELETE tokens");

  private AuditedRoutes() {}

  public static List<Route> of(List<Route> routes, AuditTrail trail, ShardRouter router) {
    return routes.stream()
        .map(route -> isCommand(route) ? recorded(route, trail, router) : route)
        .toList();
  }

  /**
   * A route outside {@code /v1}, such as DynamoDB's, serves many operations and records its own.
   */
  private static boolean isCommand(Route route) {
    return WORDINGS.containsKey(route.method() + " " + lastWord(route))
        || (route.access() == Route.Access.ADMIN
            && !route.readOnly()
            && route.template().startsWith("/v1/"));
  }

  private static Route recorded(Route route, AuditTrail trail, ShardRouter router) {
    boolean urgent = URGENT.contains(route.method() + " " + lastWord(route));
    return route.handledBy(request -> {
      AuditedAction action = describe(route, request, router);
      Supplier<Response> work = () -> route.handler().apply(request);
      return urgent
          ? trail.recordUrgent(request.caller(), action, work)
          : trail.record(request.caller(), action, work);
    });
  }

  private static AuditedAction describe(Route route, Request request, ShardRouter router) {
    if (route.template().equals("/v1/settings")) {
      return AuditedAction.of("settings", "settings", settingsChange(request.body()));
    }
    List<String> segments = List.of(route.template().split("/"));
    List<String> path = new ArrayList<>();
    List<String> things = new ArrayList<>();
    Bytes key = null;
    for (int i = 1; i < segments.size(); i++) {
      String segment = segments.get(i);
      if (segment.startsWith("{")) {
        String name = segment.substring(1, segment.length() - 1);
        if (NAMES.contains(segment)) {
          path.add(segments.get(i - 1) + "/" + request.path(name).text());
          things.addFirst(name + " " + request.path(name).text());
        } else {
          key = request.path(name);
        }
      }
    }
    String word = lastWord(route);
    Wording wording =
        WORDINGS.getOrDefault(
            route.method() + " " + word,
            new Wording(word, route.method() + " " + route.template(), false));
    JsonNode settings = wording.withBody ? settings(request.body()) : MissingNode.getInstance();
    if (path.isEmpty()) {
      path.add(word.equals("tokens") ? "tokens/" + settings.path("name").asText() : "cluster");
    }
    String phrase =
        wording
            .phrase
            .replace("{key}", segments.contains("{row}") ? "row" : "key")
            .replace("%s", String.join(" of ", things));
    return new AuditedAction(
        wording.kind,
        String.join("/", path),
        settings.isEmpty() ? phrase : phrase + " " + settings,
        key,
        word.equals("erase") && segments.contains("{shardKey}") ? prefix(request, router) : null);
  }

  /** It is recorded with the event, which outlasts the datastore and so its delimiter. */
  private static @Nullable Bytes prefix(Request request, ShardRouter router) {
    try {
      return KeyErasure.prefix(
          router.datastore(request.name("datastore")), request.path("shardKey"));
    } catch (ProblemException _) {
      return null; // The handler refuses it.
    }
  }

  /**
   * A {@code where} may hold users' data. A body that cannot be read is the handler's to refuse.
   */
  private static JsonNode settings(Bytes body) {
    try {
      if (JsonFields.tree(body) instanceof ObjectNode object) {
        return object.hasNonNull("where") ? object.put("where", "...") : object;
      }
    } catch (ProblemException _) {
      // Nothing is quoted.
    }
    return MissingNode.getInstance();
  }

  private static String settingsChange(Bytes body) {
    try {
      return SettingsJson.describe(JsonFields.tree(body));
    } catch (ProblemException _) {
      return "change the settings"; // The handler refuses it.
    }
  }

  private static String lastWord(Route route) {
    return Stream.of(route.template().split("/"))
        .filter(it -> !it.startsWith("{"))
        .reduce("", (_, later) -> later);
  }
}
