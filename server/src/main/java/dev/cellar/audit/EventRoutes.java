package dev.cellar.audit;

import dev.cellar.api.admin.ClusterEvent;
import dev.cellar.auth.Grant;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Event;
import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.json.JsonWriter;
import dev.cellar.model.CellKey;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Times;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Lists the events of commands together with the orchestrator's steps, which the catalog keeps. */
public record EventRoutes(Rpc rpc, ClusterDirectory directory, AuditTrail trail) {
  /** A keeper beyond the majority may be the only one with an event from an outage. */
  private static final long STRAGGLER_MILLIS = 500;

  private static final int MAX_KINDS = 32;

  private record EventPage(List<ClusterEvent> events, @Nullable String next) {}

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/events", Route.Access.READ, this::list)
            .taking(
                "limit", "after", "kind", "except", "actor", "target", "key", "since", "until"));
  }

  private Response list(Request request) {
    EventFilter filter = filter(request);
    Catalog catalog = directory.refresh(ShardRouter.deadline());
    NavigableMap<AuditEvent.Place, ClusterEvent> found = steps(catalog, filter);
    for (AuditEvent event : commands(catalog, filter)) {
      if (event.result() != AuditEvent.Result.UNKNOWN || !found.containsKey(event.place())) {
        found.put(event.place(), event.shown());
      }
    }
    var page = found.reversed().entrySet().stream().limit(request.limit()).toList();
    String next = found.size() > page.size() ? cursor(page.getLast().getKey()) : null;
    return Response.json(
        JsonWriter.of(new EventPage(page.stream().map(Map.Entry::getValue).toList(), next)));
  }

  private List<AuditEvent> commands(Catalog catalog, EventFilter filter) {
    List<Node> keepers = EventKeeper.keepers(catalog);
    var calls = new KeeperCalls<>(rpc, new EventKeeper.Find(filter));
    calls.send(keepers);
    // Half of them include one of every majority. A recovered catalog has to make do with fewer.
    int least = Math.ceilDiv(catalog.voters().current().size(), 2);
    if (!calls.await(Math.ceilDiv(keepers.size(), 2)) && calls.answers().size() < least) {
      throw ProblemException.unavailable(
          "too few of the nodes that keep events answered: " + calls.lastFailure());
    }
    var _ = calls.await(keepers.size(), Deadline.inMillis(STRAGGLER_MILLIS));
    return calls.answers().values().stream().flatMap(List::stream).toList();
  }

  /** The steps of one round share a time, and each gets a number of its own. */
  private static NavigableMap<AuditEvent.Place, ClusterEvent> steps(
      Catalog catalog, EventFilter filter) {
    NavigableMap<AuditEvent.Place, ClusterEvent> steps = new TreeMap<>();
    long number = 0;
    for (Event step : catalog.events()) {
      number = Math.max(number + 1, step.time());
      var place = new AuditEvent.Place(number, 0);
      if (filter.passes(place, step.kind())) {
        steps.put(
            place,
            new ClusterEvent(
                number,
                Times.format(step.time()),
                step.kind(),
                step.detail(),
                null,
                null,
                null,
                null,
                null));
      }
    }
    return steps;
  }

  private EventFilter filter(Request request) {
    Optional<Bytes> key = request.queryBytes("key").map(it -> CellKey.checkName("key", it));
    if (key.isPresent()) {
      request.grant().require(Grant.Role.ADMIN); // It lets the caller test guesses at erased keys.
    }
    String cluster = directory.catalog().cluster();
    var until = new AuditEvent.Place(time(request, "until").orElse(Long.MAX_VALUE), 0);
    return new EventFilter(
        request
            .query("after")
            .map(EventRoutes::place)
            .filter(it -> it.compareTo(until) < 0)
            .orElse(until),
        time(request, "since").orElse(0L),
        kinds(request, "kind"),
        kinds(request, "except"),
        request.query("actor").orElse(null),
        request.query("target").map(EventNames::checkTarget).orElse(null),
        key.map(it -> AuditEvent.hash(cluster, it)).orElse(0L),
        key.map(it -> AuditEvent.prefixHashes(cluster, it)).orElse(List.of()),
        request.limit() + 1);
  }

  /** Takes a time, or how long ago. */
  private Optional<Long> time(Request request, String name) {
    return request.query(name).map(it -> Times.parseOrDuration(name, it, ago -> trail.now() - ago));
  }

  private List<String> kinds(Request request, String name) {
    List<String> kinds =
        request.query(name).map(it -> List.of(it.split(",", -1))).orElse(List.of());
    if (kinds.size() > MAX_KINDS || kinds.contains("")) {
      throw ProblemException.badRequest(
          "%s must list 1 to %d kinds, with commas between".formatted(name, MAX_KINDS));
    }
    return kinds.stream().map(it -> EventNames.checkKind(it, directory.catalog())).toList();
  }

  private static String cursor(AuditEvent.Place place) {
    return place.time() + "." + Long.toString(place.tiebreak(), Character.MAX_RADIX);
  }

  /** An event's number is a cursor too. */
  private static AuditEvent.Place place(String cursor) {
    String[] halves = cursor.split("\\.", 2);
    try {
      return new AuditEvent.Place(
          Long.parseLong(halves[0]),
          halves.length == 1 ? 0 : Long.parseLong(halves[1], Character.MAX_RADIX));
    } catch (NumberFormatException _) {
      throw ProblemException.badRequest("after must be the 'next' of a page of events");
    }
  }
}
