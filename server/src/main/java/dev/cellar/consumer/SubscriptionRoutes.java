package dev.cellar.consumer;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Listing;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.json.JsonWriter;
import dev.cellar.model.CellVersion;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The routes that groups and queues share: showing and changing one, and the verbs of {@link
 * ConsumerRoutes}. A subclass says how its kind is named and shown, and adds its own routes.
 */
public abstract class SubscriptionRoutes {
  /** How many rows a shard looks at to count one group's lag. */
  private static final int COUNTED_ROWS = 1_000_000;

  private static final int COUNTED_ROWS_IN_LIST = 20_000;

  protected final GroupService groups;
  private final ConsumerService consumers;

  protected SubscriptionRoutes(GroupService groups, ConsumerService consumers) {
    this.groups = groups;
    this.consumers = consumers;
  }

  protected abstract SubscriptionName name(Request request);

  protected abstract ObjectNode describe(GroupTarget target, Lag lag);

  /** Writes a change's members, and leaves its object open for more. */
  protected abstract void beginChange(JsonWriter out, String datastore, CellVersion cell)
      throws IOException;

  /** The given routes, and the shared ones under the path of one group or queue. */
  protected List<Route> withShared(String path, Route... own) {
    List<Route> routes = new ArrayList<>(List.of(own));
    routes.add(Route.of("GET " + path, Route.Access.READ, this::show));
    routes.add(Route.of("PATCH " + path, Route.Access.ADMIN, this::edit));
    routes.addAll(
        new ConsumerRoutes(this, consumers, new DeadLetters(groups.router())).routes(path));
    return routes;
  }

  protected Response list(String member, List<GroupTarget> all, Request request) {
    return Listing.of(request).page(member, all, GroupTarget::name, this::measureEach);
  }

  /** The answer to a creation, or the error {@code exists} if any settings differ. */
  protected Response created(
      GroupService.Created created, List<String> differences, ErrorCode exists) {
    if (!differences.isEmpty()) {
      throw new ProblemException(
          exists,
          "'%s' exists, and differs in %s"
              .formatted(created.target().name(), String.join(" and ", differences)));
    }
    return showChanged(created.target()).withStatus(created.isNew() ? 201 : 200);
  }

  /** A failure here must not claim that nothing was written. */
  Response showChanged(GroupTarget target) {
    try {
      return Response.json(measure(List.of(target), COUNTED_ROWS_IN_LIST).getFirst());
    } catch (ProblemException e) {
      throw new ProblemException(
          ErrorCode.OUTCOME_UNKNOWN, "the change is made, but cannot be shown: " + e.getMessage());
    }
  }

  private Response show(Request request) {
    return Response.json(measure(List.of(groups.find(name(request))), COUNTED_ROWS).getFirst());
  }

  private Response edit(Request request) {
    SubscriptionName name = name(request);
    JsonFields fields = request.fields("visibility", "maxAttempts", "paused");
    return showChanged(groups.edit(name, settings -> GroupJson.merge(settings, fields)));
  }

  /** Asks each datastore's shards once, for all of its groups. */
  private List<ObjectNode> measureEach(List<GroupTarget> targets) {
    Map<Long, List<GroupTarget>> byDatastore =
        targets.stream()
            .collect(
                Collectors.groupingBy(
                    it -> it.datastore().id(), LinkedHashMap::new, Collectors.toList()));
    return byDatastore.values().stream()
        .flatMap(some -> measure(some, COUNTED_ROWS_IN_LIST).stream())
        .toList();
  }

  /** The targets are all of one datastore. */
  private List<ObjectNode> measure(List<GroupTarget> targets, int maxRows) {
    List<GroupDescriptor> measured = targets.stream().map(GroupTarget::group).toList();
    List<Lag> lags = groups.measure(targets.getFirst().datastore(), measured, maxRows);
    return IntStream.range(0, targets.size())
        .mapToObj(i -> describe(targets.get(i), lags.get(i)))
        .toList();
  }
}
