package dev.cellar.client;

import static dev.cellar.client.MockNode.WRITTEN;
import static dev.cellar.client.MockNode.problem;
import static dev.cellar.client.MockNode.results;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.client.MockNode.Request;
import dev.cellar.client.MockNode.Response;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class BatchTest {
  private static final Response GIVE_UP =
      new Response(503, problem(503, "unavailable").body(), Map.of("Retry-After", "3600"));

  @AutoClose private final MockNode node = new MockNode();
  @AutoClose private final CellarClient client = CellarClient.connect(node.address());
  private final Datastore trips = client.datastore("trips");

  private static Operation put(String row) {
    return Operation.put(row, "c", Json.NULL);
  }

  private static Response answers(Response... results) {
    return MockNode.ok(
        "{\"results\":" + List.of(results).stream().map(Response::body).toList() + "}");
  }

  private static List<String> codes(List<Result> results) {
    return results.stream().map(r -> r.error().map(CellarException::code).orElse("ok")).toList();
  }

  @Test
  void onlyWhatFailedForNowIsResentWithItsId() {
    node.script(
        answers(WRITTEN, problem(503, "outcome-unknown"), problem(412, "precondition-failed")),
        answers(WRITTEN));
    assertThat(codes(trips.batch(List.of(put("a"), put("b"), put("c")))))
        .containsExactly("ok", "ok", "precondition-failed");
    assertThat(node.requests.get(1).operations())
        .containsExactly(node.requests.get(0).operations().get(1));
  }

  @Test
  void aWriteInDoubtStaysSoAndAReadNeverIs() {
    node.script(
        answers(WRITTEN, problem(503, "outcome-unknown"), problem(429, "overloaded")), GIVE_UP);
    assertThat(codes(trips.batch(List.of(put("a"), put("b"), Operation.get("c", "c")))))
        .containsExactly("ok", "outcome-unknown", "unavailable");
  }

  @Test
  void anOperationIsNotResentOnceALaterOneOnItsCellHasRun() {
    node.script(answers(problem(429, "overloaded"), WRITTEN));
    assertThat(codes(trips.batch(List.of(put("a"), put("a"))))).containsExactly("overloaded", "ok");
    assertThat(node.requests).hasSize(1);
  }

  @Test
  void aLongBatchIsCutAndSentInOrder() {
    node.behaviour = request -> results(request, row -> WRITTEN);
    List<String> rows = IntStream.range(0, 2100).mapToObj(i -> "r" + i).toList();
    assertThat(codes(trips.batch(rows.stream().map(BatchTest::put).toList())))
        .hasSize(2100)
        .containsOnly("ok");
    assertThat(node.requests).extracting(r -> r.rows().size()).containsExactly(1000, 1000, 100);
    assertThat(node.requests).flatExtracting(Request::rows).isEqualTo(rows);
  }

  @Test
  void theRestOfALongBatchIsNotSentAfterAPartGaveUp() {
    node.script(GIVE_UP);
    assertThat(codes(trips.batch(IntStream.range(0, 1001).mapToObj(i -> put("r" + i)).toList())))
        .hasSize(1001)
        .containsOnly("unavailable");
    assertThat(node.requests).hasSize(1);
  }

  @Test
  void aFailedAtomicBatchNamesTheOperation() {
    node.script(
        new Response(
            412, "{\"status\":412,\"code\":\"precondition-failed\",\"index\":1}", Map.of()));
    assertThatThrownBy(() -> trips.atomically(List.of(put("a"), put("a"))))
        .isInstanceOfSatisfying(
            PreconditionFailedException.class, e -> assertThat(e.index()).hasValue(1));
  }

  @Test
  void anEmptyBatchSendsNothing() {
    assertThat(trips.batch(List.of())).isEmpty();
    assertThat(trips.atomically(List.of())).isEmpty();
    assertThat(node.requests).isEmpty();
  }
}
