package dev.cellar.consumer;

import static dev.cellar.testkit.Cluster.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.feed.FeedStart;
import dev.cellar.json.JsonText;
import dev.cellar.node.Insides;
import dev.cellar.rpc.Peer;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GroupTest extends FeedCluster {
  private static final String FROM_START = "{\"from\":\"start\"}";
  private static final String ONE_ATTEMPT = "{\"from\":\"start\",\"maxAttempts\":1}";
  private static final String BRIEFLY = ",\"visibility\":\"100ms\"";

  @BeforeAll
  static void startCluster() {
    start(DatabaseServer.preferredEngine());
  }

  @Test
  void aGroupStartedAtNowGetsAWriteMadeJustAfterASplit() {
    create(1);
    put("a:old", "z:old");
    Poller group = Poller.group(http, name, "{\"from\":\"now\"}");
    splitAt("a");
    put("a:new", "z:new");
    assertThat(group.drain()).containsExactlyInAnyOrder("a:new", "z:new");
  }

  @ParameterizedTest(name = "by dying: {0}")
  @ValueSource(booleans = {false, true})
  void theThirdOfTenAloneIsParked(boolean dies) {
    create(1);
    List<String> ten = numbered("r%d", 10);
    putAll("BASE", ten);
    Poller group = Poller.group(http, name, "{\"from\":\"start\",\"maxAttempts\":3}");
    List<String> done = new ArrayList<>();
    List<Integer> attempts = new ArrayList<>();
    while (done.size() < 9 || group.dead().isEmpty()) {
      Poller.Leased batch = group.poll("{\"wait\":\"200ms\"" + (dies ? BRIEFLY : "") + "}");
      if (batch.changes().isEmpty()) {
        continue;
      }
      int poison = batch.bodies().indexOf("r2");
      if (poison < 0) {
        group.ack(batch).ok();
        done.addAll(batch.bodies());
        continue;
      }
      attempts.add(batch.attempts().get(poison));
      if (!dies) {
        group.fail(batch, poison);
        done.addAll(batch.bodies().subList(0, poison));
      }
    }
    assertThat(done).isEqualTo(ten.stream().filter(it -> !it.equals("r2")).toList());
    assertThat(attempts).containsExactly(1, 2, 3);
    assertThat(group.dead())
        .singleElement()
        .satisfies(dead -> {
          assertThat(dead.get("body").asText()).isEqualTo("r2");
          assertThat(dead.get("error").asText()).contains(dies ? "lapsed" : "boom");
        });
  }

  @Test
  void aShardKeyWaitsOnlyForItselfThroughASplitAndAMove() {
    cluster.create(name, "{\"partitions\":1,\"shardKeyDelimiter\":\"/\"}");
    put("a/1", "b/1", "a/2", "b/2", "c/1", "d/1");
    Poller group = Poller.group(http, name, FROM_START);
    Poller.Leased slow = group.next(",\"max\":1");
    Poller.Leased others = group.next();
    assertThat(others.bodies()).containsExactly("b/1", "b/2", "c/1", "d/1");
    group.rest(others, 0);
    assertThat(group.drain()).containsExactly("c/1", "d/1");
    assertThat(group.describe().toString())
        .contains("\"lag\":4,", "\"leased\":1,", "\"resting\":1,");

    group.settle("nack", slow, ",\"delay\":\"1s\"").ok();
    move("a");
    put("a/3", "b/3", "c/2");
    List<String> done = new ArrayList<>();
    eventually().until(() -> done.addAll(group.drain()) && done.size() == 4);
    assertThat(done).containsSubsequence("a/1", "a/2", "a/3").contains("c/2");
    assertThat(group.describe().toString()).contains("\"lag\":3,", "\"resting\":1,");
  }

  @Test
  void aReplayEndsThoughItsGroupIsRewoundIntoTheFuture() {
    create(1);
    put("a:1", "a:2");
    Poller group = Poller.group(http, name, ONE_ATTEMPT);
    group.fail(group.next(), 0);
    http.post(group.path() + "/rewind", "{\"from\":\"2100-01-01T00:00:00Z\"}").ok();
    http.post(group.path() + "/dead/replay", "").ok();
    Poller.Leased replayed = group.next();
    assertThat(replayed.bodies()).containsExactly("a:1", "a:2");
    assertThat(group.describe().get("lag").asInt()).isEqualTo(2);
    group.ack(replayed).ok();
    assertThat(parts(name).getFirst().notes()).containsOnlyKeys("group/g");
  }

  @Test
  void parksAndReplaysACellOfSixteenMebibytes() {
    create(1);
    String text = "x".repeat(JsonText.MAX_BODY_BYTES - 2);
    http.put(Http.cell(name, "big", "BASE"), '"' + text + '"').ok();
    put("small");
    Poller group = Poller.group(http, name, ONE_ATTEMPT);
    group.fail(group.next(), 0);
    assertThat(group.drain()).containsExactly("small");
    assertThat(group.dead().getFirst().get("body").asText().equals(text)).isTrue();
    assertThat(http.get(group.path() + "/dead?bodies=false").ok().text()).hasSizeLessThan(500);
    http.post(group.path() + "/dead/replay", "").ok();
    assertThat(group.drain().equals(List.of(text))).isTrue();
  }

  @Test
  void aRowWaitsBehindItsDeadLetterThroughASplitAndAMove() {
    create(1);
    put("a:create", "b:create", "a:cancel", "b:cancel", "c:create");
    Poller group = Poller.group(http, name, ONE_ATTEMPT);
    group.fail(group.next(), 0);
    group.fail(group.next(), 0);
    assertThat(group.drain()).containsExactly("c:create");
    move("a");
    put("a:refund");
    assertThat(group.drain()).isEmpty();
    assertThat(group.describe().toString()).contains("\"lag\":0", "\"dead\":2", "\"held\":3");

    List<JsonNode> dead = http.list(group.path() + "/dead?limit=1", "changes");
    assertThat(dead).extracting(it -> it.get("row").asText()).containsExactly("a", "b");
    http.post(group.path() + "/dead/" + dead.get(0).get("id").asText() + "/replay", "").ok();
    assertThat(group.drain()).containsExactly("a:create", "a:cancel", "a:refund");
    http.delete(group.path() + "/dead/" + dead.get(1).get("id").asText()).ok();
    http.delete(group.path() + "/dead/" + dead.get(1).get("id").asText()).problem(404, "not-found");
    put("b:refund");
    assertThat(group.drain()).containsExactly("b:cancel", "b:refund");
    assertThat(parts(name)).allMatch(part -> !part.notes().containsKey("parked/g"));
  }

  @Test
  void aRowWithALongHistoryCatchesUpInOrder() {
    create(1);
    List<String> versions = numbered("a:%d", 2500);
    putAll("BASE", versions);
    Poller group = Poller.group(http, name, ONE_ATTEMPT);
    group.fail(group.next(), 0);
    put("b");
    assertThat(group.drain()).containsExactly("b");
    http.post(group.path() + "/dead/replay", "").ok();
    assertThat(group.drain()).isEqualTo(versions);
  }

  @Test
  void aReceiptIsRefusedOnceItsLeaseIsHandedOn() {
    create(1);
    put("a");
    Poller group = Poller.group(http, name, FROM_START);
    Poller.Leased first = group.next(BRIEFLY);
    Poller.Leased second = group.next();
    assertThat(second.id(0)).isEqualTo(first.id(0));
    assertThat(second.attempts()).containsExactly(2);
    for (String verb : List.of("ack", "nack", "extend", "release")) {
      group.settle(verb, first, "").problem(409, "lease-lost");
    }
    group.ack(second).ok();
    group.ack(second).ok();
    group.settle("nack", second, "").problem(409, "lease-lost");
  }

  @Test
  void anExtendedLeaseOutlastsItsVisibilityAndAReleaseCountsNoAttempt() {
    create(1);
    put("a", "b");
    Poller group = Poller.group(http, name, FROM_START);
    Poller.Leased batch = group.next(BRIEFLY);
    group.settle("extend", batch, "").ok();
    assertThat(group.poll("{\"wait\":\"300ms\"}").changes()).isEmpty();
    group.settle("release", batch, ",\"from\":\"" + batch.id(1) + "\"").ok();
    Poller.Leased rest = group.next();
    assertThat(rest.bodies()).containsExactly("b");
    assertThat(rest.attempts()).containsExactly(1);
    group.settle("nack", rest, ",\"failed\":\"" + batch.id(0) + "\"").problem(400, "bad-request");

    long start = System.nanoTime();
    group.settle("nack", rest, "").ok();
    assertThat(group.next().attempts()).containsExactly(2);
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(990));
  }

  @Test
  void aSplitVoidsReceiptsKeepsDeadlinesAndCountsNoAttempt() {
    create(1);
    putAll("BASE", numbered("r%d", 10));
    Poller group = Poller.group(http, name, ONE_ATTEMPT);
    Poller.Leased before = group.next();
    splitAt("r5");
    assertThat(group.poll("{}").changes()).isEmpty();
    assertThat(group.ack(before).problem(409, "lease-lost")).contains("split");
    Poller.Leased after = group.next();
    assertThat(after.attempts()).containsOnly(1);
    group.ack(after).ok();
    assertThat(after.changes().size() + group.drain().size()).isEqualTo(10);
  }

  @Test
  void aBacklogInOnePartitionStarvesNoOther() {
    create(8);
    putAll("BASE", numbered("hot:%d", 500));
    putAll("BASE", numbered("r%d", 40));
    Poller group = Poller.group(http, name, FROM_START);
    Set<String> rows = new HashSet<>();
    for (int polls = 0; polls < 40; polls++) {
      Poller.Leased batch = group.next(",\"max\":10");
      batch.changes().forEach(change -> rows.add(change.get("row").asText()));
      group.ack(batch).ok();
    }
    String hot = shardOf("hot");
    DatastoreDescriptor map = datastore(name);
    assertThat(rows)
        .as("rows outside the hot partition, which is on %s", hot)
        .containsAll(
            numbered("r%d", 40).stream()
                .filter(row -> !partitionOf(map, row).equals(partitionOf(map, "hot")))
                .toList());
  }

  @Test
  void filtersColumnsPausesRewindsAndDeletes() {
    create(4);
    put("a:1");
    putAll("OTHER", List.of("a:other"));
    String settings = "{\"from\":\"start\",\"columns\":[\"BASE\"]}";
    Poller group = Poller.group(http, name, settings);
    Poller elsewhere = new Poller(cluster.http(cluster.addresses().getLast()), group.path());
    http.put(group.path(), settings).expect(200);
    assertThat(http.put(group.path(), FROM_START).problem(409, "group-exists")).contains("columns");
    http.put(group.path(), "{}").problem(400, "bad-request");
    assertThat(group.describe().get("lag").asInt()).isEqualTo(1);

    http.patch(group.path(), "{\"paused\":true}").ok();
    assertThat(elsewhere.drain()).isEmpty();
    http.patch(group.path(), "{\"paused\":false}").ok();
    assertThat(elsewhere.drain()).containsExactly("a:1");
    assertThat(parts(name)).allMatch(part -> part.lowestHold() >= part.extent().lastPosition());

    http.post(group.path() + "/rewind", FROM_START).ok();
    assertThat(parts(name)).allMatch(part -> part.lowestHold() == 0);
    assertThat(elsewhere.drain()).containsExactly("a:1");

    http.delete(group.path()).expect(204);
    elsewhere.http().post(group.path() + "/poll", "{}").problem(404, "group-not-found");
    assertThat(parts(name)).allMatch(part -> part.notes().isEmpty());
  }

  @Test
  void aCreationOrDeletionThatOnlyReachedTheCatalogCompletesByItself() {
    create(4);
    put("a");
    DatastoreService datastores = Insides.datastores(cluster.node(http.address()));
    datastores.alter(
        name,
        it ->
            it.altered(
                it.settings(),
                GroupDescriptor.created(
                        "g", GroupSettings.startingAt(FeedStart.OLDEST), it.revision() + 1)
                    .addedTo(it.attachments())));
    assertThat(new Poller(http, "/v1/datastores/" + name + "/groups/g").next().bodies())
        .containsExactly("a");
    datastores.alter(name, it -> it.altered(it.settings(), Map.of()));
    eventually().until(() -> parts(name).stream().allMatch(part -> part.notes().isEmpty()));
  }

  @Test
  void erasedChangesNeitherBlockTheirRowsNorGetParked() {
    create(1);
    put("parked:1", "leased:1", "other");
    Poller group = Poller.group(http, name, ONE_ATTEMPT);
    group.fail(group.next(), 0);
    Poller.Leased batch = group.next();
    remove("parked");
    remove("leased");
    group.fail(batch, 0);
    assertThat(group.dead()).isEmpty();
    assertThat(group.drain()).containsExactly("other");
    put("parked:2");
    assertThat(group.next().bodies()).containsExactly("parked:2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"nack", "release"})
  void anIdFromAnotherPartitionsBatchSettlesNothing(String verb) {
    cluster.create(name, "{\"partitioning\":\"range\"}");
    splitAt("m");
    List.of("a:1", "z:1", "a:2").forEach(this::put);
    Poller group = Poller.group(http, name, FROM_START);
    List<Poller.Leased> both = List.of(group.next(), group.next());
    int low = both.getFirst().bodies().contains("a:1") ? 0 : 1;
    String member = verb.equals("nack") ? "failed" : "from";
    group
        .settle(verb, both.get(low), ",\"%s\":\"%s\"".formatted(member, both.get(1 - low).id(0)))
        .expect(400);
    group.settle("release", both.get(low), "").ok();
    assertThat(group.drain()).containsExactly("a:1", "a:2");
  }

  @Test
  void aPollWhoseCallerHungUpTakesNoLease() throws IOException {
    create(1);
    Poller group = Poller.group(http, name, "{\"from\":\"start\",\"visibility\":\"1h\"}");
    try (Socket socket = new Socket(Peer.host(http.address()), Peer.port(http.address()))) {
      String request =
          "POST %s/poll HTTP/1.1\r\nHost: %s\r\nContent-Length: 14\r\n\r\n{\"wait\":\"60s\"}"
              .formatted(group.path(), http.address());
      socket.getOutputStream().write(request.getBytes(UTF_8));
      group.poll("{\"wait\":\"200ms\"}");
    }
    group.poll("{\"wait\":\"200ms\"}");
    put("a");
    assertThat(group.next().attempts()).containsExactly(1);
  }

  @Test
  void idlePollsChangeNothingInTheShards() {
    create(4);
    put("a");
    Poller group = Poller.group(http, name, FROM_START);
    group.drain();
    List<PartitionState> before = parts(name);
    assertThat(group.poll("{\"wait\":\"1100ms\"}").changes()).isEmpty();
    assertThat(parts(name)).isEqualTo(before);
  }

  private static Partition partitionOf(DatastoreDescriptor map, String row) {
    return map.partitionOf(map.settings().token(Bytes.utf8(row)));
  }
}
