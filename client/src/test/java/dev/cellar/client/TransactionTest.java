package dev.cellar.client;

import static dev.cellar.client.MockNode.DROP;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.client.MockNode.Request;
import dev.cellar.client.MockNode.Response;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What the client sends for a transaction, and what it makes of each answer. */
class TransactionTest {
  private static final Json ONE = Json.parse("1");
  private static final String WRITE = "{\"status\":200,\"version\":2,\"position\":99}";
  private static final String CHECK = "{\"status\":200}";
  private static final String ABSENT = "{\"status\":404,\"code\":\"cell-not-found\"}";
  private static final Response STALE = refusal(412, "precondition-failed", 0);

  @AutoClose private final MockNode node = new MockNode();
  @AutoClose private final CellarClient client = CellarClient.connect(node.address());
  private final AtomicInteger runs = new AtomicInteger();

  @Test
  void aCommitIsGuardedByEveryReadAndOwnWritesAreRead() {
    node.script(
        results(cell(10), ABSENT),
        results(cell(30), CHECK, CHECK),
        results(WRITE, WRITE, "{\"id\":\"m\"}", CHECK));
    client.transact(tx -> {
      tx.getAll("d", List.of("a", "b", "a"), "c");
      tx.get("e", "x", "c");
      tx.delete("d", "a", "c").put("d", "b", "c", ONE).send("q", "k", ONE);
      assertThat(tx.get("d", "a", "c")).isEmpty();
      assertThat(tx.get("d", "b", "c")).contains(ONE);
    });
    assertThat(sent())
        .containsExactly(
            "get a, get b",
            "get x, check a =10, check b absent",
            "delete a =10, put b absent, send, check x =30");
  }

  @Test
  void aLostAnswerIsAskedForAgainUnderTheSameId() {
    node.script(results(cell(10)), DROP, refusal(409, "transaction-conflict", 0), results(WRITE));
    client.transact(this::overwrite);
    assertThat(runs).hasValue(1);
    assertThat(ids().subList(1, 4)).doesNotContainNull().containsOnly(ids().get(1));
  }

  @Test
  void aChangedCellMeansANewRunUnderANewId() {
    node.script(results(cell(10)), DROP, STALE, results(cell(20)), results(WRITE));
    Json read = client.transact(this::overwrite);
    assertThat(read.text()).isEqualTo("20");
    assertThat(sent()).containsExactly("get a", "put a =10", "put a =10", "get a", "put a =20");
    assertThat(ids().get(4)).isNotEqualTo(ids().get(1));
  }

  @Test
  void onlyARefusalThatBindsEveryCopySettlesADoubt() {
    for (Response later :
        List.of(
            late(409, "transaction-conflict"),
            late(503, "unavailable"),
            refusal(404, "datastore-not-found", 0))) {
      runs.set(0);
      node.script(results(cell(10)), DROP, later);
      assertThatThrownBy(() -> client.transact(this::overwrite))
          .isInstanceOf(OutcomeUnknownException.class);
      assertThat(runs).hasValue(1);
    }
    node.script(results(cell(10)), late(409, "transaction-conflict"));
    assertThatThrownBy(() -> client.transact(this::overwrite))
        .isInstanceOf(TransactionConflictException.class);
  }

  @Test
  void aFunctionThatSwallowsAFailedReadStillRunsAgain() {
    node.script(
        results(cell(10)),
        refusal(412, "precondition-failed", 1),
        results(cell(20)),
        results(cell(30), CHECK));
    String seen =
        client.transact(tx -> {
          Json first = tx.get("d", "a", "c").orElseThrow();
          try {
            return first + " " + tx.get("d", "b", "c").orElseThrow();
          } catch (RuntimeException e) {
            return "half";
          }
        });
    assertThat(seen).isEqualTo("20 30");
    assertThat(node.requests).hasSize(4);
  }

