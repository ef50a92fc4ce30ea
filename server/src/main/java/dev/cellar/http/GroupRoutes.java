package dev.cellar.http;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.catalog.Datastore;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Json;
import dev.cellar.feed.ConsumerGroup;
import dev.cellar.feed.GroupSettings;
import dev.cellar.feed.Groups;
import dev.cellar.feed.Lag;
import dev.cellar.feed.Queues;
import dev.cellar.feed.Source;
import dev.cellar.feed.SourceName;
import dev.cellar.feed.Start;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Creating, showing, changing and deleting groups and queues, and sending to queues. */
public record GroupRoutes(Groups groups, Queues queues) {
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
            .withBodyUpTo(Json.MAX_BODY_BYTES));
  }

  static SourceName group(Request request) {
    return new SourceName(request.name("datastore"), request.name("group"));
  }

  static SourceName queue(Request request) {
    return Queues.named(request.name("queue"));
  }

  private Response listGroups(Request request) {
    Datastore datastore = groups.router().freshDatastore(request.name("datastore"));
    return list(
        "groups",
        ConsumerGroup.allOf(datastore).stream().map(group -> new Source(datastore, group)).toList(),
        request);
  }

  private Response listQueues(Request request) {
    return list(
        "queues",
        queues.list().stream().filter(it -> request.grant().coversQueue(it.name())).toList(),
        request);
  }

  private Response list(String name, List<Source> all, Request request) {
    return Listing.of(request).page(name, all, Source::name, this::measureEach);
  }

  /** Asks each datastore's shards once, for all of its groups. */
  private List<ObjectNode> measureEach(List<Source> sources) {
    Map<Long, List<Source>> byDatastore =
        sources.stream()
            .collect(
                Collectors.groupingBy(
                    it -> it.datastore().id(), LinkedHashMap::new, Collectors.toList()));
    return byDatastore.values().stream()
        .flatMap(some -> measure(some, COUNTED_ROWS_IN_LIST).stream())
        .toList();
  }

  private Response createGroup(Request request) {
    Fields fields = request.fields("from", "columns", "visibility", "maxAttempts", "paused");
    GroupSettings wanted =
        GroupJson.merge(GroupSettings.startingAt(GroupJson.from(fields)), fields);
    return created(groups.create(group(request), wanted), wanted, List.of());
  }

  private Response createQueue(Request request) {
    Fields fields = request.fields("visibility", "maxAttempts", "partitions", "paused");
    GroupSettings wanted = GroupJson.merge(GroupSettings.startingAt(Start.OLDEST), fields);
    int partitions =
        fields.number("partitions", 1, DatastoreSettings.MAX_PARTITIONS).orElse(0L).intValue();
    Groups.Created created = queues.create(request.name("queue"), wanted, partitions);
    boolean same =
        partitions == 0 || partitions == created.source().datastore().settings().partitions();
    return created(created, wanted, same ? List.of() : List.of("partitions"));
  }

  private Response created(Groups.Created created, GroupSettings wanted, List<String> alsoOther) {
    Source source = created.source();
    List<String> other = new ArrayList<>(GroupJson.differences(source.group().settings(), wanted));
    other.addAll(alsoOther);
    if (!other.isEmpty()) {
      throw new CellarException(
          source.queue() ? ErrorCode.QUEUE_EXISTS : ErrorCode.GROUP_EXISTS,
          "'%s' exists, and differs in %s".formatted(source.name(), String.join(" and ", other)));
    }
    return describeChanged(source).withStatus(created.isNew() ? 201 : 200);
  }

  private Response edit(SourceName name, Request request) {
    Fields fields = request.fields("visibility", "maxAttempts", "paused");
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
    Queues.Sent sent =
        queues.send(
            request.name("queue"),
            request
                .queryBytes("key")
                .map(key -> CellKey.checkName("message's key", key))
                .orElse(null),
            Json.checkBody(request.body()),
            WriteOptions.id(request));
    ObjectNode json = Fields.MAPPER.createObjectNode().put("id", sent.id());
    return Response.json(sent.repeated() ? json.put("repeated", true) : json);
  }

  private Response describe(Source source) {
    return Response.json(measure(List.of(source), COUNTED_ROWS).getFirst());
  }

  /** A failure here must not claim that nothing was written. */
  private Response describeChanged(Source source) {
    try {
      return Response.json(measure(List.of(source), COUNTED_ROWS_IN_LIST).getFirst());
    } catch (CellarException e) {
      throw new CellarException(
          ErrorCode.OUTCOME_UNKNOWN, "the change is made, but cannot be shown: " + e.getMessage());
    }
  }

  /** The sources are all of one datastore. */
  private List<ObjectNode> measure(List<Source> sources, int maxRows) {
    List<Lag> lags =
        groups.measure(
            sources.getFirst().datastore(), sources.stream().map(Source::group).toList(), maxRows);
    return IntStream.range(0, sources.size())
        .mapToObj(i -> GroupJson.describe(sources.get(i), lags.get(i)))
        .toList();
  }
}
