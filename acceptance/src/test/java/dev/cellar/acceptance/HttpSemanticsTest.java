package dev.cellar.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.http.PageCursors;
import dev.cellar.model.CellKey;
import dev.cellar.rpc.Peer;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Http.Reply;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.Socket;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Headers and cursors are honoured or refused, and never ignored. */
class HttpSemanticsTest {
  private static final String STORES = "/v1/datastores/";

  private static LocalCluster cluster;
  private static Http http;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.of(1);
    cluster.create("d", "{}");
    http = cluster.http();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void largeAnswersAreCompressedOnRequestButNeverOneWithAnETag() throws IOException {
    String get = "{\"operations\":[{\"op\":\"get\",\"row\":\"long\",\"column\":\"c\"}]}";
    String[] gzip = {"Accept-Encoding", "gzip"};
    for (int length : List.of(5000, 300_000)) {
      String body = '"' + "x".repeat(length) + '"';
      String etag = http.put(STORES + "d/rows/long/c", body).ok().header("ETag");
      List<Function<String[], Reply>> requests =
          List.of(
              it -> http.get(STORES + "d/rows/long", it),
              it -> http.post(STORES + "d/batch", get, it));
      for (Function<String[], Reply> request : requests) {
        Reply plain = request.apply(new String[0]).ok();
        Reply packed = request.apply(gzip).ok();
        assertThat(plain.text()).contains(body);
        assertThat(plain.header("Content-Encoding")).isNull();
        assertThat(packed.header("Content-Encoding")).isEqualTo("gzip");
        assertThat(List.of(plain, packed))
            .map(it -> it.header("Vary"))
            .containsOnly("Accept-Encoding");
        assertThat(packed.body().length).isLessThan(length / 10);
        assertThat(new GZIPInputStream(new ByteArrayInputStream(packed.body())).readAllBytes())
            .isEqualTo(plain.body());
      }
      Reply cell = http.get(STORES + "d/rows/long/c", gzip).ok();
      assertThat(cell.text()).isEqualTo(body);
      assertThat(cell.header("ETag")).isEqualTo(etag);
    }
  }

