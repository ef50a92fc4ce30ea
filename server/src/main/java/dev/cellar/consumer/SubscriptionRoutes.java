package dev.cellar.consumer;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.consumer.Leasing.LeasedBatch;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.ChangeIds;
import dev.cellar.feed.ChangeJson;
import dev.cellar.feed.FeedChange;
import dev.cellar.feed.FeedRoutes;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Listing;
import dev.cellar.http.PageCursors;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.json.JsonWriter;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The routes that groups and queues share: showing and changing one, polls, leases and dead
 * letters. A subclass says how its kind is named and shown, and adds its own routes.
 */
public abstract class SubscriptionRoutes {
  /** How many rows a shard looks at to count one group's lag. */
  private static final int COUNTED_ROWS = 1_000_000;

  private static final int COUNTED_ROWS_IN_LIST = 20_000;

  private static final int DEFAULT_BATCH = 100;
  private static final int MAX_BATCH = Limits.MAX_PAGE_SIZE;
  private static final int KEPT_ERROR_CHARACTERS = 500;
  private static final long MAX_DELAY_MICROS = 12 * 3_600_000_000L;

  protected final GroupService groups;
  private final ConsumerService consumers;
  private final DeadLetters deadLetters;

  protected SubscriptionRoutes(GroupService groups, ConsumerService consumers) {
    this.groups = groups;
    this.consumers = consumers;
    deadLetters = new DeadLetters(groups.router());
  }

  protected abstract SubscriptionName name(Request request);

  /** The name and the settings. */
  protected ObjectNode describe(GroupTarget target) {
    ObjectNode json = JsonFields.MAPPER.createObjectNode().put("name", target.name());
    return json.setAll(target.group().settings().toJson());
  }

  /** Writes a change's members, and leaves its object open for more. */
  protected void beginChange(JsonWriter out, String datastore, FeedChange change)
      throws IOException {
    ChangeJson.begin(out, datastore, change);
  }

  /** The given routes, and the shared ones under the path of one group or queue. */
  protected List<Route> withShared(String path, Route... own) {
    Route.Access write = Route.Access.WRITE;
    String post = "POST " + path;
    Stream<Route> shared =
        Stream.of(
            Route.of("GET " + path, Route.Access.READ, this::show),
            Route.of("PATCH " + path, Route.Access.ADMIN, this::edit),
            Route.of(post + "/poll", write, this::poll),
            Route.of(post + "/ack", write, this::ack),
            Route.of(post + "/nack", write, this::nack),
            Route.of(post + "/extend", write, this::extend),
            Route.of(post + "/release", write, this::release),
            Route.of("GET " + path + "/dead", Route.Access.READ, this::listDead)
                .taking("limit", "after", "bodies"),
            Route.of(post + "/dead/replay", write, it -> free(it, null, true)),
            Route.of(post + "/dead/{id}/replay", write, it -> free(it, id(it), true)),
            Route.of("DELETE " + path + "/dead", write, it -> free(it, null, false)),
            Route.of("DELETE " + path + "/dead/{id}", write, it -> free(it, id(it), false)));
    return Stream.concat(Stream.of(own), shared).toList();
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
    return showChanged(groups.edit(name, settings -> settings.merge(fields)));
  }

  /** Asks each datastore's shards once, for all of its groups. */
  private List<ObjectNode> measureEach(List<GroupTarget> targets) {
    Map<Long, List<GroupTarget>> byDatastore = new LinkedHashMap<>();
    for (GroupTarget target : targets) {
      byDatastore.computeIfAbsent(target.datastore().id(), _ -> new ArrayList<>()).add(target);
    }
    return byDatastore.values().stream()
        .flatMap(some -> measure(some, COUNTED_ROWS_IN_LIST).stream())
        .toList();
  }

  /** The targets are all of one datastore. */
  private List<ObjectNode> measure(List<GroupTarget> targets, int maxRows) {
    List<GroupDescriptor> measured = targets.stream().map(GroupTarget::group).toList();
    List<Lag> lags = groups.measure(targets.getFirst().datastore(), measured, maxRows);
    return IntStream.range(0, targets.size())
        .mapToObj(i -> withProgress(targets.get(i), lags.get(i)))
        .toList();
  }

  private ObjectNode withProgress(GroupTarget target, Lag lag) {
    ObjectNode json =
        describe(target)
            .put("paused", target.group().settings().paused())
            .put(target.queue() ? "depth" : "lag", lag.changes())
            .put("exact", lag.exact())
            .put("lagSeconds", Math.round(lag.ageMicros() / 1e3) / 1e3)
            .put("leased", lag.leased())
            .put("resting", lag.resting())
            .put("dead", lag.dead())
            .put("held", lag.held())
            .put("stalledPartitions", lag.stalled());
    return target.queue() ? json.put("delayed", lag.delayed()) : json;
  }

