package dev.cellar.client.internal.engine;

import static dev.cellar.client.MockNode.WRITTEN;
import static dev.cellar.client.MockNode.problem;
import static dev.cellar.client.MockNode.results;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.client.AsyncDatastore;
import dev.cellar.client.CellarClient;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.MockNode;
import dev.cellar.client.MockNode.Behaviour;
import dev.cellar.client.MockNode.Request;
import dev.cellar.client.PreconditionFailedException;
import dev.cellar.client.Written;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class CoalescerTest {
  private static final Json BODY = Json.parse("1");

  @AutoClose private final MockNode node = new MockNode();

  @AutoClose
  private final CellarClient client =
      CellarClient.builder(node.address()).attemptTimeout(Duration.ofSeconds(30)).build();

  private final AsyncDatastore trips = client.datastore("trips").async();
  private final CountDownLatch laneFreed = new CountDownLatch(1);
  private final List<CompletableFuture<?>> occupants = new ArrayList<>();

  /** Fills the lane with calls that wait for {@link #laneFreed}; the rest get {@code behaviour}. */
  private void occupyLane(Function<String, CompletableFuture<?>> call, Behaviour behaviour) {
    node.behaviour =
        request -> {
          if (!request.target().contains("/occupant/")) {
            return behaviour.answer(request);
          }
          laneFreed.await();
          return problem(404, "cell-not-found");
        };
    while (occupants.size() < Lane.MAX_IN_FLIGHT) {
      occupants.add(call.apply("occupant"));
      await()
          .pollInterval(Duration.ofMillis(5))
          .until(() -> node.requests.size() == occupants.size());
    }
    node.requests.clear();
  }

  private CompletableFuture<Written> put(String row) {
    return trips.put(row, "c", BODY);
  }

  private static MockNode.Response accept(Request request) {
    return request.isBatch() ? results(request, row -> WRITTEN) : WRITTEN;
  }

  @Test
  void aLoneCallerNeverSendsABatch() {
    IntStream.range(0, 20).forEach(i -> client.datastore("trips").put("r", "c", BODY));
    assertThat(node.requests).hasSize(20).noneMatch(Request::isBatch);
  }

  @Test
  void waitingCallsShareARequestAndEachGetsItsOwnResult() {
    occupyLane(
        this::put,
        request ->
            results(
                request, row -> row.equals("b") ? problem(412, "precondition-failed") : WRITTEN));
    var a = put("a\"}\\");
    var b = put("b");
    var emptyKey = put("");
    var halfPair = put("\uD83D");
    laneFreed.countDown();
    assertThat(a.join().version()).isEqualTo(1);
    assertThatThrownBy(b::join).hasCauseInstanceOf(PreconditionFailedException.class);
    assertThatThrownBy(emptyKey::join).hasCauseInstanceOf(InvalidRequestException.class);
    assertThatThrownBy(halfPair::join).hasCauseInstanceOf(InvalidRequestException.class);
    assertThat(node.requests).extracting(Request::rows).containsExactly(List.of("a\"}\\", "b"));
  }

  @Test
  void paddedAndLargeBodiesGoAloneAndUnchanged() {
    occupyLane(this::put, CoalescerTest::accept);
    String large = '"' + "x".repeat(Coalescer.MAX_SHARED_BODY_BYTES) + '"';
    List<String> bodies = List.of(" 1", "{}\n", large);
    bodies.forEach(body -> trips.put("r", "c", Json.parse(body)).join());
    assertThat(node.requests).extracting(Request::body).isEqualTo(bodies);
  }

  @Test
  void aRefusedRequestIsTakenApartSoThatOnlyTheCulpritFails() {
    occupyLane(
        this::put,
        request ->
            request.isBatch() || request.target().contains("culprit")
                ? problem(400, "bad-request")
                : WRITTEN);
    var innocent = put("innocent");
    var culprit = put("culprit");
    laneFreed.countDown();
    assertThat(innocent.join().version()).isEqualTo(1);
    assertThatThrownBy(culprit::join).hasCauseInstanceOf(InvalidRequestException.class);
    assertThat(node.requests.get(0).rows()).containsExactly("innocent", "culprit");
  }

  @Test
  void sharedRequestsAreBoundedInCountAndBytes() {
    occupyLane(this::put, CoalescerTest::accept);
    Json large = Json.from("x".repeat(50_000));
    var puts =
        IntStream.range(0, 700)
            .mapToObj(i -> trips.put("r" + i, "c", i < 60 ? large : BODY))
            .toList();
    laneFreed.countDown();
    puts.forEach(CompletableFuture::join);
    assertThat(node.requests)
        .hasSizeLessThan(10)
        .allMatch(r -> r.body().length() <= Lane.MAX_BYTES)
        .allMatch(r -> !r.isBatch() || r.rows().size() <= Lane.MAX_OPERATIONS);
  }

  @Test
  void aSharedGetGivesWhatALoneOneWould() {
    String stored = " {\"n\" : 1.10}\n";
    occupyLane(
        row -> trips.get(row, "c"),
        request ->
            !request.isBatch()
                ? new MockNode.Response(
                    200,
                    stored,
                    Map.of(
                        "ETag",
                        "\"10\"",
                        "Cellar-Version",
                        "1",
                        "Cellar-Expires",
                        "2030-01-01T00:00:00.000000Z"))
                : results(
                    request,
                    row ->
                        switch (row) {
                          case "absent" -> problem(404, "cell-not-found");
                          case "huge" -> problem(413, "too-large");
                          default ->
                              MockNode.ok(
                                  "{\"status\":200,\"cell\":{\"row\":\"r\",\"column\":\"c\","
                                      + "\"version\":1,\"position\":10,"
                                      + "\"expires\":\"2030-01-01T00:00:00Z\",\"body\":"
                                      + stored
                                      + "}}");
                        }));
    var shared = trips.get("r", "c");
    var absent = trips.get("absent", "c");
    var huge = trips.get("huge", "c");
    laneFreed.countDown();
    assertThat(shared.join().orElseThrow().body().text()).isEqualTo(stored);
    assertThat(shared.join().orElseThrow().expires()).isEqualTo("2030-01-01T00:00:00Z");
    assertThat(absent.join()).isEmpty();
    assertThat(huge.join().orElseThrow().body().text()).isEqualTo(stored);
    assertThat(trips.get("r", "c").join()).isEqualTo(shared.join());
  }

  @Test
  void aCallbackThatWaitsForItsNeighbourDoesNotHang() {
    occupyLane(this::put, CoalescerTest::accept);
    var first = put("a");
    var second = put("b");
    var chained = first.thenApply(unused -> second.join());
    laneFreed.countDown();
    assertThat(chained).succeedsWithin(Duration.ofSeconds(20));
  }
}
