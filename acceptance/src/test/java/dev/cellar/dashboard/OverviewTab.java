package dev.cellar.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;

import dev.cellar.testkit.Http;
import dev.cellar.testkit.Parking;
import java.util.List;
import java.util.regex.Pattern;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;

/** The panels of the first page. */
interface OverviewTab extends Stage {
  @Test
  default void showsLagAndLeadsToDeadLetters() {
    String group = "/v1/datastores/orders/groups/billing";
    cluster().create("orders", "{\"partitions\":1}");
    first().put(group, "{\"from\":\"start\",\"maxAttempts\":1}").ok();
    first()
        .put("/v1/datastores/orders/indexes/byId", "{\"column\":\"c\",\"fields\":[\"id\"]}")
        .ok();
    first().put("/v1/queues/mail", "{\"maxAttempts\":1,\"partitions\":1}").ok();
    first().post("/v1/queues/mail/messages?key=ann", "1.50").ok();
    first().post("/v1/queues/mail/messages?key=ann", "2").ok();
    first().post("/v1/queues/mail/messages?delay=1h", "3").ok();
    List.of("a", "b", "c").forEach(row -> first().put(Http.cell("orders", row, "c"), "0.10").ok());
    Parking.failOne(first(), group, MARKUP);
    Parking.failOne(first(), "/v1/queues/mail", "bounced");
    first().post("/v1/queues/mail/poll", "{}").ok();

    page().navigate("/");
    assertThat(at("#lag tr:has-text('billing') td:nth-child(4)")).hasText("2");
    assertThat(at("#lag tr:has-text('byId')")).containsText("ready");
    at("#lag tr:has-text('billing') a").click();
    assertThat(at("#dead .problem")).hasText(MARKUP);
    assertThat(at("#dead pre")).hasText("0.10");
    at("#dead h3 a").click();
    assertThat(at("#browser h2")).hasText("orders › a › c");

    page().navigate("/");
    assertThat(at("#lag tr:has-text('mail') [data-label=Held]")).hasText("1");
    assertThat(at("#lag tr:has-text('mail') [data-label=Delayed]")).hasText("1");
    assertFits();
    at("#lag tr:has-text('mail') a").click();
    assertThat(at("#held")).hasText("1 message held behind these");
    assertThat(at("#dead article")).containsText(Pattern.compile("^ann.*bounced1\\.50"));
    assertFits();
  }

  @Test
  default void aLeaderlessDatastoreHasARingOfNodesAndAHistory() {
    cluster().create("carts", "{\"mode\":\"leaderless\",\"n\":2,\"r\":1,\"w\":2,\"partitions\":4}");
    String version =
        first().put(Http.cell("carts", "..", "c"), "1.0").ok().json().get("version").asText();
    page().navigate("/");
    page().getByLabel("Datastore").selectOption("carts");
    assertThat(at("#ring .ring-legend li b")).hasText(new String[] {"n1", "n2"});
    assertThat(at("#ring path")).hasCount(8);
    page().navigate("/#view=data&datastore=carts&row=..&column=c");
    assertThat(at("article")).containsText(Pattern.compile("Version " + version + ".*1\\.0"));
  }

  @Test
  default void aHundredNodesAndAThousandPartitionsFitThePage() {
    String nodes =
        items(
            100,
            i ->
                """
                {"id":"n%d","address":"db-%1$d.example:7070","rack":"r%d","zone":"","state":"%s",
                 "shard":"s%d","role":"follower"}\
                """
                    .formatted(i + 1, i % 10, i == 30 ? "dead" : "up", i % 33 + 1));
    String shards =
        items(
            33,
            i ->
                "{\"id\":\"s%d\",\"leader\":\"x\",\"partitions\":30,\"bytes\":1e10,\"load\":900}"
                    .formatted(i + 1));
    String partitions =
        items(
            1000,
            i ->
                "{\"id\":%d,\"shard\":\"s%d\",\"bytes\":%d,\"load\":1}"
                    .formatted(i, i % 33 + 1, 1000 * i));
    answer(
        "/v1/cluster",
        """
        {"healthy":true,"warnings":[{"code":"hot-key","severity":"notice","detail":"%s"}],"catalog":{"leader":"x"},
         "nodes":%s,"shards":%s,"moves":[]}\
        """
            .formatted(MARKUP, nodes, shards));
    answer("/partitions", "{\"partitioning\":\"range\",\"partitions\":%s}".formatted(partitions));
    answer("/v1/plan", "{\"steps\":[{\"kind\":\"move\",\"detail\":\"s1 is the fullest\"}]}");

    page().navigate("/");
    assertThat(at("#shards .node")).hasCount(100);
    assertThat(at("#shards tbody tr").first()).containsText(Pattern.compile("^s31.*dead"));
    assertThat(at("#ring path")).hasCount(1000);
    assertThat(at("#warnings li")).hasText("hot-key" + MARKUP);
    assertThat(at("#plan li")).hasText("moves1 is the fullest");
    Assertions.assertThat(at("main").boundingBox().height).isLessThan(1600);
    assertThat(at("#shards .address").first()).isHidden();
    assertFits();
  }