  @Test
  void aStepsOwnRefusalCountsOnlyIfTheReadsStillHold() {
    node.script(results(cell(10)), STALE, STALE, results(cell(20)), STALE, results(CHECK));
    assertThatThrownBy(() ->
            client.transact(tx -> {
              tx.get("d", "a", "c");
              tx.add(Operation.put("a", "c", ONE).where(Where.gt("n", 0)).in("d"));
            }))
        .isInstanceOf(PreconditionFailedException.class);
    assertThat(sent())
        .containsExactly("get a", "put a =10", "check a =10", "get a", "put a =20", "check a =20");
  }

  @Test
  void aStepsOwnConditionDoesNotReplaceTheGuard() {
    node.script(results(cell(10)), results(CHECK, WRITE));
    client.transact(tx -> {
      tx.get("d", "a", "c");
      tx.add(Operation.put("a", "c", ONE, WriteOptions.NONE.ifPresent()).in("d"));
    });
    assertThat(sent()).endsWith("check a =10, put a =*");
  }

  @Test
  void endlessConflictsEndAtTheTimeout() {
    node.behaviour = request -> request.body().contains("\"put\"") ? STALE : results(cell(10));
    try (CellarClient hasty =
        CellarClient.builder(node.address()).timeout(Duration.ofSeconds(1)).build()) {
      assertThatThrownBy(() -> hasty.transact(this::overwrite))
          .isInstanceOf(TransactionConflictException.class)
          .hasMessageContaining("d/a/c");
    }
  }

  @Test
  void misuseSendsNothing() {
    TransactionStep put = Operation.put("a", "c", ONE).in("d");
    List<Transaction> leaked = new ArrayList<>();
    client.transact(tx -> leaked.add(tx));
    assertThatThrownBy(() -> leaked.get(0).add(put)).isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(
            () -> client.transact(tx -> tx.add(put).patch("d", "a", "c", ONE).get("d", "a", "c")))
        .hasMessageContaining("after its patch or update");
    assertThatThrownBy(() -> client.transact(Collections.nCopies(101, put)))
        .isInstanceOf(InvalidRequestException.class)
        .hasMessageContaining("100 operations");
    assertThatThrownBy(() -> client.transact(List.of()))
        .isInstanceOf(InvalidRequestException.class);
    assertThatThrownBy(
            () -> Operation.put("a", "c", ONE, WriteOptions.NONE.idempotencyKey("k")).in("d"))
        .hasMessageContaining("whole transaction");
    assertThat(node.requests).isEmpty();
  }

  private Json overwrite(Transaction tx) {
    runs.incrementAndGet();
    Json body = tx.get("d", "a", "c").orElseThrow();
    tx.put("d", "a", "c", ONE);
    return body;
  }

  private List<String> ids() {
    return node.requests.stream().map(it -> it.headers().getFirst("Cellar-Request-Id")).toList();
  }

  private List<String> sent() {
    return node.requests.stream().map(TransactionTest::summary).toList();
  }

  private static String summary(Request request) {
    return String.join(
        ", ",
        request.operations().stream()
            .map(it ->
                (it.path("op").asText() + " " + it.path("row").asText()).strip()
                    + (it.has("ifMatch") ? " =" + it.get("ifMatch").asText() : "")
                    + (it.has("ifAbsent") ? " absent" : ""))
            .toList());
  }

  /** Its body is its position. */
  private static String cell(long position) {
    return "{\"status\":200,\"cell\":{\"version\":1,\"position\":%d,\"body\":%<d}}"
        .formatted(position);
  }

  private static Response results(String... results) {
    return MockNode.ok(
        "{\"results\":[" + String.join(",", results) + "],\"time\":\"2026-01-01T00:00:00Z\"}");
  }

  private static Response refusal(int status, String code, int index) {
    return new Response(
        status,
        "{\"status\":%d,\"code\":\"%s\",\"index\":%d}".formatted(status, code, index),
        Map.of());
  }

  /** Asks for a wait that is past any deadline. */
  private static Response late(int status, String code) {
    return new Response(
        status, MockNode.problem(status, code).body(), Map.of("Retry-After", "3600"));
  }
}
