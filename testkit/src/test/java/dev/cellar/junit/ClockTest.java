package dev.cellar.junit;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.client.CellarClient;
import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Delivery;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Json;
import dev.cellar.client.MessageQueue;
import dev.cellar.client.Where;
import dev.cellar.client.WriteOptions;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Nothing here waits or tries again: each effect must be there when {@code advance} returns. */
class ClockTest {
  @RegisterExtension static final CellarExtension CELLAR = CellarExtension.perClass();
  private static final Json BODY = Json.parse("{\"n\":1}");

  @Test
  void cellsExpireWhenTheirTimeIsUp() {
    Datastore sessions = create("sessions", DatastoreOptions.NONE);
    sessions.put("short", "BASE", BODY, WriteOptions.NONE.ttl(ofHours(2)));
    sessions.put("long", "BASE", BODY, WriteOptions.NONE.ttl(ofDays(30)));
    CELLAR.advance(ofMinutes(110));
    assertThat(sessions.get("short", "BASE")).isPresent();
    CELLAR.advance(ofMinutes(10));
    assertThat(sessions.get("short", "BASE")).isEmpty();
    assertThat(sessions.count(Where.eq("n", 1))).isEqualTo(1);
    CELLAR.advance(ofDays(30));
    assertThat(sessions.scan()).isEmpty();
  }

  @Test
  void leaderlessCellsExpireToo() {
    Datastore carts = create("carts", DatastoreOptions.NONE.leaderless(1, 1, 1));
    carts.put("kept", "BASE", BODY);
    carts.put("brief", "BASE", BODY, WriteOptions.NONE.ttl(ofHours(1)));
    CELLAR.advance(ofDays(400));
    assertThat(carts.get("brief", "BASE")).isEmpty();
    assertThat(carts.get("kept", "BASE")).isPresent();
    carts.put("later", "BASE", BODY, WriteOptions.NONE.ttl(ofHours(1)));
    assertThat(carts.get("later", "BASE")).isPresent();
  }

  @Test
  void writesShowTheNewTimeAndTheNodeStaysHealthy(CellarClient client) {
    Datastore trips = create("trips", DatastoreOptions.NONE);
    Instant before = CELLAR.clock().instant();
    CELLAR.advance(ofDays(3650));
    client.transact(tx -> {
      tx.put("trips", "a", "BASE", BODY).put("trips", "b", "BASE", BODY);
    });
    assertThat(trips.get("a", "BASE").orElseThrow().time())
        .isBetween(before.plus(ofDays(3650)), CELLAR.clock().instant().plusSeconds(1));
    Json status = client.call("GET", "/v1/cluster", null);
    assertThat(status.tree().path("healthy").asBoolean()).as("%s", status).isTrue();
    assertThat(status.tree().path("warnings").findValuesAsText("code"))
        .doesNotContain("clock-skew");
  }

  @Test
  void aGroupsLeaseLapses() {
    Datastore orders = create("orders", DatastoreOptions.NONE);
    ConsumerGroup group = orders.group("packing");
    group.create(From.START, GroupOptions.NONE.visibility(ofMinutes(10)));
    orders.put("o1", "BASE", BODY);
    assertThat(group.poll(1, ZERO)).isPresent();
    assertThat(group.poll(1, ZERO)).isEmpty();
    CELLAR.advance(ofMinutes(10));
    assertThat(group.poll(1, ZERO)).isPresent();
  }

  @Test
  void aRestingMessageComesAgain() {
    MessageQueue queue = queue("resting");
    queue.send(BODY);
    Delivery first = queue.poll(1, ZERO).orElseThrow();
    queue.nack(first, first.changes().get(0), "try later", ofHours(1));
    assertThat(queue.poll(1, ZERO)).isEmpty();
    CELLAR.advance(ofHours(1));
    assertThat(queue.poll(1, ZERO)).isPresent();
  }

  @Test
  void delayedMessagesComeDueInTheirOrder() {
    MessageQueue queue = queue("reminders");
    queue.send("k", Json.parse("30"), null, ofDays(30));
    queue.send("k", Json.parse("2"), null, ofDays(2));
    queue.send("k", Json.parse("1"), null, ofDays(1));
    assertThat(queue.poll(10, ZERO)).isEmpty();
    CELLAR.advance(ofDays(2));
    Delivery due = queue.poll(10, ZERO).orElseThrow();
    assertThat(due.changes()).map(it -> it.body().tree().asInt()).containsExactly(1, 2);
    queue.ack(due);
    CELLAR.advance(ofDays(28));
    assertThat(queue.poll(10, ZERO).orElseThrow().changes()).hasSize(1);
  }

  /** The first long poll leaves a call waiting on the shard, which later ones share. */
  @Test
  void aLongPollSeesALapsedLease() {
    MessageQueue queue = queue("polled");
    queue.send(BODY);
    queue.extend(queue.poll(1, ZERO).orElseThrow(), ofMinutes(10));
    assertThat(queue.poll(1, Duration.ofMillis(50))).isEmpty();
    CELLAR.advance(ofMinutes(10));
    assertThat(queue.poll(1, Duration.ofSeconds(2))).isPresent();
  }

  @Test
  void eachCellarHasItsOwnClockAndData() {
    create("mine", DatastoreOptions.NONE);
    Instant before = CELLAR.clock().instant();
    try (TemporaryCellar other = TemporaryCellar.start()) {
      assertThat(other.client().listDatastores()).isEmpty();
      assertThat(other.clock().instant()).isBefore(Instant.now().plus(ofHours(1)));
      other.advance(ofDays(36_500));
      assertThat(CELLAR.clock().instant()).isBefore(before.plus(ofHours(1)));

      other.client().createDatastore("late");
      Datastore late = other.client().datastore("late");
      late.put("r", "BASE", BODY, WriteOptions.NONE.ttl(ofDays(1)));
      assertThat(late.get("r", "BASE").orElseThrow().time())
          .isAfter(Instant.now().plus(ofDays(36_499)));
      assertThatThrownBy(() -> other.advance(Duration.ofNanos(1)))
          .hasMessageContaining("at most 36500d");
    }
  }

  @Test
  void theClockDoesNotGoBack() {
    assertThatThrownBy(() -> CELLAR.advance(ofHours(-1)))
        .isInstanceOf(IllegalArgumentException.class);
  }

  private static Datastore create(String name, DatastoreOptions options) {
    CELLAR.client().createDatastore(name, options);
    return CELLAR.client().datastore(name);
  }

  private static MessageQueue queue(String name) {
    MessageQueue queue = CELLAR.client().queue(name);
    queue.create(GroupOptions.NONE);
    return queue;
  }
}