  @Test
  default void theGridTurnsDenseAfter24NodesAndPutsTroubleFirst() {
    for (int count : List.of(24, 25)) {
      answer("/v1/cluster", outage(count));
      page().navigate("about:blank");
      page().navigate("/");
      assertThat(at("#shards .node")).hasCount(count);
      assertThat(at("#shards .address:visible")).hasCount(count == 24 ? 24 : 0);
      assertThat(at("#shards tbody tr").first()).containsText(count == 24 ? "s1" : "s8no leader");
      assertThat(at("#shards .absence").first()).hasText("replaced in 4:08");
      assertThat(at("#totals")).containsText("size unknown");
      assertThat(at("#backup")).hasText("Backed up 5 min ago");
      assertThat(at("#warnings li").last()).isInViewport();
      Assertions.assertThat(
              at("#warnings .badge")
                  .evaluateAll("all => new Set(all.map((it) => getComputedStyle(it).color)).size"))
          .as("a colour for each severity")
          .isEqualTo(4);
      assertFits();
    }
  }

  @Test
  default void anElectionIsNoAlarm() {
    answer(
        "/v1/cluster",
        """
        {"healthy":false,"catalog":{"leader":null},"nodes":[],"shards":[],"moves":[],
         "warnings":[{"code":"no-catalog-leader","severity":"notice","detail":"electing"}]}
        """);
    page().navigate("/");
    assertThat(at("#health .busy")).hasText("Electing a leader");
    assertThat(at("#backup")).hasText("No backup yet");
  }

  @Test
  default void theFocusStaysInAPanelThatRedraws() {
    String lag =
        """
        {"groups":[],"indexes":[],"queues":[{"name":"q","lag":%d,"exact":true,"lagSeconds":1,"dead":1,"held":0,
         "delayed":3,"resting":2}]}
        """;
    answer("/v1/lag", lag.formatted(5));
    page().clock().install();
    page().navigate("/");
    at("#lag a").focus();
    answer("/v1/lag", lag.formatted(6));
    pollNow();
    assertThat(at("#lag td[data-label=Waiting]")).hasText("6");
    assertThat(at("#lag a")).isFocused();
    assertThat(at("#lag td[data-label=State]")).hasText("retrying 2 keys");
    assertThat(at("#lag td[data-label=Delayed]")).hasText("3");
  }

  /** A status in which two voters of s8 are silent. */
  private String outage(int count) {
    String nodes =
        items(
            count,
            i -> {
              String state =
                  i == 22 || i == 23
                      ? "\"suspect\",\"silentSeconds\":52,\"replaceInSeconds\":248"
                      : "\"up\"";
              return """
              {"id":"n%d","address":"db-%1$d.example:7070","rack":"%s","zone":"","state":%s,
               "shard":"s%d","role":"%s"}
              """
                  .formatted(
                      i + 1,
                      "abc".charAt(i % 3),
                      state,
                      i % 24 / 3 + 1,
                      i == 24 ? "standby" : i % 3 == 0 && i < 21 ? "leader" : "follower");
            });
    String shards =
        items(
            8,
            i ->
                "{\"id\":\"s%d\",\"partitions\":30,\"load\":900,%s}"
                    .formatted(
                        i + 1,
                        i == 7
                            ? "\"leader\":null,\"bytes\":null"
                            : "\"leader\":\"x\",\"bytes\":1e10"));
    return """
    {"healthy":false,"catalog":{"leader":"db-1.example:7070"},"nodes":%s,"shards":%s,"moves":[],
     "backup":{"time":"2027-01-01T00:00:00Z","ageSeconds":300},
     "warnings":[{"code":"no-leader","severity":"critical","detail":"s8 has no leader"},
      {"code":"node-suspect","severity":"serious","detail":"n23 has been silent for 52 s"},
      {"code":"node-suspect","severity":"serious","detail":"n24 has been silent for 52 s"},
      {"code":"under-replicated","severity":"serious","detail":"s8 has 1 of 3 live voters"},
      {"code":"low-reserve","severity":"warning","detail":"the reserve has 0 of 2 nodes"},
      {"code":"no-zone-spread","severity":"notice","detail":"a node in another zone would help"}]}
    """
        .formatted(nodes, shards);
  }
}
