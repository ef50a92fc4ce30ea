package dev.cellar.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Http.Reply;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** JSON Patch, {@code where}, checks and returned bodies by plain HTTP. Texts here use ' for ". */
class UpdatesTest {
  private static final String INCR = "[{'op':'incr','path':'/n','value':1}]";
  private static final String KEY = "Idempotency-Key";
  private static final String RETURN = "return=representation";

  private static LocalCluster cluster;
  private static Http http;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.of(1);
    cluster.create("d", "{\"partitions\":1}");
    http = cluster.http();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void everyEnabledCaseOfTheJsonPatchSuitePasses() throws IOException {
    int checked = 0;
    for (String file : List.of("tests.json", "spec_tests.json")) {
      String text = Files.readString(Folders.sharedData("conformance/json-patch/" + file));
      for (JsonNode example : Http.parse(text)) {
        if (example.path("disabled").asBoolean()) {
          continue;
        }
        String path = cell("suite", "c" + checked++);
        String before = example.get("doc").toString();
        http.put(path, before).ok();
        Reply reply =
            http.patch(
                path,
                example.get("patch").toString(),
                "Content-Type",
                "application/json-patch+json");
        if (example.has("error")) {
          assertThat(reply.status()).as("%s", example).isIn(400, 409, 412);
          assertThat(http.get(path).header("Cellar-Version")).isEqualTo("1");
        } else {
          assertThat(reply.status()).as("%s: %s", example, reply).isEqualTo(200);
          assertThat(http.get(path).json())
              .as("%s", example)
              .isEqualTo(example.get(example.has("expected") ? "expected" : "doc"));
        }
      }
    }
    assertThat(checked).isEqualTo(108);
  }

  @Test
  void anUpdateIsAtomicAndKeepsAllOtherBytes() {
    String path = cell("bytes", "c");
    put(path, "{ 'n' : 0.10, 'x':1E+400 }");
    assertThat(update(path, INCR, "Prefer", "wait=1, " + RETURN).ok().text())
        .endsWith(json(",'body':{ 'n' : 1.10, 'x':1E+400 }}"));
    String add = "[{'op':'add','path':'/y','value':1},";
    update(path, add + "{'op':'test','path':'/n','value':1}]").problem(412, "precondition-failed");
    assertThat(update(path, add + "{'op':'remove','path':'/z'}]").problem(409, "patch-failed"))
        .isEqualTo("step 1: there is nothing at '/z'");
    update(path, add + "{'op':'incr','path':'/n','value':1e999999999}]").problem(413, "too-large");
    update(path, "{'n':1}").problem(400, "bad-request");
    assertThat(http.get(path).text()).isEqualTo(json("{ 'n' : 1.10, 'x':1E+400 }"));
    http.patch("/v1/datastores/d", "[]", "Content-Type", "application/json-patch+json")
        .problem(415, "unsupported-media-type");
  }

  @Test
  void stepsThatAreSentAsAMergePatchReplaceNothing() {
    String cell = cell("mistaken", "c");
    String steps = " [ {\"value\":1,\"op\":\"incr\",\"path\":\"/n\"}]";
    http.put(cell, "{\"n\":5}").ok();
    http.patch(cell, steps).problem(400, "bad-request");
    batch(false, "{'op':'patch','row':'mistaken','column':'c','body':" + steps + "}")
        .problem(400, "bad-request");
    assertThat(http.get(cell).ok().text()).isEqualTo("{\"n\":5}");
    for (String other : List.of("[]", "[{\"op\":1}]", "[1]")) {
      http.patch(cell, other).ok();
      assertThat(http.get(cell).ok().text()).isEqualTo(other);
    }
  }

  @Test
  void anyWriteTakesAWhere() {
    String path = cell("where", "c");
    String low = path + "?where=" + Http.encode(json("{'n':{'lt':2}}"));
    String any = path + "?where=" + Http.encode("{}");
    http.put(any, "1").problem(412, "precondition-failed");
    http.delete(any).problem(412, "precondition-failed");
    put(path, "{'n':0}");
    assertThat(http.put(low, json("{'n':1}"), "Prefer", RETURN).ok().json().at("/body/n").asInt())
        .isOne();
    http.patch(low, json("{'m':1}")).ok();
    http.patch(low, "{}", "If-Match", "\"1\"").problem(412, "precondition-failed");
    update(low, INCR).ok();
    for (Reply refused :
        List.of(update(low, INCR), http.put(low, "1"), http.patch(low, "1"), http.delete(low))) {
      refused.problem(412, "precondition-failed");
    }
    assertThat(
            http.delete(path + "?where=" + Http.encode(json("{'n':{'less':2}}")))
                .problem(400, "bad-request"))
        .contains("'n'", "'less'");
    assertThat(http.get(path).text()).isEqualTo(json("{'n':2,'m':1}"));
    http.delete(any).ok();
  }

  @Test
  void aRepeatGetsTheBodyThatTheFirstTryWroteUnlessThatIsGone() {
    String path = cell("repeat", "c");
    update(path, INCR, KEY, "a").ok();
    update(path, INCR).ok();
    JsonNode again = update(path, INCR, KEY, "a", "Prefer", RETURN).ok().json();
    assertThat(again.get("repeated").asBoolean()).isTrue();
    assertThat(again.get("body").toString()).isEqualTo(json("{'n':1}"));
    update(path + "?where=" + Http.encode("{}"), INCR, KEY, "a")
        .problem(409, "idempotency-conflict");

    http.post("/v1/datastores/d/rows/repeat/erase", "").ok();
    put(path, "{'n':7}");
    again = update(path, INCR, KEY, "a", "Prefer", RETURN).ok().json();
    assertThat(again.has("body")).isFalse();
    assertThat(again.get("bodyUnavailable").asBoolean()).isTrue();
    assertThat(http.get(path).text()).isEqualTo(json("{'n':7}"));
  }

