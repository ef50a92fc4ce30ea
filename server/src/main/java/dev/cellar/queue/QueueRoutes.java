package dev.cellar.queue;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.cells.NamedOp;
import dev.cellar.consumer.ConsumerService;
import dev.cellar.consumer.ForgetErased;
import dev.cellar.consumer.GroupDescriptor;
import dev.cellar.consumer.GroupService;
import dev.cellar.consumer.GroupSettings;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.consumer.QueueCells;
import dev.cellar.consumer.SubscriptionName;
import dev.cellar.consumer.SubscriptionRoutes;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.ChangeIds;
import dev.cellar.feed.FeedChange;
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
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The routes of queues. A queue is a datastore with one group, whose acknowledged cells are
 * reclaimed. A message's key is its row. Messages without a key share a shard key, and so an order,
 * but each has a row of its own: a dead letter among them does not stop the whole queue. In an
 * unordered queue each also has a shard key of its own, which spreads them over the partitions.
 */
public final class QueueRoutes extends SubscriptionRoutes {
  private static final String ONE = "/v1/queues/{queue}";

  private static final String GROUP = "queue";

  /** Is in the row of a message without a key, and ends its shard key. Keys cannot contain it. */
  private static final String KEYLESS = "\0";

  public QueueRoutes(GroupService groups, ConsumerService consumers) {
    super(groups, consumers);
  }

  /** The one group of a queue's datastore. */
  public static SubscriptionName subscription(String datastore) {
    return new SubscriptionName(datastore, GROUP);
  }

  /** The row of a message, whose column is its id. */
  public static Bytes messageRow(GroupTarget queue, @Nullable Bytes key, String id) {
    if (id.startsWith(KEYLESS)) { // Its column would pass for that of a delayed message.
      throw ProblemException.badRequest("a message's id cannot begin with the character U+0000");
    }
    if (key != null) {
      return checkKey(key);
    }
    return Bytes.utf8((queue.group().settings().unordered() ? id : "") + KEYLESS + id);
  }

  private static Bytes checkKey(Bytes key) {
    if (key.indexOf(Bytes.utf8(KEYLESS)) >= 0) {
      throw ProblemException.badRequest("a message's key cannot contain the character U+0000");
    }
    return CellKey.checkName("message's key", key);
  }

  public List<Route> routes() {
    return withShared(
        ONE,
        Route.of("GET /v1/queues", Route.Access.READ, this::list)
            .taking("limit", "after")
            .filtered(),
        Route.of("PUT " + ONE, Route.Access.ADMIN, this::create),
        Route.of("DELETE " + ONE, Route.Access.ADMIN, this::delete),
        Route.of("POST " + ONE + "/keys/{key}/erase", Route.Access.ADMIN, this::erase),
        Route.of("POST " + ONE + "/messages", Route.Access.WRITE, this::send)
            .taking("key", "delay")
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
    return json.put("ordered", !queue.group().settings().unordered())
        .put("partitions", queue.datastore().partitions().size());
  }

  @Override
  protected void beginChange(JsonWriter out, String datastore, FeedChange change)
      throws IOException {
    CellVersion cell = change.cell();
    JsonGenerator json = out.json();
    json.writeStartObject();
    json.writeStringField("id", QueueCells.id(datastore, cell));
    String row = cell.key().row().text();
    json.writeStringField("key", row.contains(KEYLESS) ? null : row);
    json.writeNumberField("position", cell.position());
    json.writeStringField("time", Times.format(cell.time()));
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
    JsonFields fields =
        request.fields("visibility", "maxAttempts", "partitions", "paused", "ordered");
    GroupSettings wanted = GroupSettings.startingAt(FeedStart.OLDEST).merge(fields);
    int partitions =
        fields.number("partitions", 1, DatastoreSettings.MAX_PARTITIONS).orElse(0L).intValue();
    GroupService.Created created = create(name(request), wanted, partitions);
    List<String> differences =
        new ArrayList<>(wanted.differences(created.target().group().settings()));
    if (partitions != 0 && partitions != created.target().datastore().settings().partitions()) {
      differences.add("partitions");
    }
    if (wanted.unordered() != created.target().group().settings().unordered()) {
      differences.add("ordered");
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
    Bytes key = request.queryBytes("key").map(QueueRoutes::checkKey).orElse(null);
    long delay = request.query("delay").map(NamedOp::delay).orElse(0L);
    Bytes body = JsonText.checkBody(request.body());
    RequestId id = idOf(request);
    ShardRouter router = groups.router();
    return withQueue(
        request,
        queue -> {
          DatastoreDescriptor datastore = queue.datastore();
          Bytes row = messageRow(queue, key, id.text());
          CellKey cell = new CellKey(datastore.settings().token(row), row, Bytes.utf8(id.text()));
          var send =
              new SendMessage(datastore.id(), cell, body, delay, id, router.pauseGuard().admit());
          Outcome.Written written =
              router.call(datastore, cell.token(), send, ReadConsistency.STRONG);
          ObjectNode json = JsonFields.MAPPER.createObjectNode();
          json.put("id", ChangeIds.of(datastore.name(), row, written.position()));
          return Response.json(written.repeated() ? json.put("repeated", true) : json);
        });
  }

  /** A key's messages are the cells of one row, whatever state they are in. */
  private Response erase(Request request) {
    request.fields();
    Bytes key = checkKey(request.path("key"));
    RequestId id = idOf(request);
    ShardRouter router = groups.router();
    return withQueue(
        request,
        queue -> {
          DatastoreDescriptor datastore = queue.datastore();
          Bytes token = datastore.settings().token(key);
          var erase = new EraseRow(datastore.id(), token, key, id, router.pauseGuard().admit());
          long versions = router.call(datastore, token, erase, ReadConsistency.STRONG).versions();
          try {
            var forget = new ForgetErased(datastore.id(), queue.group(), token, true);
            router.call(datastore, token, forget, ReadConsistency.STRONG);
          } catch (ProblemException _) {
            // The messages are gone, and the leader frees their key by itself within seconds.
          }
          return Response.json(JsonFields.MAPPER.createObjectNode().put("versions", versions));
        });
  }

  /** The name may have passed to a new queue since this node last heard. */
  private Response withQueue(Request request, Function<GroupTarget, Response> work) {
    SubscriptionName name = name(request);
    try {
      return work.apply(name.find(groups.router()));
    } catch (ProblemException e) {
      if (e.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      return work.apply(groups.find(name));
    }
  }

  private static RequestId idOf(Request request) {
    RequestId given = request.requestId();
    return given != null ? given : RequestId.random(ThreadLocalRandom.current());
  }
}
