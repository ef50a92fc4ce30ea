package dev.cellar.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static java.util.stream.Collectors.joining;

import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Route;
import com.microsoft.playwright.options.ColorScheme;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.Faults;
import dev.cellar.testkit.Faults.MoveStep;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Parking;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** The dashboard in a real browser. It is served by the second node, and fed through the first. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DashboardTest {
  private static final String MARKUP = "<img src=x onerror=alert(1)></td><b>&amp;";
  private static final LocalCluster CLUSTER = new LocalCluster();

  private static final Faults FAULTS = new Faults();

  private static Chromium chromium;
  private static Http first;
  private static String second;
  private Page page;

  @BeforeAll
  static void start() {
    CLUSTER.wire(wiring -> wiring.withFaults(FAULTS));
    chromium = new Chromium();
    first = CLUSTER.http(CLUSTER.add(options -> options.located("east", "")));
    CLUSTER.settings("{\"replication\":1,\"reserve\":0}");
    CLUSTER.closeMoveWindow();
    second = CLUSTER.add(options -> options.located("west", ""));
    CLUSTER.awaitHealthy(2);
  }

  @AfterAll
  static void stop() {
    CLUSTER.close();
    chromium.close();
  }

  @BeforeEach
  void open() {
    page = chromium.page("http://" + second);
  }

  @AfterEach
  void nothingWentWrongOrLeftTheNode() {
    Assertions.assertThat(chromium.finish()).isEmpty();
  }

  @Test
  @Order(1)
  void aNewClusterShowsItsNodesByRackAndSaysWhatIsEmpty() {
    String policy = page.navigate("/").headerValue("Content-Security-Policy");
    Assertions.assertThat(policy).contains("default-src 'none'").doesNotContain("unsafe", "*");
    assertThat(at("#health")).hasText("Healthy");
    assertThat(at("#shards thead th")).hasText(new String[] {"Shard", "Rack east", "Rack west"});
    assertThat(at("#shards [data-shard=s1] td").nth(0)).containsText("n1leader");
    assertThat(at("#shards [data-shard=s2] td").nth(0)).isEmpty();
    assertThat(at("#shards [data-shard=s2] td").nth(1)).containsText("n2leader" + second);
    assertThat(at("#events")).containsText("n2 joined at " + second);
    assertThat(at("#ring")).containsText("no datastore yet");
    assertThat(at("#moves")).containsText("No partition is moving");
    assertThat(at("#lag")).containsText("no consumer group");

    assertThat(at("body")).hasCSS("background-color", "rgb(244, 244, 242)");
    page.emulateMedia(new Page.EmulateMediaOptions().setColorScheme(ColorScheme.DARK));
    assertThat(at("body")).hasCSS("background-color", "rgb(19, 20, 23)");
    first.get("/dashboard/absent.js").problem(404, "not-found");
    first.get("/dashboard/..%2Fopenapi.yaml").problem(404, "not-found");
  }

  @Test
  @Order(2)
  void showsTheRingAMoveAndAnotherNodesTraffic() {
    CLUSTER.create("trips", "{\"partitions\":2}");
    first.put(Http.cell("trips", "big", "c"), "\"" + "x".repeat(300_000) + "\"").ok();
    FAULTS.hold(MoveStep.BEGUN);
    try {
      // Whichever shard has the key, one of these sends it away.
      String home = pin("s1");
      if (home.equals("s1")) {
        pin("s2");
      }
      page.navigate("/");
      assertThat(at("#moves")).containsText(Pattern.compile("trips · \\d+" + home + "→s.copying"));
      assertThat(at("#ring .moving").first()).isAttached();
      assertThat(at("#ring .ring-legend")).containsText(Pattern.compile("up to 29\\d KiB"));
      assertThat(at("#ring path")).hasCount(4);
      assertThat(at("#throughput .line.writes")).hasCount(1);
      assertThat(at("#latency .line.p99Millis").first()).isAttached();
    } finally {
      FAULTS.resume(MoveStep.BEGUN);
    }
    assertThat(at("#events")).containsText("pinned");
  }

  @Test
  void anyKeyLeadsToItsHistoryAndIsShownAsText() {
    List<String> keys = List.of(".", "..", "a/../b", "50% + a&b=c#d?", " é😀 ", MARKUP);
    CLUSTER.create("keys", "{\"partitioning\":\"range\"}");
    keys.forEach(key -> first.put(Http.cell("keys", key, key), "\"" + key + "\"").ok());
    first.put(Http.cell("keys", "line\nbreak\u202e", "c"), "1").ok();
    page.navigate("/#view=data");
    at("#datastores").getByText("keys").click();
    assertThat(at("#browser tbody")).containsText("line\\u{a}break\\u{202e}");
    for (String key : keys) {
      page.locator("#browser td:first-child")
          .getByText(key, new Locator.GetByTextOptions().setExact(true))
          .click();
      assertThat(at("#browser tbody tr")).hasCount(1);
      at("#browser td:nth-child(2) a").click();
      Assertions.assertThat(at("#browser pre").textContent()).isEqualTo("\"" + key + "\"");
      Assertions.assertThat(at("#browser h2").textContent())
          .isEqualTo("keys › " + key + " › " + key);
      assertThat(at("main img, main b")).hasCount(0);
      at("#browser h2 a").first().click();
    }
  }

  @Test
  void aHistoryKeepsEveryDigitAndComesInPages() throws IOException {
    String body =
        """
        {"id":12345678901234567890123, "price":1.10,"2":1E400,"1":-0.0,
         "body":{"body":[[],{}]},"id":"\\\\\\"},\\u00e9\\\\"}\
        """;
    String cell = Http.cell("exact", "r", "c");
    CLUSTER.create("exact", "{\"partitions\":1}");
    IntStream.range(0, 9).forEach(_ -> first.put(cell, "9007199254740993").ok());
    first.put(cell, "[" + "1,".repeat(500_000) + "1]").ok();
    first.put(cell, body).ok();
    first.delete(cell).ok();

    page.navigate("/#view=data&datastore=exact");
    assertThat(at("#browser")).containsText("no live cell");
    page.getByLabel("Row key").fill("r");
    page.getByLabel("Column").fill("c");
    page.keyboard().press("Enter");
    assertThat(at("article").nth(0)).containsText("Version 12deleted");
    Assertions.assertThat(at("article pre").nth(0).textContent())
        .isEqualTo(
            """
            {
              "id": 12345678901234567890123,
              "price": 1.10,
              "2": 1E400,
              "1": -0.0,
              "body": {
                "body": [
                  [],
                  {}
                ]
              },
              "id": "\\\\\\"},\\u00e9\\\\"
            }\
            """);
    Path saved = page.waitForDownload(() -> page.getByText("Download").first().click()).path();
    Assertions.assertThat(Files.readString(saved)).isEqualTo(body);
    assertThat(at("article").nth(2)).containsText("only the start of 1,000,003 characters");
    page.getByText("Next").click();
    assertThat(at("article pre")).hasText(new String[] {"9007199254740993", "9007199254740993"});
    page.getByText("Previous").click();
    assertThat(at("article")).hasCount(10);

    page.navigate("/#view=data&datastore=absent");
    assertThat(at("#browser .problem")).containsText("absent");
  }

  @Test
  void showsLagAndLeadsToDeadLetters() {
    String group = "/v1/datastores/orders/groups/billing";
    CLUSTER.create("orders", "{\"partitions\":1}");
    first.put(group, "{\"from\":\"start\",\"maxAttempts\":1}").ok();
    first.put("/v1/datastores/orders/indexes/byId", "{\"column\":\"c\",\"fields\":[\"id\"]}").ok();
    first.put("/v1/queues/mail", "{\"maxAttempts\":1,\"partitions\":1}").ok();
    first.post("/v1/queues/mail/messages", "1.50").ok();
    List.of("a", "b", "c").forEach(row -> first.put(Http.cell("orders", row, "c"), "0.10").ok());
    Parking.failOne(first, group, MARKUP);
    Parking.failOne(first, "/v1/queues/mail", "bounced");

    page.navigate("/");
    assertThat(at("#lag tr:has-text('billing') td:nth-child(4)")).hasText("2");
    assertThat(at("#lag tr:has-text('byId')")).containsText("ready");
    at("#lag tr:has-text('billing') a").click();
    assertThat(at("#dead .problem")).hasText(MARKUP);
    assertThat(at("#dead pre")).hasText("0.10");
    at("#dead h3 a").click();
    assertThat(at("#browser h2")).hasText("orders › a › c");

    page.navigate("/");
    at("#lag tr:has-text('mail') a").click();
    assertThat(at("#dead article")).containsText(Pattern.compile("without a key.*bounced1\\.50"));
  }

  @Test
  void aLeaderlessDatastoreHasARingOfNodesAndAHistory() {
    CLUSTER.create("carts", "{\"mode\":\"leaderless\",\"n\":2,\"r\":1,\"w\":2,\"partitions\":4}");
    String version =
        first.put(Http.cell("carts", "..", "c"), "1.0").ok().json().get("version").asText();
    page.navigate("/");
    page.getByLabel("Datastore").selectOption("carts");
    assertThat(at("#ring .ring-legend li b")).hasText(new String[] {"n1", "n2"});
    assertThat(at("#ring path")).hasCount(8);
    page.navigate("/#view=data&datastore=carts&row=..&column=c");
    assertThat(at("article")).containsText(Pattern.compile("Version " + version + ".*1\\.0"));
  }

  @Test
  void aHundredNodesAndAThousandPartitionsFitThePage() {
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
        {"healthy":true,"warnings":[{"code":"hot-key","detail":"%s"}],"catalog":{"leader":"x"},
         "nodes":%s,"shards":%s,"moves":[]}\
        """
            .formatted(MARKUP, nodes, shards));
    answer("/partitions", "{\"partitioning\":\"range\",\"partitions\":%s}".formatted(partitions));
    answer("/v1/plan", "{\"steps\":[{\"kind\":\"move\",\"detail\":\"s1 is the fullest\"}]}");

    page.navigate("/");
    assertThat(at("#shards .node")).hasCount(100);
    assertThat(at("#shards tbody tr").first()).containsText(Pattern.compile("^s31.*dead"));
    assertThat(at("#ring path")).hasCount(1000);
    assertThat(at("#warnings li")).hasText("hot-key" + MARKUP);
    assertThat(at("#plan li")).hasText("moves1 is the fullest");
    Assertions.assertThat(at("main").boundingBox().height).isLessThan(1600);
    for (int width : List.of(1440, 400)) {
      page.setViewportSize(width, 900);
      Assertions.assertThat(page.evaluate("document.documentElement.scrollWidth")).isEqualTo(width);
    }
  }

  @Test
  void asksForATokenUntilItGetsOneThatWorks(@TempDir Path folder) {
    ClusterCredentials credentials = ClusterCredentials.create(folder.resolve("credentials"));
    try (LocalCluster secured = new LocalCluster()) {
      String address = secured.add(it -> it.secured(NodeOptions.Security.of(credentials.folder())));
      secured.create("mine", "{\"partitions\":1}");
      String token = token(secured, "viewer", "null");
      page = chromium.page("https://" + address);
      page.navigate("/");
      at("#token").fill("cellar_wrong");
      at("#token").press("Enter");
      assertThat(at("#token-problem")).isVisible();
      at("#token").fill(" " + token + " ");
      at("#token").press("Enter");
      assertThat(at("#shards .node")).containsText(address);
      page.reload();
      assertThat(at("#lag")).containsText("no consumer group");
      assertThat(at("dialog")).isHidden();

      secured.http().delete("/v1/tokens/viewer").ok();
      at("#token").fill(token(secured, "limited", "[\"mine\"]"));
      at("#token").press("Enter");
      page.reload();
      assertThat(at("#events .problem")).isVisible();
      assertThat(at("#ring path")).hasCount(1);
    }
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void saysWhenTheCatalogHasNoLeaderAndWhenItsNodeIsGone() {
    CLUSTER.stop(first.address());
    page.navigate("/");
    assertThat(at("#warnings")).containsText("no-catalog-leader");
    assertThat(at("#health")).containsText("Unhealthy");
    assertThat(at("#shards [data-shard=s1] .node")).containsText("unknown");
    assertThat(at("#throughput")).containsText("Without 1 node that did not answer");

    CLUSTER.stop(second);
    assertThat(at("#offline")).isVisible();
    assertThat(at("#shards .stale .node")).hasCount(2);
  }

  /** Returns the shard that the key is on so far. */
  private static String pin(String shard) {
    String body = "{\"shard\":\"%s\"}".formatted(shard);
    return first.put("/v1/datastores/trips/pins/big", body).ok().json().get("shard").asText();
  }

  private static String token(LocalCluster cluster, String name, String datastores) {
    String body =
        "{\"name\":\"%s\",\"role\":\"read\",\"datastores\":%s}".formatted(name, datastores);
    return cluster.http().post("/v1/tokens", body).ok().json().get("token").asText();
  }

  private Locator at(String selector) {
    return page.locator(selector);
  }

  private void answer(String path, String json) {
    page.route(
        url -> url.contains(path),
        route -> route.fulfill(new Route.FulfillOptions().setBody(json)));
  }

  private static String items(int count, IntFunction<String> item) {
    return IntStream.range(0, count).mapToObj(item).collect(joining(",", "[", "]"));
  }
}
