package dev.cellar.consumer;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.util.List;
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
    fillWithDeadLetters(GroupProgress.MAX_BLOCKED_ROWS - 1);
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

  /** Parking that many one by one would take long. */
  private void fillWithDeadLetters(int count) {
    DatastoreDescriptor queue = datastore(DatastoreNames.queue(name));
    GroupDescriptor group = GroupDescriptor.allOf(queue).getFirst();
    List<BlockedRow> blocked =
        numbered("old%d", count).stream()
            .map(Bytes::utf8)
            .map(row -> new CellVersion(new CellKey(row, row, row), 1, 0, 1, 0, 0, null))
            .map(cell -> BlockedRow.parking(cell, 1, "boom", 1))
            .toList();
    replicaOf(queue.partitions().getFirst().shard())
        .submit(draft -> {
          PartitionState part = draft.owner(queue.id(), Bytes.EMPTY);
          GroupProgress was = GroupNotes.progress(part, group).orElseThrow();
          GroupProgress full = new GroupProgress(was.terms(), was.main(), was.next(), blocked);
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
                .read(ReadConsistency.STRONG, view -> view.query(id, it -> it.stored(0, 0, 100)))
                .stream())
        .map(cell -> cell.body().text())
        .toList();
  }
}
