package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.api.Units;
import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.internal.ReplyReaders;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What consumer groups and queues have in common. Calls that take a {@link Delivery} throw a {@link
 * ConflictException} with the code {@code lease-lost} once its lease has ended.
 */
public abstract sealed class Subscription permits ConsumerGroup, MessageQueue {
  private static final int MAX_ERROR_CHARACTERS = 500;

  final CellarClient client;
  private final List<String> path;

  Subscription(CellarClient client, List<String> path) {
    this.client = client;
    this.path = path;
  }

  public String name() {
    return path.get(path.size() - 1);
  }

  public GroupInfo describe() {
    return client.call(request("GET"), GroupInfo.class);
  }

  /** Changes the visibility, the number of attempts or the pause. */
  public GroupInfo update(GroupOptions options) {
    return client.call(repeatable("PATCH", options.settings()), GroupInfo.class);
  }

  /** Deletes it with its dead letters and, if it is a queue, its messages. */
  public void delete() {
    client.call(request("DELETE"));
  }

  /** Leases up to {@code max} changes, 1,000 at most, waiting up to 60 seconds for the first. */
  public Optional<Delivery> poll(int max, Duration wait) {
    Json body = Json.from(Map.of("max", max, "wait", Units.millis(wait)));
    return client.read(request("POST", "poll").body(body).holdTime(wait), ReplyReaders::delivery);
  }

  /** Says that the whole batch is done. */
  public void ack(Delivery delivery) {
    settle("ack", delivery, Map.of());
  }

  /**
   * Says that one change failed, and that those before it are done. It comes back after a pause.
   */
  public void nack(Delivery delivery, Change failed, String error) {
    settle("nack", delivery, Map.of("failed", failed.id(), "error", shortened(error)));
  }

  /** The same, with a delay in the place of the back-off. */
  public void nack(Delivery delivery, Change failed, String error, Duration delay) {
    settle(
        "nack",
        delivery,
        Map.of("failed", failed.id(), "error", shortened(error), "delay", Units.millis(delay)));
  }

  /** Keeps the lease for this long from now. */
  public void extend(Delivery delivery, Duration visibility) {
    settle("extend", delivery, Map.of("visibility", Units.millis(visibility)));
  }

  /** Gives back a change and those after it, with no attempt counted. Those before it are done. */
  public void release(Delivery delivery, Change first) {
    settle("release", delivery, Map.of("from", first.id()));
  }

  /** The parked changes, oldest first. */
  public Pages<Change> deadLetters() {
    return new Pages<>(after ->
        client.read(
            request("GET", "dead").query("after", after),
            parser -> ReplyReaders.page(parser, "changes", ReplyReaders::change)));
  }

  /** Delivers a dead letter again, and after it the changes that waited behind it. */
  public void replay(String id) {
    client.call(request("POST", "dead", id, "replay"));
  }

  /** Replays every dead letter, and says how many there were. */
  public long replayAll() {
    return client.call(request("POST", "dead", "replay")).tree().path("replayed").asLong();
  }

  /** Gives up on a dead letter, and lets the changes behind it go on. */
  public void discard(String id) {
    client.call(request("DELETE", "dead", id).effect(Effect.EACH_TIME));
  }

  /** Discards every dead letter, and says how many there were. */
  public long discardAll() {
    ApiRequest request = request("DELETE", "dead").effect(Effect.EACH_TIME);
    return client.call(request).tree().path("discarded").asLong();
  }

  /** Runs a handler on every change until the trigger is closed. The group or queue must exist. */
  public Trigger consume(TriggerOptions options, Handler handler) {
    describe();
    return Trigger.start(this, options, handler);
  }

  /** The datastore of a group, or null for a queue. */
  @Nullable String datastoreName() {
    return this instanceof ConsumerGroup ? path.get(1) : null;
  }

  ApiRequest request(String method, String... more) {
    return ApiRequest.of(
        method, Stream.concat(path.stream(), Stream.of(more)).toArray(String[]::new));
  }

  ApiRequest repeatable(String method, Map<String, Object> body, String... more) {
    return request(method, more).effect(Effect.IDEMPOTENT).body(Json.from(body));
  }

  private void settle(String verb, Delivery delivery, Map<String, Object> more) {
    Map<String, Object> body = new HashMap<>(more);
    body.put("receipt", delivery.receipt());
    client.call(repeatable("POST", body, verb));
  }

  /** Going through UTF-8 replaces half a surrogate pair. */
  private static String shortened(String error) {
    String start = error.substring(0, Math.min(error.length(), MAX_ERROR_CHARACTERS));
    return new String(start.getBytes(UTF_8), UTF_8);
  }
}
