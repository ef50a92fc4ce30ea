package dev.cellar.feed;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.consumer.FeedCluster;
import dev.cellar.http.PageCursors;
import dev.cellar.model.TokenRange;
import dev.cellar.testkit.Http;
import dev.cellar.util.Times;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class ChangeFeedTest extends FeedCluster {
  @BeforeAll
  static void startCluster() {
    start(null);
  }

  @Test
  void showsPutsPatchesAndDeletesInOrderWithStableIds() {
    create(4);
    String cell = Http.cell(name, "r", "BASE");
    http.put(cell, "{\"a\":1.50}").ok();
    http.patch(cell, "{\"b\":2}").ok();
    http.delete(cell).ok();

    Http.Reply reply = http.get(changes("from=start")).ok();
    JsonNode all = reply.json().get("changes");
    assertThat(all).extracting(it -> it.get("version").asInt()).containsExactly(1, 2, 3);
    assertThat(reply.text()).contains("{\"a\":1.50}", "{\"a\":1.50,\"b\":2}");
    assertThat(all.get(2).get("deleted").asBoolean()).isTrue();
    assertThat(all.findValuesAsText("id")).doesNotHaveDuplicates();
    assertThat(read("from=" + all.get(1).get("time").asText()).get("changes"))
        .containsExactly(all.get(1), all.get(2));
    assertThat(read("from=now").get("changes")).isEmpty();
  }

  @Test
  void aCursorThatIsTooLongForAUrlGoesInABody() {
    create(1);
    long id =
        PageCursors.decode("cursor", read("from=now").get("cursor").asText(), FeedCursor.class)
            .datastore();
    List<FeedCursor.Span> spans = new ArrayList<>();
    long now = Times.micros(Instant.now()) - 60_000_000;
    TokenRange.evenly(8000)
        .forEach(range -> spans.add(new FeedCursor.Span(range, now + spans.size(), 0)));
    String cursor = PageCursors.encode(FeedCursor.of(id, spans));

    assertThat(cursor.length()).isGreaterThan(128 << 10);
    String body = "{\"cursor\":\"" + cursor + "\"}";
    assertThat(http.post(changes("limit=1"), body).ok().json().get("caughtUp").asBoolean())
        .isTrue();
  }

  @Test
  void aCursorMissesAndRepeatsNothingThroughSplitsAndMoves() {
    create(3);
    putAll("BASE", numbered("r%d:1", 60));
    JsonNode page = read("from=start&limit=25");
    List<String> seen = new ArrayList<>(bodies(page));
    splitAt("r1");
    putAll("BASE", numbered("r%d:2", 60));
    move("r7");
    putAll("BASE", numbered("r%d:3", 60));
    do {
      page = after(page, "&limit=7");
      assertThat(bodies(page)).hasSizeLessThanOrEqualTo(7);
      seen.addAll(bodies(page));
    } while (!page.get("caughtUp").asBoolean());

    assertThat(seen).hasSize(180);
    for (String row : numbered("r%d:", 60)) {
      assertThat(seen.stream().filter(it -> it.startsWith(row)))
          .containsExactly(row + 1, row + 2, row + 3);
    }
  }

  @Test
  void aLongPollWakesForAChangeOnEitherShard() {
    create(8);
    JsonNode page = read("from=now");
    for (String shard : List.of("s1", "s2")) {
      String row =
          numbered("r%d", 99).stream()
              .filter(it -> shardOf(it).equals(shard))
              .findAny()
              .orElseThrow();
      JsonNode empty = after(page, "&wait=50ms");
      assertThat(bodies(empty)).isEmpty();
      var waiting =
          CompletableFuture.supplyAsync(
              () -> after(empty, "&wait=60s"), Thread::startVirtualThread);
      after(empty, "&wait=50ms");
      put(row);
      page = waiting.join();
      assertThat(bodies(page)).containsExactly(row);
    }
  }

  @Test
  void anEmptyPollAdvancesTheCursor() {
    create(2);
    JsonNode first = read("from=now");
    eventually().until(() -> !after(first, "").get("cursor").equals(first.get("cursor")));
  }

  @Test
  void aCursorBehindThePurgeMarkIsRefusedButTheStartIsNot() {
    create(1);
    put("a", "b", "c", "d", "e");
    JsonNode early = read("from=start&limit=1");
    remove("c");

    http.get(changes("cursor=" + early.get("cursor").asText())).problem(410, "purged");
    String time = early.at("/changes/0/time").asText();
    http.get(changes("from=" + time)).problem(410, "purged");
    http.put("/v1/datastores/" + name + "/groups/g", "{\"from\":\"" + time + "\"}")
        .problem(410, "purged");

    JsonNode first = read("from=start&limit=1");
    JsonNode second = after(first, "&limit=1");
    assertThat(bodies(second)).containsExactly("b");
    assertThat(bodies(after(second, ""))).containsExactly("d", "e");
    remove("d");
    http.get(changes("cursor=" + second.get("cursor").asText())).problem(410, "purged");
  }

  @Test
  void refusesWhatItCannotRead() {
    create(1);
    String cursor = read("from=now").get("cursor").asText();
    for (String query :
        List.of(
            "", "from=yesterday", "cursor=abc", "from=now&cursor=" + cursor, "from=now&wait=2m")) {
      http.get(changes(query)).problem(400, "bad-request");
    }
    http.delete("/v1/datastores/" + name).ok();
    create(1);
    assertThat(http.get(changes("cursor=" + cursor)).problem(400, "bad-request"))
        .contains("another datastore");
  }

  private String changes(String query) {
    return "/v1/datastores/" + name + "/changes?" + query;
  }

  private JsonNode read(String query) {
    return http.get(changes(query)).ok().json();
  }

  private JsonNode after(JsonNode page, String more) {
    return read("cursor=" + page.get("cursor").asText() + more);
  }

  private static List<String> bodies(JsonNode page) {
    return page.get("changes").valueStream().map(it -> it.get("body").asText()).toList();
  }
}