  @Test
  void aRefusalBindsADelayedCopyOfItsRequest() {
    String path = cell("delayed", "c");
    String guarded = path + "?where=" + Http.encode(json("{'n':0}"));
    String test = "[{'op':'test','path':'/n','value':0}]";
    String checked = "{'op':'check','row':'delayed','column':'c','where':{'n':0}}";
    String write = "{'op':'put','row':'delayed','column':'other','body':1,'requestId':'d'}";
    for (String body : List.of("{'n':'text'}", "{'n':0}")) {
      put(path, body);
      update(path, INCR, KEY, "a").problem(409, "patch-failed");
      update(path, test, KEY, "b").problem(412, "precondition-failed");
      http.put(guarded, "1", KEY, "c").problem(412, "precondition-failed");
      batch(true, write, checked).problem(412, "precondition-failed");
    }
    http.get(cell("delayed", "other")).expect(404);
    batch(true, write.replace("'d'", "'e'"), checked).ok();
  }

  @Test
  void aKeyWithTheEndingOfTheFirstReleaseIsRefused() {
    String path = cell("handler", "c");
    update(path, INCR, KEY, "h;refusals=0;run=a1").problem(400, "bad-request");
    http.get(path).expect(404);
  }

  @Test
  void aCheckGuardsItsBatchButNotARepeatOfIt() {
    put(cell("check", "c"), "{'n':0}");
    String check = "{'op':'check','row':'check','column':'c','where':{'n':0}}";
    String absent = "{'op':'check','row':'check','column':'none','ifAbsent':true}";
    String incr =
        "{'op':'update','row':'check','column':'c','return':true,'requestId':'a','body':"
            + INCR
            + "}";
    batch(true, check, absent).ok();
    for (int round = 0; round < 2; round++) {
      JsonNode results = batch(true, check, absent, incr).ok().json().get("results");
      assertThat(results.get(0).toString()).isEqualTo(json("{'status':200}"));
      assertThat(results.at("/2/body/n").asInt()).isOne();
      assertThat(results.at("/2/repeated").asBoolean()).isEqualTo(round == 1);
    }
    Reply refused = batch(true, incr, incr.replace("'a'", "'b'"), check);
    refused.problem(412, "precondition-failed");
    assertThat(refused.json().get("index").asInt()).isEqualTo(2);
    assertThat(http.get(cell("check", "c")).text()).isEqualTo(json("{'n':1}"));
    assertThat(batch(false, check).problem(400, "bad-request")).contains("atomic");
    batch(true, "{'op':'check','row':'check','column':'c'}").problem(400, "bad-request");
  }

  @Test
  void theWorkOfOneBatchIsBoundedEvenOnAbsentCells() {
    String grow = "{'op':'add','path':'/a','value':'" + "x".repeat(500_000) + "'},";
    String steps =
        "["
            + grow
            + "{'op':'incr','path':'/n','value':1},".repeat(200)
            + "{'op':'remove','path':'/z'}]";
    String heavy = "{'op':'update','row':'work','column':'c','body':" + steps + "}";
    assertThat(
            batch(false, Collections.nCopies(4, heavy).toArray(String[]::new))
                .ok()
                .json()
                .get("results"))
        .map(result -> result.get("status").asInt())
        .containsExactly(409, 409, 413, 413);
  }

  @Test
  void anUpdateKeepsToTheLimitOnAnIndexsValues() {
    cluster.create("indexed", "{\"partitions\":1}");
    http.put("/v1/datastores/indexed/indexes/i", json("{'fields':['k'],'column':'c'}")).ok();
    String path = Http.cell("indexed", "r", "c");
    put(path, "{'k':[" + "1,".repeat(9_998) + "1]}");
    String append = "[{'op':'append','path':'/k','value':1}]";
    update(path, append).ok();
    assertThat(update(path, append).problem(413, "too-large")).contains("the index 'i'");
  }

  @Test
  void aLeaderlessDatastorePointsToLeaderMode() {
    cluster.create("ring", json("{'mode':'leaderless','n':1,'partitions':1}"));
    String path = Http.cell("ring", "r", "c");
    String check = "{'op':'check','row':'r','column':'c','ifAbsent':true}";
    for (Reply refused :
        List.of(
            update(path, INCR),
            http.put(path + "?where=" + Http.encode("{}"), "1"),
            http.post(
                "/v1/datastores/ring/batch",
                json("{'atomic':true,'operations':[" + check + "]}")))) {
      assertThat(refused.problem(400, "unsupported")).contains("leader mode");
    }
  }

  private static String json(String text) {
    return text.replace('\'', '"');
  }

  private static String cell(String row, String column) {
    return Http.cell("d", row, column);
  }

  private static void put(String path, String body) {
    http.put(path, json(body)).ok();
  }

  private static Reply update(String path, String steps, String... headers) {
    Stream<String> type = Stream.of("Content-Type", "Application/JSON-Patch+JSON; charset=utf-8");
    return http.patch(
        path, json(steps), Stream.concat(type, Stream.of(headers)).toArray(String[]::new));
  }

  private static Reply batch(boolean atomic, String... operations) {
    return http.post(
        "/v1/datastores/d/batch",
        json("{'atomic':" + atomic + ",'operations':[" + String.join(",", operations) + "]}"));
  }
}
