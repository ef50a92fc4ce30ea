package dev.cellar.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;

import com.microsoft.playwright.Page;
import com.microsoft.playwright.options.ColorScheme;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Faults;
import dev.cellar.testkit.Faults.MoveStep;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import java.nio.file.Path;
import java.util.regex.Pattern;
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
class DashboardTest implements OverviewTab, DataTab, FindBox, SigningIn {
  private static final LocalCluster CLUSTER = new LocalCluster();

  private static final Faults FAULTS = new Faults();

  private static Chromium chromium;
  private static Path credentials;
  private static Http first;
  private static String second;
  private Page page;

  @BeforeAll
  static void start(@TempDir Path folder) {
    CLUSTER.wire(wiring -> wiring.withFaults(FAULTS));
    credentials = ClusterCredentials.create(folder.resolve("credentials")).folder();
    chromium = new Chromium(credentials.resolve("ca.pem"));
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
    assertThat(at("#events li:has-text('set replication') .actor")).hasText("by (anonymous)");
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
  void showsTheAgeOfTheLastBackup(@TempDir Path folder) {
    page.navigate("/");
    assertThat(at("#backup")).hasText("No backup yet");
    CLUSTER.create("saved", "{\"partitions\":1}");
    new Operator(CLUSTER).run("backup", folder.resolve("backup").toString());
    first.delete("/v1/datastores/saved").ok();
    assertThat(at("#backup")).hasText(Pattern.compile("Backed up \\d+ s ago"));
  }

  @Test
  @Order(3)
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
  @Order(Integer.MAX_VALUE - 1)
  void tellsOfASilenceAnUnknownSizeAndTheReturn() {
    CLUSTER.create("wide", "{\"partitions\":8}");
    turnTo("http://" + first.address());
    CLUSTER.stop(second);
    page.navigate("/");
    assertThat(at("#warnings li.critical").first()).containsText("s2 has no leader");
    assertThat(at("#warnings li.serious").first())
        .containsText(Pattern.compile("n2 .* silent for \\d+ s.* replacement in \\d min"));
    assertThat(at("#shards .absence")).hasText(Pattern.compile("replaced in \\d:\\d\\d"));
    assertThat(at("#events")).containsText("n2 (" + second + ") went silent");
    assertFits();
    at("#tab-data").click();
    assertThat(at("#datastores li:has-text('wide')")).containsText("size unknown");
    Assertions.assertThat(first.get("/v1/datastores/wide").ok().json().get("bytes").isNull())
        .isTrue();
    Assertions.assertThat(new Operator(CLUSTER).run("list")).containsPattern("wide .* unknown");

    CLUSTER.start(second);
    at("#tab-overview").click();
    assertThat(at("#events")).containsText("n2 (" + second + ") is back");
    Cluster.eventually()
        .until(() -> first.get("/v1/datastores/wide").json().path("bytes").isNumber());
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void saysWhenTheCatalogHasNoLeaderAndWhenItsNodeIsGone() {
    CLUSTER.stop(first.address());
    page.navigate("/");
    assertThat(at("#warnings")).containsText("no-catalog-leader");
    assertThat(at("#shards [data-shard=s1] .node")).containsText("unknown");
    assertThat(at("#throughput")).containsText("Without 1 node that did not answer");

    assertThat(at("#health")).containsText("Unhealthy");
    assertThat(at("#warnings .critical")).containsText("cellar recover catalog");

    CLUSTER.stop(second);
    assertThat(at("#offline")).isVisible();
    assertThat(at("#shards .stale .node")).hasCount(2);
  }

  /** Returns the shard that the key is on so far. */
  private static String pin(String shard) {
    String body = "{\"shard\":\"%s\"}".formatted(shard);
    return first.put("/v1/datastores/trips/pins/big", body).ok().json().get("shard").asText();
  }

  @Override
  public LocalCluster cluster() {
    return CLUSTER;
  }

  @Override
  public Http first() {
    return first;
  }

  @Override
  public Page page() {
    return page;
  }

  @Override
  public void turnTo(String url) {
    page = chromium.page(url);
  }

  @Override
  public Path trustedCredentials() {
    return credentials;
  }
}
