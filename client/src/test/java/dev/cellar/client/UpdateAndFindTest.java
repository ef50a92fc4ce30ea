package dev.cellar.client;

import static dev.cellar.client.MockNode.ok;
import static dev.cellar.client.MockNode.problem;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.client.MockNode.Response;
import dev.cellar.client.internal.Futures;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UpdateAndFindTest {
  private static final Response CONFLICT = problem(412, "precondition-failed");

  @AutoClose private final MockNode node = new MockNode();
  @AutoClose private final CellarClient client = CellarClient.connect(node.address());
  private final Datastore trips = client.datastore("trips");

  private static String json(String singleQuoted) {
    return singleQuoted.replace('\'', '"');
  }

  @Test
  void aChainOfConditionsStaysFlatAndNoPathBecomesAConnective() {
    Where where = Where.ALL.and(Where.eq("$or", null)).and(Where.range("b", 1, 2.5));
    assertThat(where.and(Where.not(Where.exists(Where.path("a.b", "c")).or(Where.ALL))))
        .hasToString(
            json(
                "{'$and':[{'\\\\$or':{'eq':null}},{'b':{'gte':1,'lt':2.5}},"
                    + "{'$not':{'$or':[{'a\\\\.b.c':{'exists':true}},{}]}}]}"));
  }

  @Test
  void anUpdateTakesPointersAndDottedPaths() {
    assertThat(
            Update.of().incr("a.b\\.c/~", new BigDecimal("0.10")).move("/x.y", "").add("n", null))
        .hasToString(
            json(
                "[{'op':'incr','path':'/a/b.c~1~0','value':0.10},"
                    + "{'op':'move','path':'','from':'/x.y'},{'op':'add','path':'/n','value':null}]"));
  }

  @Test
  void aFailedPatchSettlesAnEarlierAttempt() {
    node.script(MockNode.DROP, problem(409, "patch-failed"));
    assertThatThrownBy(() -> trips.update("r", "c", Update.of().remove("n")))
        .isInstanceOf(ConflictException.class);
  }

  @Test
  void onlyACheckMaySucceedWithoutAVersion() {
    node.script(ok(json("{'results':[{'status':200}]}")));
    assertThat(trips.atomically(List.of(Operation.check("r", "c", Where.ALL)))).hasSize(1);
    assertThatThrownBy(() -> trips.atomically(List.of(Operation.delete("r", "c"))))
        .isInstanceOf(OutcomeUnknownException.class);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void modifyStartsAgainAfterAConflictButNeverAfterDoubt(boolean async) {
    Function<Optional<Json>, Json> wrap = old -> Json.from(old.stream().toList());
    Supplier<Written> modify =
        () ->
            async
                ? Futures.await(trips.async().modify("r", "c", wrap), true)
                : trips.modify("r", "c", wrap);
    node.script(problem(404, "cell-not-found"), CONFLICT, MockNode.cell("7"), MockNode.WRITTEN);
    assertThat(modify.get().version()).isOne();
    assertThat(node.requests)
        .extracting(MockNode.Request::body)
        .containsExactly("", "[]", "", "[7]");
    assertThat(node.requests.get(1).headers().getFirst("If-None-Match")).isEqualTo("*");
    assertThat(node.requests.get(3).headers().getFirst("If-Match")).isEqualTo("\"10\"");

    node.script(MockNode.cell("7"), problem(500, "internal"));
    assertThatThrownBy(modify::get).isInstanceOf(OutcomeUnknownException.class);
    assertThat(node.requests).hasSize(6);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anAggregateGoesOnStepByStepAndKeepsEveryDigit(boolean async) {
    node.script(
        new Response(202, json("{'progress':0.25,'next':'half'}"), Map.of()),
        MockNode.DROP,
        ok(
            json(
                "{'groups':[{'key':{'a\\\\.b':1},'values':{'s':9007199254740993.10,'m':null}}],'asOf':null}")));
    Aggregate sums = Aggregate.ALL.groupBy("a\\.b").sum("s", "fare").min("m", "tip");
    List<Double> progress = new CopyOnWriteArrayList<>();
    Totals totals =
        async
            ? trips.async().aggregate(sums, progress::add).join()
            : trips.aggregate(sums, progress::add);
    Totals.Group group = totals.groups().get(0);
    assertThat(group.key()).containsOnlyKeys("a\\.b");
    assertThat(group.decimal("s")).hasValue(new BigDecimal("9007199254740993.10"));
    assertThat(group.decimal("m")).isEmpty();
    assertThat(progress).containsExactly(0.25);
    assertThat(node.requests.get(2).body()).contains(json("'after':'half'"));
  }

  @Test
  void anAggregateStopsWithItsCaller() {
    node.script(new Response(202, json("{'progress':0.25,'next':'more'}"), Map.of()));
    try {
      assertThatThrownBy(() ->
              trips.aggregate(
                  Aggregate.ALL.count("n"), progress -> Thread.currentThread().interrupt()))
          .hasMessageContaining("interrupted");
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
  }
}
