package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static dev.cellar.testkit.Http.cell;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Http.Reply;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * Keys and bodies come back exactly as they were sent. The shard has a replica on each engine, and
 * each replica is read by itself.
 */
class FidelityTest {
  private static final String STALE = "?consistency=stale";
  private static final int MAX_BODY = 16 << 20;

  private static LocalCluster cluster;
  private static Http http;

  @BeforeAll
  static void start() {
    cluster = new LocalCluster();
    for (Engine engine : DatabaseServer.engines().reversed()) {
      cluster.add(options -> options.withDatabase(DatabaseServer.shared(engine).newDatabaseUrl()));
    }
    cluster.add(3 - cluster.addresses().size());
    assertThat(cluster.awaitHealthy(1).findValuesAsText("engine"))
        .contains("sqlite")
        .containsAll(DatabaseServer.engines().stream().map(Engine::toString).toList());
    cluster.create("d", "{\"partitions\":1}");
    http = cluster.http();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void keysAreComparedByteForByte() {
    List<String> keys =
        List.of(
            "key",
            "KEY",
            "key ",
            " key",
            "key\0",
            "caf\u00e9",
            "cafe\u0301",
            "cafe",
            "ß",
            "ss",
            "a/b",
            "/",
            "%",
            "%2F",
            "100%25",
            "a+b",
            "a b",
            "?",
            "a?b=c#d",
            ".",
            "..",
            "a.b",
            "'",
            "\"",
            "'; DROP TABLE cells; --",
            "\\",
            "_",
            "a\r\nb",
            "😀",
            "😁",
            "history",
            "é".repeat(512));
    cluster.create("keys", "{}");
    for (int i = 0; i < keys.size(); i++) {
      http.put(cell("keys", keys.get(i), keys.get(i)), "" + i, "If-None-Match", "*").ok();
      http.put(cell("d", "columns", keys.get(i)), "" + i, "If-None-Match", "*").ok();
      http.put(cell("d", keys.get(i), "c"), "" + i, "If-None-Match", "*").ok();
    }
    assertThat(http.get("/v1/datastores/d/rows/a+b/c").ok().json().asInt())
        .isEqualTo(keys.indexOf("a+b"));

    onEachReplica(replica -> {
      for (int i = 0; i < keys.size(); i++) {
        assertThat(local(replica, cell("d", keys.get(i), "c")).text()).isEqualTo("" + i);
      }
      assertThat(replica.list("/v1/datastores/d/rows/columns" + STALE + "&limit=3", "cells"))
          .map(entry -> entry.get("column").asText())
          .containsExactlyInAnyOrderElementsOf(keys)
          .isSortedAccordingTo(
              (a, b) -> Arrays.compareUnsigned(a.getBytes(UTF_8), b.getBytes(UTF_8)));
      assertThat(replica.list("/v1/datastores/keys/rows" + STALE + "&limit=3", "cells"))
          .map(entry -> entry.get("row").asText())
          .containsExactlyInAnyOrderElementsOf(keys);
    });
  }

  @Test
  void numbersKeepTheirDigitsThroughPutAndPatch() {
    String path = cell("d", "numbers", "c");
    String numbers = "[9007199254740993,1.10,123456789012345678901234567890,-0.0,1E+400]";
    http.put(path, "{\"put\":" + numbers + ",\"price\":1.10}").ok();
    http.patch(path, "{\"patched\":" + numbers + ",\"id\":9007199254740993}").ok();

    String expected =
        "{\"put\":%s,\"price\":1.10,\"patched\":%s,\"id\":9007199254740993}"
            .formatted(numbers, numbers);
    onEachReplica(replica -> {
      assertThat(local(replica, path).text()).isEqualTo(expected);
      assertThat(local(replica, path + "/history").text()).contains(expected);
    });
  }

  @Test
  void aBodyMayNest256Levels() {
    String body = "{\"a\":".repeat(256) + "1" + "}".repeat(256);
    String path = cell("d", "deep", "c");
    http.put(path, body).ok();
    http.patch(path, body).ok();
    String put = "{\"op\":\"put\",\"row\":\"deep\",\"column\":\"c\",\"body\":" + body + "}";
    http.post("/v1/datastores/d/batch", "{\"operations\":[" + put + "]}").ok();
    assertThat(http.list(path + "/history", "cells"))
        .map(entry -> entry.get("body").toString())
        .containsExactly(body, body, body);
  }

  @Test
  void everyValidJsonTextComesBackByteForByte() throws IOException {
    Map<String, byte[]> bodies = new LinkedHashMap<>();
    try (DirectoryStream<Path> files =
        Files.newDirectoryStream(Folders.sharedData("conformance/json-valid"), "*.json")) {
      for (Path file : files) {
        bodies.put(cell("d", "valid", file.getFileName().toString()), Files.readAllBytes(file));
      }
    }
    assertThat(bodies).hasSize(105);
    bodies.forEach((path, body) -> http.send("PUT", path, body).ok());
    onEachReplica(replica ->
        bodies.forEach(
            (path, body) -> assertThat(local(replica, path).body()).as(path).isEqualTo(body)));
    assertThat(http.list("/v1/datastores/d/rows/valid", "cells")).hasSize(105);
  }

  @Test
  void mergePatchesFollowTheExamplesOfRfc7396() throws IOException {
    Path file = Folders.sharedData("conformance/merge-patch/rfc7396-test-cases.json");
    String path = cell("d", "patched", "c");
    int checked = 0;
    for (JsonNode group : Http.parse(Files.readString(file))) {
      for (JsonNode example : group.get("cases")) {
        http.put(path, group.get("given").toString()).ok();
        http.patch(path, example.get("patch").toString()).ok();
        assertThat(http.get(path).ok().json()).as("%s", group).isEqualTo(example.get("result"));
        checked++;
      }
    }
    assertThat(checked).isEqualTo(15);
  }

  /** MySQL cannot sort rows this large in its stock sort buffer, so history must use an index. */
  @Test
  void twentyVersionsOfOneMegabyteReadBackThroughHistory() {
    String path = cell("d", "large versions", "c");
    List<String> bodies = IntStream.range(0, 20).mapToObj(i -> text(1_000_000, i)).toList();
    bodies.forEach(body -> http.put(path, body).ok());

    onEachReplica(replica -> {
      List<JsonNode> history = replica.list(path + "/history" + STALE, "cells").reversed();
      assertThat(history.size()).isEqualTo(20);
      for (int i = 0; i < 20; i++) {
        assertSameText(history.get(i).get("body").toString(), bodies.get(i));
      }
    });
  }

  /**
   * It is over stock MariaDB's packet limit, and over the entry size that unseats a Ratis leader.
   */
  @Test
  void theLargestBodyReachesThreeReplicasAndOneByteMoreIsRefused() {
    String path = cell("d", "largest", "c");
    String body = text(MAX_BODY, 1);
    assertThat(http.put(path, body).ok().json().get("version").asInt()).isOne();
    http.put(path, text(MAX_BODY + 1, 2)).problem(413, "too-large");

    onEachReplica(replica -> assertSameText(local(replica, path).text(), body));
    assertThat(http.get(path).ok().header("Cellar-Version")).isEqualTo("1");
  }

  @Test
  void aPatchCannotGrowABodyPastTheLimit() {
    String path = cell("d", "growing", "c");
    http.put(path, "{\"a\":" + text(MAX_BODY / 2, 1) + "}").ok();
    http.patch(path, "{\"b\":" + text(MAX_BODY / 2, 2) + "}").problem(413, "too-large");
    assertThat(http.get(path).ok().header("Cellar-Version")).isEqualTo("1");
  }

  /** Runs the check on each replica, once that has applied all writes so far. */
  private static void onEachReplica(Consumer<Http> check) {
    String marker = cell("d", "marker", "c");
    String etag = http.put(marker, "0").ok().header("ETag");
    for (String address : cluster.addresses()) {
      Http replica = cluster.http(address);
      eventually().until(() -> etag.equals(replica.get(marker + STALE).header("ETag")));
      check.accept(replica);
    }
  }

  private static Reply local(Http replica, String path) {
    Reply reply = replica.get(path + STALE).ok();
    assertThat(reply.header("Cellar-Forwarded")).isNull();
    return reply;
  }

  /** Keeps megabytes out of a failure's message. */
  private static void assertSameText(String actual, String expected) {
    assertThat(Arrays.mismatch(actual.getBytes(UTF_8), expected.getBytes(UTF_8)))
        .as("the first byte that differs")
        .isEqualTo(-1);
  }

  /** A JSON string of this many bytes. Its letters are random, so a misplaced chunk shows. */
  private static String text(int bytes, int seed) {
    StringBuilder text = new StringBuilder(bytes).append('"');
    new Random(seed).ints(bytes - 2, 'a', 'z' + 1).forEach(text::appendCodePoint);
    return text.append('"').toString();
  }
}