  private Response poll(Request request) {
    SubscriptionName name = name(request);
    JsonFields fields = request.fields("max", "wait", "visibility");
    request.caller().mayWait(FeedRoutes.waitMillis(fields.duration("wait")));
    ConsumerService.Poll poll =
        new ConsumerService.Poll(
            fields.number("max", 1, MAX_BATCH).map(Long::intValue).orElse(DEFAULT_BATCH),
            FeedRoutes.waitMillis(fields.duration("wait")),
            GroupSettings.visibility(fields).orElse(null),
            request.caller()::gone);
    Optional<LeasedBatch> delivery = consumers.poll(name, poll);
    delivery.ifPresent(
        it -> request.caller().ifAnswerIsLost(() -> consumers.giveBack(name, it.receipt())));
    return Response.json(out -> {
      JsonGenerator json = out.json();
      json.writeStartObject();
      json.writeStringField(
          "receipt", delivery.map(it -> PageCursors.encode(it.receipt())).orElse(null));
      json.writeArrayFieldStart("changes");
      List<FeedChange> changes = delivery.map(LeasedBatch::changes).orElse(List.of());
      for (int i = 0; i < changes.size(); i++) {
        beginChange(out, name.datastore(), changes.get(i));
        json.writeNumberField("attempt", delivery.orElseThrow().attempts().get(i));
        json.writeEndObject();
      }
      json.writeEndArray();
      if (delivery.isPresent()) {
        json.writeNumberField("visibilityMillis", delivery.get().visibilityMicros() / 1000);
      }
      json.writeEndObject();
    });
  }

  private Response ack(Request request) {
    return settle(
        request, request.fields("receipt"), new Settlement(Settlement.Verb.ACK, null, "", null));
  }

  private Response nack(Request request) {
    JsonFields fields = request.fields("receipt", "failed", "error", "delay");
    Long delay = fields.duration("delay").orElse(null);
    if (delay != null && delay > MAX_DELAY_MICROS) {
      throw ProblemException.badRequest("delay can be 12h at most");
    }
    return settle(
        request,
        fields,
        new Settlement(Settlement.Verb.NACK, id(fields, "failed"), error(fields), delay));
  }

  private Response extend(Request request) {
    JsonFields fields = request.fields("receipt", "visibility");
    Long length = GroupSettings.visibility(fields).orElse(null);
    return settle(request, fields, new Settlement(Settlement.Verb.EXTEND, null, "", length));
  }

  private Response release(Request request) {
    JsonFields fields = request.fields("receipt", "from");
    return settle(
        request, fields, new Settlement(Settlement.Verb.RELEASE, id(fields, "from"), "", null));
  }

  private Response settle(Request request, JsonFields fields, Settlement settlement) {
    SubscriptionName name = name(request);
    Receipt receipt =
        fields
            .text("receipt")
            .map(text -> PageCursors.decode("receipt", text, Receipt.class))
            .filter(Receipt::wellFormed)
            .orElseThrow(() -> ProblemException.badRequest("receipt must be one that a poll gave"));
    consumers.settle(name, receipt, settlement);
    return Response.json(JsonFields.MAPPER.createObjectNode());
  }

  private Response listDead(Request request) {
    SubscriptionName name = name(request);
    String bodies = request.query("bodies").orElse("true");
    if (!bodies.equals("true") && !bodies.equals("false")) {
      throw ProblemException.badRequest("bodies must be true or false");
    }
    String after = request.query("after").map(id -> ChangeIds.checked("after", id)).orElse("");
    DeadLetters.Page page =
        deadLetters.list(groups.find(name), after, request.limit(), bodies.equals("true"));
    return Response.json(out -> {
      JsonGenerator json = out.json();
      json.writeStartObject();
      json.writeArrayFieldStart("changes");
      for (DeadLetters.Letter letter : page.letters()) {
        beginChange(out, name.datastore(), letter.change());
        json.writeNumberField("attempt", letter.attempts());
        json.writeStringField("error", letter.error());
        json.writeStringField("parked", Times.format(letter.parkedAt()));
        json.writeEndObject();
      }
      json.writeEndArray();
      json.writeStringField("next", page.next());
      json.writeEndObject();
    });
  }

  private Response free(Request request, @Nullable String id, boolean replay) {
    SubscriptionName name = name(request);
    request.fields(); // A body that names some letters must not be taken to mean all.
    long count = deadLetters.free(groups.find(name), id, replay);
    return Response.json(
        JsonFields.MAPPER.createObjectNode().put(replay ? "replayed" : "discarded", count));
  }

  private static String id(Request request) {
    return ChangeIds.checked("the id", request.path("id").text());
  }

  private static @Nullable String id(JsonFields fields, String name) {
    return fields.text(name).map(id -> ChangeIds.checked(name, id)).orElse(null);
  }

  /** Going through UTF-8 replaces half a surrogate pair, which a note could not hold. */
  private static String error(JsonFields fields) {
    String error = fields.text("error").orElse("the consumer gave no reason");
    return Bytes.utf8(error.substring(0, Math.min(error.length(), KEPT_ERROR_CHARACTERS))).text();
  }
}
