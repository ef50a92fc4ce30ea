package dev.cellar.consumer;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.WriteParameters;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedStart;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Listing;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.json.JsonText;
import dev.cellar.model.CellKey;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.queue.QueueService;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Creating, showing, changing and deleting groups and queues, and sending to queues. */
public record GroupRoutes(GroupService groups, QueueService queues) {
  static final String GROUP = "/v1/datastores/{datastore}/groups/{group}";
  static final String QUEUE = "/v1/queues/{queue}";

  /** How many rows a shard looks at to count one group's lag. */
  private static final int COUNTED_ROWS = 1_000_000;

  private static final int COUNTED_ROWS_IN_LIST = 20_000;

  public List<Route> routes() {
    Route.Access read = Route.Access.READ;
    Route.Access admin = Route.Access.ADMIN;
    return List.of(
        Route.of("GET /v1/datastores/{datastore}/groups", read, this::listGroups)
            .taking("limit", "after"),
        Route.of("PUT " + GROUP, admin, this::createGroup),
        Route.of("GET " + GROUP, read, request -> describe(groups.find(group(request)))),
        Route.of("PATCH " + GROUP, admin, request -> edit(group(request), request)),
        Route.of("DELETE " + GROUP, admin, this::deleteGroup),
        Route.of("POST " + GROUP + "/rewind", admin, this::rewind),
        Route.of("GET /v1/queues", read, this::listQueues).taking("limit", "after").filtered(),
        Route.of("PUT " + QUEUE, admin, this::createQueue),
        Route.of("GET " + QUEUE, read, request -> describe(groups.find(queue(request)))),
        Route.of("PATCH " + QUEUE, admin, request -> edit(queue(request), request)),
        Route.of("DELETE " + QUEUE, admin, this::deleteQueue),
        Route.of("POST " + QUEUE + "/messages", Route.Access.WRITE, this::send)
            .taking("key")
            .withBodyUpTo(JsonText.MAX_BODY_BYTES));
  }

  static SubscriptionName group(Request request) {
    return new SubscriptionName(request.name("datastore"), request.name("group"));
  }

  static SubscriptionName queue(Request request) {
    return QueueService.named(request.name("queue"));
  }

  private Response listGroups(Request request) {
    DatastoreDescriptor datastore = groups.router().freshDatastore(request.name("datastore"));
    return list(
        "groups",
        GroupDescriptor.allOf(datastore).stream()
            .map(group -> new GroupTarget(datastore, group))
            .toList(),
        request);
  }

  private Response listQueues(Request request) {
    return list(
        "queues",
        queues.list().stream().filter(it -> request.grant().coversQueue(it.name())).toList(),
        request);
  }

  private Response list(String name, List<GroupTarget> all, Request request) {
    return Listing.of(request).page(name, all, GroupTarget::name, this::measureEach);
  }

  /** Asks each datastore's shards once, for all of its groups. */
  private List<ObjectNode> measureEach(List<GroupTarget> sources) {
    Map<Long, List<GroupTarget>> byDatastore =
        sources.stream()
            .collect(
                Collectors.groupingBy(
                    it -> it.datastore().id(), LinkedHashMap::new, Collectors.toList()));
    return byDatastore.values().stream()
        .flatMap(some -> measure(some, COUNTED_ROWS_IN_LIST).stream())
        .toList();
  }

  private Response createGroup(Request request) {
    JsonFields fields = request.fields("from", "columns", "visibility", "maxAttempts", "paused");
    GroupSettings wanted =
        GroupJson.merge(GroupSettings.startingAt(GroupJson.from(fields)), fields);
    return created(groups.create(group(request), wanted), wanted, List.of());
  }

  private Response createQueue(Request request) {
    JsonFields fields = request.fields("visibility", "maxAttempts", "partitions", "paused");
    GroupSettings wanted = GroupJson.merge(GroupSettings.startingAt(FeedStart.OLDEST), fields);
    int partitions =
        fields.number("partitions", 1, DatastoreSettings.MAX_PARTITIONS).orElse(0L).intValue();
    GroupService.Created created = queues.create(request.name("queue"), wanted, partitions);
    boolean same =
        partitions == 0 || partitions == created.source().datastore().settings().partitions();
    return created(created, wanted, same ? List.of() : List.of("partitions"));
  }

  private Response created(
      GroupService.Created created, GroupSettings wanted, List<String> alsoOther) {
    GroupTarget source = created.source();
    List<String> other = new ArrayList<>(GroupJson.differences(source.group().settings(), wanted));
    other.addAll(alsoOther);
    if (!other.isEmpty()) {
      throw new ProblemException(
          source.queue() ? ErrorCode.QUEUE_EXISTS : ErrorCode.GROUP_EXISTS,
          "'%s' exists, and differs in %s".formatted(source.name(), String.join(" and ", other)));
    }
    return describeChanged(source).withStatus(created.isNew() ? 201 : 200);
  }

  private Response edit(SubscriptionName name, Request request) {
    JsonFields fields = request.fields("visibility", "maxAttempts", "paused");
    return describeChanged(groups.edit(name, settings -> GroupJson.merge(settings, fields)));
  }

  private Response rewind(Request request) {
    return describeChanged(groups.rewind(group(request), GroupJson.from(request.fields("from"))));
  }

  private Response deleteGroup(Request request) {
    groups.delete(group(request));
    return Response.NO_CONTENT;
  }

  private Response deleteQueue(Request request) {
    queues.delete(request.name("queue"));
    return Response.NO_CONTENT;
  }

  private Response send(Request request) {
    QueueService.Sent sent =
        queues.send(
            request.name("queue"),
            request
                .queryBytes("key")
                .map(key -> CellKey.checkName("message's key", key))
                .orElse(null),
            JsonText.checkBody(request.body()),
            WriteParameters.id(request));
    ObjectNode json = JsonFields.MAPPER.createObjectNode().put("id", sent.id());
    return Response.json(sent.repeated() ? json.put("repeated", true) : json);
  }

  private Response describe(GroupTarget source) {
    return Response.json(measure(List.of(source), COUNTED_ROWS).getFirst());
  }

  /** A failure here must not claim that nothing was written. */
  private Response describeChanged(GroupTarget source) {
    try {
      return Response.json(measure(List.of(source), COUNTED_ROWS_IN_LIST).getFirst());
    } catch (ProblemException e) {
      throw new ProblemException(
          ErrorCode.OUTCOME_UNKNOWN, "the change is made, but cannot be shown: " + e.getMessage());
    }
  }

  /** The sources are all of one datastore. */
  private List<ObjectNode> measure(List<GroupTarget> sources, int maxRows) {
    List<Lag> lags =
        groups.measure(
            sources.getFirst().datastore(),
            sources.stream().map(GroupTarget::group).toList(),
            maxRows);
    return IntStream.range(0, sources.size())
        .mapToObj(i -> GroupJson.describe(sources.get(i), lags.get(i)))
        .toList();
  }
}
