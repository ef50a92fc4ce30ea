package dev.cellar.consumer;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.cluster.control.OperatorCommands;
import dev.cellar.feed.ChangeIds;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.node.Insides;
import dev.cellar.queue.QueueRoutes;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class QueueTest extends FeedCluster {
  @BeforeAll
  static void startCluster() {
    start(null);
  }

  @Test
  void deliversInOrderOfSendingAndCountsItsDepth() {
    Poller queue = Poller.queue(http, name, "{}");
    numbered("m%d", 20).forEach(text -> send("", text));
    assertThat(queue.describe().get("depth").asInt()).isEqualTo(20);
    Poller.Leased first = queue.next(",\"max\":5");
    assertThat(queue.poll("{}").changes()).as("one key has one batch out").isEmpty();
    queue.settle("release", first, "").ok();
    assertThat(queue.drain()).isEqualTo(numbered("m%d", 20));
    assertThat(queue.describe().get("depth").asInt()).isZero();
    assertThat(http.list("/v1/queues", "queues"))
        .anyMatch(it -> it.get("name").asText().equals(name));
    assertThat(http.get("/v1/datastores").ok().text()).doesNotContain(name);

    http.put(queue.path(), "{}").expect(200);
    http.put(queue.path(), "{\"maxAttempts\":2}").problem(409, "queue-exists");
    http.delete(queue.path()).expect(204);
    http.post(queue.path() + "/messages", "1").problem(404, "queue-not-found");
  }

  @Test
  void aDeduplicationIdOutlivesItsReclaimedMessage() {
    Poller queue = Poller.queue(http, name, "{}");
    JsonNode first = send("", "first", "Idempotency-Key", "order-1");
    assertThat(send("", "second", "Idempotency-Key", "order-1").get("id"))
        .isEqualTo(first.get("id"));
    Poller.Leased batch = queue.next();
    assertThat(batch.bodies()).containsExactly("first");
    assertThat(batch.id(0)).isEqualTo(first.get("id").asText());
    queue.ack(batch).ok();
    eventually().until(() -> stored().isEmpty());
    assertThat(send("", "third", "Idempotency-Key", "order-1").get("repeated").asBoolean())
        .isTrue();
    assertThat(queue.drain()).isEmpty();
  }

  @Test
  void aDeadLetterHoldsBackOnlyItsKeyAndIsNotReclaimed() {
    Poller queue = Poller.queue(http, name, "{\"maxAttempts\":1,\"partitions\":1}");
    send("", "poison");
    send("?key=a", "a1");
    send("?key=a", "a2");
    send("?key=b", "b1");
    send("", "plain");
    queue.fail(queue.next(), 0);
    queue.fail(queue.next(), 0);
    assertThat(queue.drain()).containsExactly("b1", "plain");
    assertThat(queue.dead()).extracting(it -> it.get("key").textValue()).containsExactly(null, "a");
    eventually().until(() -> stored().equals(List.of("\"poison\"", "\"a1\"", "\"a2\"")));

    http.delete(queue.path() + "/dead/" + queue.dead().getFirst().get("id").asText()).ok();
    http.post(queue.path() + "/dead/replay", "").ok();
    assertThat(queue.drain()).containsExactly("a1", "a2");
    eventually().until(() -> stored().isEmpty());
  }

  @Test
  void aPartitionWithTooManyDeadLettersStallsVisibly() {
    Poller queue = Poller.queue(http, name, "{\"maxAttempts\":1,\"partitions\":1}");
    send("?key=old", "dead");
    queue.fail(queue.next(), 0);
    copyDeadLetter(GroupProgress.MAX_BLOCKED_ROWS - 2);
    send("?key=a", "parked");
    send("?key=b", "stalls");
    queue.fail(queue.next(), 0);
    queue.settle("nack", queue.next(), ",\"delay\":\"1h\"").ok();
    assertThat(queue.describe().toString()).contains("\"dead\":1000", "\"stalledPartitions\":1");
    eventually()
        .until(() -> cluster.status().get("warnings").toString().contains("queue '" + name));

    http.delete(queue.path() + "/dead").ok();
    assertThat(queue.next().bodies()).containsExactly("stalls");
    assertThat(queue.describe().get("stalledPartitions").asInt()).isZero();
  }

  @Test
  void aRestingMessageHoldsBackOnlyItsKeyAndKeepsNoOtherOnDisk() {
    Poller queue = Poller.queue(http, name, "{\"partitions\":1}");
    send("?key=a", "a1");
    send("", "plain1");
    send("?key=b", "b1");
    sendMany("\"key\":\"a\"", 300);
    send("", "plain2");
    send("?key=b", "b2");
    queue.rest(queue.next(), 0);
    Poller.Leased plain = queue.next(",\"max\":1");
    assertThat(queue.drain()).containsExactly("b1", "b2");
    queue.ack(plain).ok();
    assertThat(queue.drain()).containsExactly("plain2");
    assertThat(queue.describe().toString()).contains("\"depth\":301,", "\"resting\":1,");
    eventually().until(() -> stored().size() == 301);
  }

  @Test
  void aDelayedMessageJoinsItsKeyWhenDueUnderTheIdThatItsSenderGot() {
    Poller queue = Poller.queue(http, name, "{\"partitions\":1,\"maxAttempts\":1}");
    JsonNode later = send("?key=a&delay=30d", "later", "Idempotency-Key", "x");
    assertThat(send("?key=a", "again", "Idempotency-Key", "x").get("id"))
        .isEqualTo(later.get("id"));
    sendMany("\"delay\":\"1h\"", 300);
    send("?key=a", "now");
    assertThat(queue.describe().toString()).contains("\"depth\":1,", "\"delayed\":301");
    String id = send("?key=a&delay=500ms", "soon").get("id").asText();
    Poller.Leased now = queue.next(",\"max\":1");
    assertThat(now.bodies()).containsExactly("now");
    queue.ack(now).ok();
    Poller.Leased soon = queue.next();
    assertThat(soon.bodies()).containsExactly("soon");
    assertThat(soon.id(0)).isEqualTo(id);
    assertThat(soon.changes().getFirst().get("position").asLong())
        .isGreaterThanOrEqualTo(ChangeIds.position(id) + 500_000);
    queue.fail(soon, 0);
    assertThat(queue.dead()).extracting(it -> it.get("id").asText()).containsExactly(id);
    http.post(queue.path() + "/dead/" + id + "/replay", "").ok();
    assertThat(queue.drain()).containsExactly("soon");
    eventually().until(() -> stored().size() == 301);
    assertThat(queue.describe().toString()).contains("\"depth\":0,", "\"delayed\":301");

    for (String bad : List.of("31d", "soon", "-1s")) {
      assertThat(
              http.post(queue.path() + "/messages?delay=" + bad, "1").problem(400, "bad-request"))
          .contains("delay");
    }
  }

  @Test
  void delayedMessagesComeDueOnceThroughASplitAndAMove() {
    Poller queue = Poller.queue(http, name, "{\"partitions\":1}");
    sendMany("\"key\":\"k0\",\"delay\":\"1h\"", 300);
    List<String> ids = new ArrayList<>();
    for (int i = 0; i < 40; i++) {
      ids.add(send("?key=k%d&delay=%dms".formatted(i % 4, 50 + 50 * i), "m").get("id").asText());
    }
    DatastoreDescriptor stored = datastore(DatastoreNames.queue(name));
    Bytes token = stored.settings().token(Bytes.utf8("k0"));
    String target = stored.partitionOf(token).shard().equals("s1") ? "s2" : "s1";
    Insides.directory(cluster.node(http.address()))
        .callLeader(
            Catalog.GROUP,
            new OperatorCommands.Pin(stored.id(), token, target),
            Deadline.inMillis(60_000));
    eventually().until(() -> datastore(stored.name()).partitionOf(token).shard().equals(target));

    List<String> delivered = new ArrayList<>();
    while (delivered.size() < ids.size()) {
      Poller.Leased batch = queue.next();
      batch.changes().forEach(it -> delivered.add(it.get("id").asText()));
      queue.ack(batch).ok();
    }
    assertThat(delivered).containsExactlyInAnyOrderElementsOf(ids);
    assertThat(queue.describe().toString()).contains("\"depth\":0,", "\"delayed\":300");
  }

  @Test
  void noIdMakesAMessagePassForADelayedOne() {
    Poller.queue(http, name, "{}");
    GroupTarget queue = GroupTarget.allOf(datastore(DatastoreNames.queue(name))).getFirst();
    assertThatThrownBy(() -> QueueRoutes.messageRow(queue, Bytes.utf8("a"), "\0x"))
        .hasMessageContaining("U+0000");
  }

  @Test
  void anUnorderedQueueServesManyConsumersAndItsDeadLettersHoldNothing() {
    String settings = "{\"partitions\":1,\"maxAttempts\":1,\"ordered\":";
    Poller queue = Poller.queue(http, name, settings + "false}");
    assertThat(http.put(queue.path(), settings + "true}").problem(409, "queue-exists"))
        .contains("ordered");
    List.of("?key=a", "?key=a", "", "").forEach(query -> send(query, "m"));
    List<Poller.Leased> four = Stream.generate(() -> queue.next(",\"max\":1")).limit(4).toList();
    assertThat(four)
        .extracting(it -> it.changes().getFirst().get("key").textValue())
        .containsExactly("a", "a", null, null);
    four.forEach(it -> queue.fail(it, 0));
    send("?key=a", "next");
    assertThat(queue.drain()).containsExactly("next");
    assertThat(queue.describe().toString())
        .contains("\"ordered\":false", "\"dead\":4,", "\"held\":0,");
    http.delete(queue.path() + "/dead/" + four.getFirst().id(0)).ok();
    http.post(queue.path() + "/dead/replay", "").ok();
    assertThat(queue.drain()).hasSize(3);
    eventually().until(() -> stored().isEmpty());
  }

  @Test
  void erasingAKeyTakesItsMessagesInEveryStateAndFreesIt() {
    Poller queue = Poller.queue(http, name, "{\"partitions\":1,\"maxAttempts\":2}");
    List<String> keys = List.of("dead", "resting", "leased", "waiting");
    for (String key : keys) {
      List.of("", "", "&delay=1h").forEach(more -> send("?key=" + key + more, "secret"));
    }
    send("?key=other", "kept");
    queue.fail(queue.next(",\"max\":1"), 0);
    queue.fail(queue.next(",\"max\":1"), 0);
    queue.rest(queue.next(",\"max\":1"), 0);
    Poller.Leased leased = queue.next(",\"max\":1");
    for (String key : keys) {
      assertThat(http.post(queue.path() + "/keys/" + key + "/erase", "").ok().text())
          .isEqualTo("{\"versions\":6}");
    }
    assertThat(stored()).containsExactly("\"kept\"");
    assertThat(queue.describe().toString())
        .contains("\"depth\":1,", "\"resting\":0,", "\"dead\":0,", "\"held\":0,", "\"delayed\":0");
    queue.fail(leased, 0);
    keys.forEach(key -> send("?key=" + key, key));
    assertThat(queue.drain())
        .containsExactlyInAnyOrder("kept", "dead", "resting", "leased", "waiting");
    http.post(queue.path() + "/keys/a%00b/erase", "").problem(400, "bad-request");
  }

  /** Sends a multiple of a hundred messages, in transactions. */
  private void sendMany(String members, int count) {
    String one = "{\"op\":\"send\",\"queue\":\"%s\",%s,\"body\":0}".formatted(name, members);
    String hundred = "{\"operations\":[" + String.join(",", Collections.nCopies(100, one)) + "]}";
    for (int sent = 0; sent < count; sent += 100) {
      http.post("/v1/transactions", hundred).ok();
    }
  }

  /** Parking that many would take long, and one that is not stored would count as erased. */
  private void copyDeadLetter(int count) {
    DatastoreDescriptor queue = datastore(DatastoreNames.queue(name));
    GroupDescriptor group = GroupDescriptor.allOf(queue).getFirst();
    replicaOf(queue.partitions().getFirst().shard())
        .submit(draft -> {
          PartitionState part = draft.owner(queue.id(), Bytes.EMPTY);
          GroupProgress was = GroupNotes.progress(part, group).orElseThrow();
          BlockedRow real = was.blocked().getFirst();
          long position = real.lane().after() + 1;
          Stream<BlockedRow> copies =
              numbered("old%d", count).stream()
                  .map(Bytes::utf8)
                  .map(row ->
                      new CellVersion(new CellKey(row, row, row), 1, 0, position, 0, 0, null))
                  .map(cell -> BlockedRow.parking(cell, 0, 1, "boom", 1));
          GroupProgress full = was.withBlocked(Stream.concat(Stream.of(real), copies).toList());
          GroupNotes.save(draft, queue.id(), part, group.name(), full);
          return true;
        });
  }

  private JsonNode send(String query, String text, String... headers) {
    return http.post("/v1/queues/" + name + "/messages" + query, '"' + text + '"', headers)
        .ok()
        .json();
  }

  /** The bodies that are in the queue's tables. */
  private List<String> stored() {
    long id = datastore(DatastoreNames.queue(name)).id();
    return replicas().stream()
        .filter(replica -> replica.state().datastores().containsKey(id))
        .flatMap(replica ->
            replica
                .read(ReadConsistency.STRONG, view -> view.query(id, it -> it.stored(0, 0, 1000)))
                .stream())
        .filter(CellVersion::isVersion)
        .map(cell -> cell.body().text())
        .toList();
  }
}
