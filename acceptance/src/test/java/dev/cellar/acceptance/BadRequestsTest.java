package dev.cellar.acceptance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.Http;
import dev.cellar.testkit.Http.Reply;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.RawRequest;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bad input gets a message that names the cause, and writes nothing. */
class BadRequestsTest {
  private static final String CELL = "/v1/datastores/d/rows/r/c";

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

  @AfterEach
  void nothingWasWritten() {
    assertThat(http.list("/v1/datastores/d/rows", "cells")).isEmpty();
    assertThat(http.list("/v1/datastores", "datastores")).hasSize(1);
    assertThat(http.get("/v1/settings").ok().json().get("replication").asInt()).isEqualTo(3);
  }

  @ParameterizedTest(name = "{0} {1} {2}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          PUT    | datastores/nope/rows/r/c              | 1 | 404 | datastore-not-found | nope
          GET    | datastores/nope/rows                  |   | 404 | datastore-not-found | nope
          PATCH  | datastores/nope                       | {} | 404 | datastore-not-found | nope
          GET    | nowhere                               |   | 404 | no-such-route       | no such path
          POST   | datastores/d/rows/r/c                 | 1 | 405 | method-not-allowed  | GET, PATCH, PUT
          PUT    | datastores/d/rows/r/c?tll=1h          | 1 | 400 | unknown-parameter   | tll
          GET    | datastores/d/rows?limt=1              |   | 400 | unknown-parameter   | limt
          PUT    | datastores/d/rows/r/c?ttl=soon        | 1 | 400 | bad-request         | soon
          PUT    | datastores/d/rows/r/c?ttl=0s          | 1 | 400 | bad-request         | ttl
          PUT    | datastores/d/rows/r/c?version=0       | 1 | 400 | bad-request         | version
          PUT    | datastores/d/rows/r/c?version=one     | 1 | 400 | bad-request         | version
          PUT    | datastores/d/rows/r/c?version=99999999999999999999 | 1 | 400 | bad-request | version
          GET    | datastores/d/rows/r/c?asOf=yesterday  |   | 400 | bad-request         | asOf
          GET    | datastores/d/rows/r/c?consistency=any |   | 400 | bad-request         | consistency
          GET    | datastores/d/rows?limit=0             |   | 400 | bad-request         | limit
          GET    | datastores/d/rows?limit=10001          |   | 400 | bad-request         | limit
          GET    | datastores/d/rows?after=*             |   | 400 | bad-request         | after
          PUT    | datastores/d/rows/%FF/c               | 1 | 400 | bad-request         | UTF-8
          PUT    | datastores/no%20spaces                | {} | 400 | bad-request        | name
          PUT    | datastores/d/indexes/no%20spaces | {"column":"c","fields":["f"]} | 400 | bad-request | every index's name
          POST   | datastores/d/split?at=%FF             |   | 400 | bad-request         | a row key must
          PUT    | datastores/e | {"partitons":4}            | 400 | unknown-parameter   | partitons
          PUT    | datastores/e | {"partitions":0}           | 400 | bad-request         | partitions
          PUT    | datastores/e | {"partitions":2.5}         | 400 | bad-request         | partitions
          PUT    | datastores/e | {"partitioning":"random"}  | 400 | bad-request         | partitioning
          PUT    | datastores/e | {"splitSize":"big"}        | 400 | bad-request         | big
          PUT    | datastores/e | []                         | 400 | bad-request         | object
          PATCH  | settings     | {"replicas":1}             | 400 | unknown-parameter   | replicas
          PATCH  | settings     | {"replication":0}          | 400 | bad-request         | replication
          PATCH  | settings     | {"replication":1,"deadAfter":"x"} | 400 | bad-request  | deadAfter
          """)
  void aBadParameterIsNamed(
      String method, String path, String body, int status, String code, String cause) {
    byte[] bytes = body == null ? new byte[0] : body.getBytes(UTF_8);
    assertThat(detail(http.send(method, "/v1/" + path, bytes), status, code)).contains(cause);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        " ",
        "{",
        "{\"a\":1,}",
        "{'a':1}",
        "1 2",
        "{}x",
        "NaN",
        "01",
        "\"\t\"",
        "[1]]"
      })
  void malformedJsonIsRefused(String body) {
    detail(http.put(CELL, body), 400, "malformed-json");
    detail(http.patch(CELL, body), 400, "malformed-json");
  }

  @Test
  void aRequestThatCannotBeReadGetsAnErrorInJson() throws IOException {
    String address = cluster.http().address();
    String put = "PUT /v1/datastores/d/rows/r/c?where=" + "x".repeat(128 << 10);
    assertThat(RawRequest.exchange(address, put, "1"))
        .contains(" 414 ", "application/problem+json", "url-too-long", "131072 bytes");
    assertThat(RawRequest.exchange(address, "GET /health", "", "Cookie: " + "x".repeat(9000)))
        .contains(" 431 ", "headers-too-large", "8192 bytes");
    assertThat(RawRequest.exchange(address, "GET /health", "", "no colon"))
        .contains(" 400 ", "bad-request");
  }

  @Test
  void aBodyThatIsNotUtf8IsRefused() {
    byte[] overlong = {'"', (byte) 0xC0, (byte) 0xAF, '"'};
    detail(http.send("PUT", CELL, overlong), 400, "malformed-json");
    detail(http.send("PUT", CELL, "\"café\"".getBytes(ISO_8859_1)), 400, "malformed-json");
    detail(http.send("PUT", CELL, "{}".getBytes(UTF_16)), 400, "malformed-json");
  }

  @ParameterizedTest
  @ValueSource(ints = {257, 1_000_000})
  void aBodyNestedTooDeeplyIsRefused(int levels) {
    String body = "[".repeat(levels) + "]".repeat(levels);
    assertThat(detail(http.put(CELL, body), 400, "too-deep")).contains("256");
  }

  @Test
  void anOversizeBodyIsRefused() {
    String body = "\"" + "x".repeat(24 << 20) + "\"";
    assertThat(detail(http.put(CELL, body), 413, "too-large")).contains("MiB");
  }

  @Test
  void keysAreLimitedInBytes() {
    String tooLong = "é".repeat(512) + "x";
    assertThat(detail(http.put(Http.cell("d", tooLong, "c"), "1"), 400, "bad-request"))
        .containsPattern("row.*1,?024");
    assertThat(
            detail(http.put(Http.cell("d", "r", "é".repeat(700) + "x"), "1"), 400, "bad-request"))
        .containsPattern("column.*1,?400");
    assertThat(http.put(Http.cell("d", "", "c"), "1").status()).isIn(400, 404);
  }

  @Test
  void aBadHeaderIsNamed() {
    assertThat(detail(http.put(CELL, "1", "If-Match", "latest"), 400, "bad-request"))
        .contains("If-Match");
    assertThat(detail(http.put(CELL, "1", "If-None-Match", "\"1"), 400, "bad-request"))
        .contains("If-None-Match");
    assertThat(detail(http.put(CELL, "1", "Idempotency-Key", "k".repeat(256)), 400, "bad-request"))
        .contains("255");
  }

  @ParameterizedTest
  @ValueSource(strings = {"100%", "%zz", "%4"})
  void aBrokenEscapeIsRefused(String row) throws IOException {
    assertThat(RawRequest.exchange(http.address(), "PUT /v1/datastores/d/rows/" + row + "/c", "1"))
        .startsWith("HTTP/1.1 400")
        .contains("bad-request");
  }

  /** Only the headers are foreign: each request goes to this test's node. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "Host: cellar.example",
        "Host: localhost.cellar.example",
        "Host: 127.0.0.1.cellar.example",
        "Origin: http://cellar.example",
        "Origin: http://localhost.cellar.example",
        "Origin: http://localhost:1",
        "Origin: null"
      })
  void aForeignHostOrOriginIsRefused(String header) throws IOException {
    for (String request : new String[] {"PUT " + CELL, "GET /v1/cluster"}) {
      assertThat(RawRequest.exchange(http.address(), request, "1", header))
          .startsWith("HTTP/1.1 403")
          .contains("foreign-origin");
    }
  }

  @Test
  void theNodesOwnNamesAreAccepted() throws IOException {
    for (String name : new String[] {"127.0.0.1", "localhost"}) {
      String host = http.address().replace("127.0.0.1", name);
      assertThat(
              RawRequest.exchange(
                  http.address(), "GET /v1/cluster", "", "Host: " + host, "Origin: http://" + host))
          .startsWith("HTTP/1.1 200");
    }
  }

  private static String detail(Reply reply, int status, String code) {
    String detail = reply.problem(status, code);
    assertThat(detail)
        .isNotBlank()
        .doesNotContain("Exception", "\tat ", "com.fasterxml", "`Stream");
    assertThat(reply.json().get("status").asInt()).isEqualTo(status);
    return detail;
  }
}