  @Test
  void aLongPipelineOfGetsIsAnsweredInOrder() throws IOException {
    StringBuilder requests = new StringBuilder();
    List<String> bodies = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      http.put(STORES + "d/rows/piped/" + i, "[" + i + "]").ok();
    }
    for (int i = 1; i <= 600; i++) {
      requests.append(
          "GET " + STORES + "d/rows/piped/" + i % 3 + " HTTP/1.1\r\nHost: localhost\r\n");
      requests.append(i == 600 ? "Connection: close\r\n\r\n" : "\r\n");
      bodies.add("[" + i % 3 + "]");
    }
    try (Socket socket = new Socket(Peer.host(http.address()), Peer.port(http.address()))) {
      socket.setSoTimeout(60_000);
      socket.getOutputStream().write(requests.toString().getBytes(UTF_8));
      String answers = new String(socket.getInputStream().readAllBytes(), UTF_8);
      assertThat(Pattern.compile("\\[.]").matcher(answers).results().map(MatchResult::group))
          .isEqualTo(bodies);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          PATCH | Content-Type        | application/vnd.api+json         | 415
          PUT   | Content-Type        | application/json-patch+json      | 415
          PUT   | Content-Type        | application/merge-patch+json     | 415
          PUT   | Content-Type        | text/plain; charset=ISO-8859-1   | 415
          PUT   | Content-Encoding    | gzip                             | 415
          PUT   | Content-Range       | bytes 0-9/20                     | 400
          PUT   | If-Unmodified-Since | Sat, 01 Jan 2000 00:00:00 GMT    | 400
          """)
  void aWriteThatWouldBeMisreadIsRefused(String method, String header, String value, int status) {
    String cell = Http.cell("d", "misread", "c");
    String etag = http.put(cell, "{\"a\":1}").ok().header("ETag");
    byte[] steps = "[{\"op\":\"add\",\"path\":\"/b\",\"value\":\"é\"}]".getBytes(UTF_8);
    Reply reply = http.send(method, cell, steps, header, value);
    reply.problem(status, status == 415 ? "unsupported-media-type" : "unsupported");
    if (method.equals("PATCH")) {
      assertThat(reply.header("Accept-Patch"))
          .isEqualTo("application/merge-patch+json, application/json-patch+json");
    }
    assertThat(http.get(cell).ok().header("ETag")).isEqualTo(etag);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "application/x-www-form-urlencoded",
        "application/json; charset=\"UTF-8\"",
        "text/plain; charset=ISO-8859-1",
        "application/merge-patch+json"
      })
  void theUsualTypesMeanAMergePatch(String type) {
    String cell = Http.cell("d", "typed", "c");
    http.put(cell, "{\"a\":1}", "Content-Type", "application/geo+json").ok();
    http.patch(cell, "{\"b\":2}", "Content-Type", type, "Content-Encoding", "identity").ok();
    assertThat(http.get(cell).text()).isEqualTo("{\"a\":1,\"b\":2}");
  }

  @Test
  void aConditionThatCannotBeEvaluatedStopsTheRequest() {
    cluster.create("kept", "{}");
    http.put(Http.cell("kept", "r", "c"), "1").ok();
    String put = "{\"operations\":[{\"op\":\"put\",\"row\":\"r\",\"column\":\"c\",\"body\":2}]}";
    http.post(STORES + "kept/rows/r/erase", "", "If-Match", "\"1\"").problem(400, "unsupported");
    http.delete(STORES + "kept", "If-Match", "\"1\"").problem(400, "unsupported");
    http.post(STORES + "kept/batch", put, "If-None-Match", "*").problem(400, "unsupported");
    assertThat(http.get(Http.cell("kept", "r", "c")).ok().text()).isEqualTo("1");
  }

  /** {@code T} stands for the cell's ETag, and an empty field for no header. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          T             |            | 200 | 200
          "1", T, "a,b" |            | 200 | 200
          "1", "2"      |            | 412 | 412
          W/T           |            | 412 | 412
          "other"       |            | 412 | 412
                        | T          | 304 | 412
                        | "1" , W/T  | 304 | 412
                        | *          | 304 | 412
                        | "1", "2"   | 200 | 200
          *             | "1"        | 200 | 200
          *             | T          | 304 | 412
          T             | *          | 304 | 412
          "1"           | T          | 412 | 412
          T junk        |            | 400 | 400
          """)
  void conditionsFollowRfc9110(String match, String noneMatch, int read, int write) {
    String cell = Http.cell("d", "tags", "c");
    String etag = http.put(cell, "1").ok().header("ETag");
    String[] headers =
        match == null
            ? new String[] {"If-None-Match", noneMatch.replace("T", etag)}
            : noneMatch == null
                ? new String[] {"If-Match", match.replace("T", etag)}
                : new String[] {
                  "If-Match",
                  match.replace("T", etag),
                  "If-None-Match",
                  noneMatch.replace("T", etag)
                };
    Reply got = http.get(cell, headers).expect(read);
    if (read < 400) {
      assertThat(got.text()).isEqualTo(read == 200 ? "1" : "");
      assertThat(got.header("ETag")).isEqualTo(etag);
      assertThat(got.header("Cache-Control")).contains("no-transform");
    }
    http.put(cell, "2", headers).expect(write);
    assertThat(http.get(cell).text()).isEqualTo(write == 200 ? "2" : "1");
  }

  @Test
  void aListOfTagsMayTakeSeveralLinesAndAnAbsentCellMatchesNone() {
    String cell = Http.cell("d", "lines", "c");
    http.get(cell, "If-Match", "\"1\"").problem(404, "cell-not-found");
    String etag = http.put(cell, "1", "If-None-Match", "\"1\"").ok().header("ETag");
    http.put(cell, "2", "If-Match", "\"1\"", "If-Match", etag).ok();
    assertThat(http.put(cell, "3", "If-Match", "W/" + etag).problem(412, "precondition-failed"))
        .contains("proxy");
  }

  @Test
  void everyReadOfACellShowsItsExpiry() {
    String cell = Http.cell("d", "brief", "c");
    long version = http.put(cell + "?ttl=1h", "1").ok().json().get("version").asLong();
    String expires = http.get(cell + "/history").json().at("/cells/0/expires").asText();
    assertThat(expires).endsWith("Z");
    for (String query : List.of("", "?version=" + version, "?asOf=" + Instant.now())) {
      assertThat(http.get(cell + query).ok().header("Cellar-Expires")).isEqualTo(expires);
    }
    String get = "{\"operations\":[{\"op\":\"get\",\"row\":\"brief\",\"column\":\"c\"}]}";
    assertThat(http.post(STORES + "d/batch", get).json().at("/results/0/cell/expires").asText())
        .isEqualTo(expires);
    http.put(cell, "2").ok();
    assertThat(http.get(cell).ok().header("Cellar-Expires")).isNull();
  }

