package dev.cellar.queue;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.cells.WriteParameters;
import dev.cellar.consumer.ConsumerService;
import dev.cellar.consumer.GroupJson;
import dev.cellar.consumer.GroupService;
import dev.cellar.consumer.GroupSettings;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.consumer.Lag;
import dev.cellar.consumer.SubscriptionName;
import dev.cellar.consumer.SubscriptionRoutes;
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
import dev.cellar.util.Times;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The routes of queues, and the JSON of a queue and of a message. */
public final class QueueRoutes extends SubscriptionRoutes {
  private static final String ONE = "/v1/queues/{queue}";

  private final QueueService queues;

  public QueueRoutes(GroupService groups, ConsumerService consumers) {
    super(groups, consumers);
    queues = new QueueService(groups);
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
    return QueueService.named(request.name("queue"));
  }

  @Override
  protected ObjectNode describe(GroupTarget queue, Lag lag) {
    ObjectNode json = GroupJson.settings(queue).remove(List.of("from", "columns"));
    json.put("partitions", queue.datastore().partitions().size());
    return GroupJson.addProgress(json, queue, "depth", lag);
  }

  @Override
  protected void beginChange(JsonWriter out, String datastore, CellVersion cell)
      throws IOException {
    JsonGenerator json = out.json();
    json.writeStartObject();
    json.writeStringField("id", ChangeIds.of(datastore, cell));
    json.writeStringField("key", QueueService.keyOf(cell));
    json.writeNumberField("position", cell.position());
    json.writeStringField("time", Times.format(cell.position()));
    if (cell.body() != null) {
      json.writeFieldName("body");
      out.raw(cell.body());
    }
  }

  private Response list(Request request) {
    return list(
        "queues",
        queues.list().stream().filter(it -> request.grant().coversQueue(it.name())).toList(),
        request);
  }

  private Response create(Request request) {
    JsonFields fields = request.fields("visibility", "maxAttempts", "partitions", "paused");
    GroupSettings wanted = GroupJson.merge(GroupSettings.startingAt(FeedStart.OLDEST), fields);
    int partitions =
        fields.number("partitions", 1, DatastoreSettings.MAX_PARTITIONS).orElse(0L).intValue();
    GroupService.Created created = queues.create(request.name("queue"), wanted, partitions);
    List<String> differences = new ArrayList<>(GroupJson.differences(created.target(), wanted));
    if (partitions != 0 && partitions != created.target().datastore().settings().partitions()) {
      differences.add("partitions");
    }
    return created(created, differences, ErrorCode.QUEUE_EXISTS);
  }

  private Response delete(Request request) {
    groups.datastores().drop(groups.find(name(request)).datastore());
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
}
