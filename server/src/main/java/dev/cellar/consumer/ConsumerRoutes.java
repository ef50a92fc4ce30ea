package dev.cellar.consumer;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.cellar.api.Limits;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.ChangeIds;
import dev.cellar.feed.ChangeJson;
import dev.cellar.http.JsonFields;
import dev.cellar.http.PageCursors;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The verbs that groups and queues share: polls, leases and dead letters. */
record ConsumerRoutes(SubscriptionRoutes kind, ConsumerService consumers, DeadLetters dead) {
  private static final int DEFAULT_BATCH = 100;
  private static final int MAX_BATCH = Limits.MAX_PAGE_SIZE;
  private static final int KEPT_ERROR_CHARACTERS = 500;
  private static final long MAX_DELAY_MICROS = 12 * 3_600_000_000L;

  List<Route> routes(String path) {
    Route.Access write = Route.Access.WRITE;
    String post = "POST " + path;
    return List.of(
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
  }

  private Response poll(Request request) {
    SubscriptionName name = kind.name(request);
    JsonFields fields = request.fields("max", "wait", "visibility");
    ConsumerService.Poll poll =
        new ConsumerService.Poll(
            fields.number("max", 1, MAX_BATCH).map(Long::intValue).orElse(DEFAULT_BATCH),
            ChangeJson.waitMillis(fields.duration("wait")),
            GroupJson.visibility(fields).orElse(null),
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
      List<CellVersion> changes = delivery.map(LeasedBatch::changes).orElse(List.of());
      for (int i = 0; i < changes.size(); i++) {
        kind.beginChange(out, name.datastore(), changes.get(i));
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
    Long length = GroupJson.visibility(fields).orElse(null);
    return settle(request, fields, new Settlement(Settlement.Verb.EXTEND, null, "", length));
  }

  private Response release(Request request) {
    JsonFields fields = request.fields("receipt", "from");
    return settle(
        request, fields, new Settlement(Settlement.Verb.RELEASE, id(fields, "from"), "", null));
  }

  private Response settle(Request request, JsonFields fields, Settlement settlement) {
    SubscriptionName name = kind.name(request);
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
    SubscriptionName name = kind.name(request);
    String bodies = request.query("bodies").orElse("true");
    if (!bodies.equals("true") && !bodies.equals("false")) {
      throw ProblemException.badRequest("bodies must be true or false");
    }
    String after = request.query("after").map(id -> ChangeIds.checked("after", id)).orElse("");
    DeadLetters.Page page =
        dead.list(kind.groups.find(name), after, request.limit(), bodies.equals("true"));
    return Response.json(out -> {
      JsonGenerator json = out.json();
      json.writeStartObject();
      json.writeArrayFieldStart("changes");
      for (DeadLetters.Letter letter : page.letters()) {
        kind.beginChange(out, name.datastore(), letter.cell());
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
    SubscriptionName name = kind.name(request);
    request.fields(); // A body that names some letters must not be taken to mean all.
    long count = dead.free(kind.groups.find(name), id, replay);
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