  @Test
  void aCursorDiesWithItsDatastore() {
    List<String> lists = List.of("/rows", "/rows/a", "/rows/a/x/history");
    fill("again");
    List<String> pages = lists.stream().map(list -> secondPage("again" + list)).toList();
    pages.forEach(page -> assertThat(http.get(page).ok().json().get("cells")).hasSize(1));
    http.get(pages.get(1).replace("/rows/a", "/rows/b")).problem(400, "bad-request");

    http.delete(STORES + "again").ok();
    fill("again");
    pages.forEach(page -> assertThat(http.get(page).problem(400, "bad-request")).contains("after"));
  }

  @Test
  void cursorsOfFormat1GoOn() {
    fill("old");
    Bytes row = Bytes.utf8("a");
    String bareKey = PageCursors.encode(new CellKey(row, row, Bytes.utf8("y")));
    JsonNode rest = http.get(STORES + "old/rows?after=" + bareKey).ok().json();
    assertThat(rest.findValuesAsText("column")).containsExactly("y", "z");
    JsonNode older = http.get(STORES + "old/rows/a/x/history?after=2").ok().json();
    assertThat(older.findValuesAsText("version")).containsExactly("1");
  }

  @Test
  void aBodyThatWouldNarrowAReplayIsNotIgnored() {
    http.put("/v1/queues/q", "{\"partitions\":1}").ok();
    http.post("/v1/queues/q/dead/replay", "{\"id\":\"one\"}").problem(400, "unknown-parameter");
    http.post("/v1/queues/q/dead/replay", "{}").ok();
  }

  @Test
  void aRefusalDoesNotEchoALongValue() {
    String huge = "x".repeat(60_000);
    for (Reply reply :
        List.of(
            http.get(STORES + "d/rows?limit=" + huge),
            http.get(STORES + "d/rows?" + huge),
            http.put(STORES + "e", "{\"partitioning\":\"" + huge + "\"}"),
            http.post(STORES + "d/batch", "{\"operations\":[{\"op\":\"" + huge + "\"}]}"))) {
      assertThat(reply.expect(400).text()).contains("xxx").hasSizeLessThan(1000);
    }
  }

  @Test
  void halfASurrogatePairIsTakenInANameAsInAValue() {
    String cell = Http.cell("d", "halves", "c");
    String body =
        "{\"\\ud800\" : \"\\ud800\",\"\\udc01\\\"\":{\"\\ud83d\\ude00\":1},\"\\uc800\":2}";
    http.put(cell, body).ok();
    assertThat(http.get(cell).text()).isEqualTo(body);
    http.patch(cell, "{\"\\uD800\":null,\"\\udc01\\\"\":{\"😀\":3}}").ok();
    assertThat(http.get(cell).text()).isEqualTo("{\"\\uDC01\\\"\":{\"😀\":3},\"\uc800\":2}");
  }

  @Test
  void aLargeBodyOfTinyValuesIsNotTurnedIntoATree() {
    String changes = STORES + "d/changes";
    assertThat(
            http.post(changes, "{\"cursor\":[" + "[],".repeat(100_000) + "[]]}")
                .problem(400, "bad-request"))
        .contains("too many values");
    String forged = PageCursors.encode(Map.of("positions", Collections.nCopies(1_100_000, 0)));
    assertThat(http.post(changes, "{\"cursor\":\"" + forged + "\"}").problem(400, "bad-request"))
        .contains("an earlier answer gave");
  }

  private static void fill(String datastore) {
    cluster.create(datastore, "{\"partitioning\":\"range\"}");
    for (String key : List.of("a/x", "a/x", "a/y", "b/z")) {
      http.put(STORES + datastore + "/rows/" + key, "1").ok();
    }
  }

  private static String secondPage(String list) {
    String first = STORES + list + "?limit=1";
    return first + "&after=" + http.get(first).ok().json().get("next").asText();
  }
}
