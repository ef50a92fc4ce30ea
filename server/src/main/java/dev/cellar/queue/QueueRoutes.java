package dev.cellar.queue;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.consumer.ConsumerService;
import dev.cellar.consumer.GroupDescriptor;
import dev.cellar.consumer.GroupService;
import dev.cellar.consumer.GroupSettings;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.consumer.SubscriptionName;
import dev.cellar.consumer.SubscriptionRoutes;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.Change;
import dev.cellar.feed.ChangeIds;
import dev.cellar.feed.FeedStart;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.http.meters.Action;
import dev.cellar.json.JsonText;
import dev.cellar.json.JsonWriter;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The routes of queues. A queue is a datastore with one group, whose acknowledged cells are
 * reclaimed. A message's key is its row. Messages without a key share a shard key, and so an order,
 * but each has a row of its own: a dead letter among them does not stop the whole queue.
 */
public final class QueueRoutes extends SubscriptionRoutes {
  private static final String ONE = "/v1/queues/{queue}";

  private static final String GROUP = "queue";

  /** Begins the row of a message without a key. Keys cannot contain it. */
  private static final String KEYLESS = "\0";

  public QueueRoutes(GroupService groups, ConsumerService consumers) {
    super(groups, consumers);
  }

  /** The one group of a queue's datastore. */
  public static SubscriptionName subscription(String datastore) {
    return new SubscriptionName(datastore, GROUP);
  }

  /** The row of a message, whose column is its id. */
  public static Bytes messageRow(@Nullable Bytes key, String id) {
    if (key != null && key.indexOf(Bytes.utf8(KEYLESS)) >= 0) {
      throw ProblemException.badRequest("a message's key cannot contain the character U+0000");
    }
    return key != null ? key : Bytes.utf8(KEYLESS + id);
  }

  public List<Route> routes() {
    return withShared(
        ONE,
        Route.of("GET /v1/queues", Route.Access.READ, this::list)
            .taking("limit", "after")
            .filtered(),
        Route.of("PUT " + ONE, Route.Access.ADMIN, this::create),
        Route.of("DELETE " + ONE, Route.Access.ADMIN, this::delete),
        Route.of("POST " + ONE + "/messages", Route.Access.WRITE, this::send)
            .taking("key")
            .countedAs(Action.SEND)
            .withBodyUpTo(JsonText.MAX_BODY_BYTES));
  }

  @Override
  protected SubscriptionName name(Request request) {
    return subscription(DatastoreNames.queue(request.name("queue")));
  }

  @Override
  protected ObjectNode describe(GroupTarget queue) {
    ObjectNode json = super.describe(queue).remove(List.of("from", "columns", "where", "previous"));
    return json.put("partitions", queue.datastore().partitions().size());
  }

  @Override
  protected void beginChange(JsonWriter out, String datastore, Change change) throws IOException {
    CellVersion cell = change.cell();
    JsonGenerator json = out.json();
    json.writeStartObject();
    json.writeStringField("id", ChangeIds.of(datastore, cell));
    String row = cell.key().row().text();
    json.writeStringField("key", row.startsWith(KEYLESS) ? null : row);
    json.writeNumberField("position", cell.position());
    json.writeStringField("time", Times.format(cell.position()));
    if (cell.body() != null) {
      json.writeFieldName("body");
      out.raw(cell.body());
    }
  }

  private Response list(Request request) {
    List<GroupTarget> all =
        QueueHost.allIn(groups.router().directory().refresh(ShardRouter.deadline()));
    return list(
        "queues",
        all.stream().filter(it -> request.grant().coversQueue(it.name())).toList(),
        request);
  }

  private Response create(Request request) {
    JsonFields fields = request.fields("visibility", "maxAttempts", "partitions", "paused");
    GroupSettings wanted = GroupSettings.startingAt(FeedStart.OLDEST).merge(fields);
    int partitions =
        fields.number("partitions", 1, DatastoreSettings.MAX_PARTITIONS).orElse(0L).intValue();
    GroupService.Created created = create(name(request), wanted, partitions);
    List<String> differences =
        new ArrayList<>(wanted.differences(created.target().group().settings()));
    if (partitions != 0 && partitions != created.target().datastore().settings().partitions()) {
      differences.add("partitions");
    }
    return created(created, differences, ErrorCode.QUEUE_EXISTS);
  }

  /** Creates a queue unless the name is taken. {@code partitions} is 0 for the usual number. */
  private GroupService.Created create(SubscriptionName name, GroupSettings group, int partitions) {
    long splitBytes = DatastoreSettings.DEFAULT_SPLIT_BYTES;
    var settings = new DatastoreSettings(Partitioning.HASH, partitions, KEYLESS, splitBytes, 0, 0);
    Map<String, Bytes> attachments = GroupDescriptor.created(GROUP, group, 1).addedTo(Map.of());
    var created = groups.datastores().create(name.datastore(), 0, settings, attachments);
    groups.align(created.datastore());
    return new GroupService.Created(name.require(created.datastore()), created.isNew());
  }

  private Response delete(Request request) {
    groups.datastores().drop(groups.find(name(request)).datastore());
    return Response.NO_CONTENT;
  }

  /** The request's id deduplicates the message, and counts within its key. */
  private Response send(Request request) {
    SubscriptionName name = name(request);
    Bytes key =
        request.queryBytes("key").map(it -> CellKey.checkName("message's key", it)).orElse(null);
    Bytes body = JsonText.checkBody(request.body());
    RequestId given = request.requestId();
    RequestId id = given != null ? given : RequestId.random(ThreadLocalRandom.current());
    Bytes row = messageRow(key, id.text());
    try {
      return send(name.find(groups.router()).datastore(), row, body, id);
    } catch (ProblemException e) {
      if (e.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      return send(groups.find(name).datastore(), row, body, id);
    }
  }

  private Response send(DatastoreDescriptor queue, Bytes row, Bytes body, RequestId id) {
    ShardRouter router = groups.router();
    CellKey key = new CellKey(queue.settings().token(row), row, Bytes.utf8(id.text()));
    var message = new QueueHost.SendMessage(queue.id(), key, body, id, router.pauseGuard().admit());
    Outcome.Written written = router.call(queue, key.token(), message, ReadConsistency.STRONG);
    ObjectNode json = JsonFields.MAPPER.createObjectNode();
    json.put("id", ChangeIds.of(queue.name(), row, written.position()));
    return Response.json(written.repeated() ? json.put("repeated", true) : json);
  }
}
