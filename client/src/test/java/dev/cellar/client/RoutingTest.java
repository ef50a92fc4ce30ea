package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.api.PackedPages;
import dev.cellar.client.MockNode.Request;
import dev.cellar.client.MockNode.Response;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RoutingTest {
  @AutoClose private final MockNode seed = new MockNode();
  @AutoClose private final MockNode low = new MockNode();
  @AutoClose private final MockNode high = new MockNode();
  @AutoClose private final CellarClient client = CellarClient.connect(seed.address());
  private final Datastore trips = client.datastore("trips");

  /** Rows below "m" are on s1, which all three nodes hold. */
  private void publish(int epoch, MockNode firstLeader) {
    Response map =
        MockNode.ok(
            """
            {"epoch":%d,"partitioning":"range","shardKeyDelimiter":null,
             "partitions":[{"from":"","shard":"s1"},{"from":"6d","shard":"s2"}],
             "shards":{"s1":{"leader":"%s","replicas":["%s","%s"]},"s2":{"leader":"%4$s"}},
             "nodes":["%3$s","%4$s"]}
            """
                .formatted(epoch, firstLeader.address(), low.address(), high.address()));
    List.of(seed, low, high).forEach(node -> node.map = map);
  }

  private void putUntilReaching(MockNode node) {
    await()
        .pollInterval(Duration.ofMillis(10))
        .until(() -> trips.put("a", "c", Json.NULL).version() == 1 && !node.requests.isEmpty());
    List.of(seed, low, high).forEach(each -> each.requests.clear());
  }

  @Test
  void callsAndBatchesGoStraightToLeaders() {
    publish(1, low);
    putUntilReaching(low);
    int fetched = seed.mapRequests.get();
    trips.put("z", "c", Json.NULL);
    assertThat(high.requests).hasSize(1);

    high.requests.clear();
    low.behaviour = request -> MockNode.results(request, row -> MockNode.WRITTEN);
    high.behaviour = low.behaviour;
    trips.batch(List.of("a", "m", "b").stream().map(row -> Operation.delete(row, "c")).toList());
    assertThat(low.requests).flatExtracting(Request::rows).containsExactly("a", "b");
    assertThat(high.requests).flatExtracting(Request::rows).containsExactly("m");
    assertThat(seed.requests).isEmpty();
    assertThat(seed.mapRequests).hasValue(fetched);
  }

  @Test
  void anIndexQueryGoesToALeader() {
    publish(1, high);
    putUntilReaching(high);
    high.script(MockNode.ok("{\"cells\":[],\"next\":null}"));
    assertThat(trips.index("i").query(Query.where("a", 1)).stream()).isEmpty();
    assertThat(high.requests).hasSize(1);
    assertThat(seed.requests).isEmpty();
  }

  @Test
  void aForwardedReplyRenewsTheMap() {
    publish(1, low);
    putUntilReaching(low);
    Response stale = seed.map;
    publish(2, high);
    seed.map = stale; // Only the node that forwards is sure to know the new leader.
    low.script(new Response(200, MockNode.WRITTEN.body(), Map.of("Cellar-Forwarded", "true")));
    putUntilReaching(high);
    trips.put("a", "c", Json.NULL);
    assertThat(low.requests).isEmpty();
  }

  @Test
  void aReplicaTakesOverFromADeadLeaderThoughTheSeedIsDeadToo() {
    publish(1, low);
    putUntilReaching(low);
    seed.close();
    low.close();
    trips.put("a", "c", Json.NULL);
    assertThat(high.requests).hasSize(1);
  }

  @Test
  void aNodeThatIsStoppingIsAskedOnlyOnce() {
    publish(1, low);
    putUntilReaching(low);
    low.script(MockNode.problem(503, "unavailable"));
    trips.put("a", "c", Json.NULL);
    trips.put("a", "c", Json.NULL);
    assertThat(low.requests).hasSize(1);
    assertThat(high.requests).hasSize(2);
  }

  @Test
  void withoutDirectRoutingNoMapIsFetched() {
    try (CellarClient plain = CellarClient.builder(seed.address()).directRouting(false).build()) {
      plain.datastore("trips").put("a", "c", Json.NULL);
    }
    assertThat(seed.mapRequests).hasValue(0);
  }

  @Test
  void keysAndOptionsReachTheNodeAsTheyWereGiven() {
    WriteOptions options =
        WriteOptions.NONE.ifMatch(7).ttl(Duration.ofSeconds(2)).idempotencyKey("k");
    try (CellarClient signed =
        CellarClient.builder("http://" + seed.address() + "/v1/")
            .header("Authorization", "Bearer t")
            .traceparent(() -> "of " + Thread.currentThread().getName())
            .build()) {
      signed.datastore("trips").put("a/b %+?\u00e9", "..", Json.NULL, options);
    }
    Request request = seed.requests.get(0);
    assertThat(request.target())
        .isEqualTo("/v1/datastores/trips/rows/a%2Fb%20%25%2B%3F%C3%A9/%2E%2E?ttl=2000ms");
    assertThat(request.headers().getFirst("If-Match")).isEqualTo("\"7\"");
    assertThat(request.headers().getFirst("Idempotency-Key")).isEqualTo("k");
    assertThat(request.headers().getFirst("Authorization")).isEqualTo("Bearer t");
    assertThat(request.headers().getFirst("traceparent"))
        .isEqualTo("of " + Thread.currentThread().getName());
    assertThat(request.headers().getFirst("Cellar-Request-Id")).isNull();
  }

  @Test
  void theItemsOfAListAreMappedOnTheCallersThread() {
    try (MockNode node = new MockNode();
        CellarClient listing = CellarClient.connect(node.address())) {
      node.script(MockNode.ok("{\"items\":[1]}"));
      assertThat(listing.list(ApiRequest.of("GET", "x"), "items", item -> Thread.currentThread()))
          .containsExactly(Thread.currentThread());
    }
  }

  @Test
  void iterationGoesOnPastAnEmptyPage() {
    String cell = "{\"row\":\"r\",\"column\":\"c\",\"version\":2,\"position\":5,\"deleted\":true}";
    seed.script(
        MockNode.ok("{\"cells\":[],\"next\":\"a+b\"}"),
        MockNode.ok("{\"cells\":[" + cell + "],\"next\":null}"));
    assertThat(trips.history("r", "c").stream().toList())
        .containsExactly(new Cell("r", "c", 2, 5, Json.NULL, true, null));
    assertThat(seed.requests.get(1).target()).endsWith("after=a%2Bb");
  }

  @Test
  void aListingKeepsOnePageAheadFromItsSecondAndFailsOnlyWhereItMust() {
    String page = "{\"next\":\"%s\",\"cells\":[{\"row\":\"%<s\"}]}";
    seed.script(
        MockNode.ok(page.formatted("a")),
        MockNode.ok(page.formatted("b")),
        MockNode.problem(410, "purged"),
        MockNode.ok("{\"cells\":[]}"));
    Iterator<Cell> cells = trips.scan().iterator();
    assertThat(cells.next().row()).isEqualTo("a");
    assertThat(seed.requests).hasSize(1);
    assertThat(cells.next().row()).isEqualTo("b");
    await().until(() -> seed.requests.size() == 3);
    assertThatThrownBy(cells::hasNext).hasMessageContaining("purged");
    assertThat(cells.hasNext()).isFalse();
    assertThat(seed.requests.subList(2, 4))
        .allMatch(request -> request.target().endsWith("after=b"));
  }

  @Test
  void aListingOfLargePagesKeepsTwoAheadAndAsksForEachOnce() {
    List<String> rows = List.of("a", "b", "c", "d", "e");
    seed.script(
        rows.stream()
            .map(row -> packed(page(row, !row.equals("e"), 5 << 16)))
            .toArray(MockNode.Response[]::new));
    ThreadLocal<String> trace = new ThreadLocal<>();
    trace.set("caller");
    try (CellarClient traced =
        CellarClient.builder(seed.address()).traceparent(trace::get).build()) {
      Iterator<Cell> cells = traced.datastore("trips").scan().iterator();
      List<String> found = new ArrayList<>(List.of(cells.next().row(), cells.next().row()));
      await().until(() -> seed.requests.size() == 4);
      cells.forEachRemaining(cell -> found.add(cell.row()));
      assertThat(found).isEqualTo(rows);
    }
    assertThat(seed.requests)
        .map(it -> it.headers().getFirst("traceparent"))
        .containsOnly("caller");
    assertThat(seed.requests.subList(1, seed.requests.size()))
        .map(request -> request.target().replaceFirst(".*after=", ""))
        .containsExactly("a", "b", "c", "d");
  }

  @Test
  void aPackedPageOfAnotherLengthThanItSaysIsAnError() {
    String page = page("a", false, 3);
    seed.script(packed(page));
    assertThat(trips.scan().stream()).map(cell -> cell.body().text()).containsExactly("111");
    for (int length = 0; length <= page.length(); length++) {
      seed.script(packed(length < page.length() ? page.substring(0, length) : page + " "));
      assertThatThrownBy(() -> trips.scan().page(null))
          .isInstanceOf(CellarException.class)
          .hasMessageContaining("not the page that was expected");
    }
  }

  /** One cell, whose row is also the cursor. All its bytes are ASCII. */
  private static String page(String row, boolean more, int bodyBytes) {
    ByteBuffer page = ByteBuffer.allocate(56 + bodyBytes);
    page.putInt(1).put(row.getBytes(UTF_8)).put((byte) (more ? 1 : 0)).putInt(1);
    page.putInt(1).put(row.getBytes(UTF_8)).putInt(1).put((byte) 'c');
    page.putLong(1).putLong(2).putLong(2).putLong(0);
    page.putInt(bodyBytes).put("1".repeat(bodyBytes).getBytes(UTF_8));
    return new String(page.array(), UTF_8);
  }

  private static MockNode.Response packed(String page) {
    return new MockNode.Response(200, page, Map.of("Content-Type", PackedPages.TYPE));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "ftp://host", "http://", "host:port", "a b", "http://me:secret@host"})
  void aBadUrlIsRefusedAtOnce(String url) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CellarClient.builder(url))
        .withMessageContaining("is not a node's URL")
        .withMessageNotContaining("secret");
  }
}
