package dev.cellar.dashboard;

import com.fasterxml.jackson.databind.JsonNode;
import com.microsoft.playwright.Page;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Faults;
import dev.cellar.testkit.Faults.MoveStep;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Parking;
import dev.cellar.util.Deadline;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Takes the picture in the docs, of a real cluster under made-up load. The suite leaves it out; run
 * it with {@code -Dtest=Picture}.
 */
class Picture {
  private static final String TRIPS = "/v1/datastores/trips";
  private static final String BILLING = TRIPS + "/groups/billing";
  private static final List<String> CITIES = List.of("Pune", "Lagos", "Lyon", "Quito", "Osaka");

  private final Random random = new Random(1);
  private volatile boolean taken;

  @Test
  void take() {
    Faults faults = new Faults();
    try (LocalCluster cluster = new LocalCluster();
        Chromium chromium = new Chromium();
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      try {
        cluster.wire(wiring -> wiring.withFaults(faults));
        grow(cluster, "a", "b", "c", "a");
        cluster.awaitHealthy(1);
        define(cluster.http());
        Deadline charted = Deadline.inMillis(66_000);
        threads.execute(() -> repeat(() -> cluster.http().post(TRIPS + "/batch", batch(30, 0.25))));
        Parking.failOne(cluster.http(), BILLING, "the card has expired");
        threads.execute(() -> repeat(() -> consume(cluster.http())));
        charted.pause(20_000);

        // A second shard forms, and its last moves are held for the picture.
        grow(cluster, "b", "c", "b");
        Cluster.eventually().until(() -> cluster.status().at("/shards/1/partitions").asInt() >= 8);
        faults.hold(MoveStep.BEGUN);
        charted.pause(66_000);
        shoot(chromium.page(cluster.url()));
      } finally {
        taken = true;
        faults.resume(MoveStep.BEGUN);
      }
    }
  }

  private static void grow(LocalCluster cluster, String... racks) {
    List.of(racks).forEach(rack -> cluster.add(options -> options.located(rack, "")));
  }

  private static void define(Http http) {
    http.put(TRIPS, "{\"shardKeyDelimiter\":\"/\"}").ok();
    http.put(BILLING, "{\"from\":\"start\",\"maxAttempts\":1}").ok();
    http.put(TRIPS + "/indexes/by-city", "{\"column\":\"BASE\",\"fields\":[\"city\"]}").ok();
    http.put("/v1/queues/receipts", "{\"partitions\":2}").ok();
  }

  private static void shoot(Page page) {
    page.navigate("/");
    page.waitForCondition(() -> page.getByText("Loading…").count() == 0);
    page.screenshot(
        new Page.ScreenshotOptions()
            .setFullPage(true)
            .setPath(Path.of(System.getProperty("cellar.root"), "docs", "dashboard.png")));
  }

  private static void consume(Http http) {
    JsonNode receipt = http.post(BILLING + "/poll", "{\"max\":500}").json().path("receipt");
    if (receipt.isTextual()) {
      http.post(BILLING + "/ack", "{\"receipt\":" + receipt + "}");
    }
  }

  private void repeat(Runnable work) {
    while (!taken) {
      Deadline next = Deadline.inMillis(50);
      work.run();
      next.pause(50);
    }
  }

  private String batch(int operations, double writes) {
    return IntStream.range(0, operations)
        .mapToObj(_ -> operation(random.nextDouble() < writes))
        .collect(Collectors.joining(",", "{\"operations\":[", "]}"));
  }

  private String operation(boolean writes) {
    String cell =
        "\"row\":\"fleet%d/trip%d\",\"column\":\"BASE\""
            .formatted(random.nextInt(400), random.nextInt(20));
    return writes
        ? """
        {"op":"put",%s,"body":{"city":"%s","fare":%d.%d0,"route":"%s"}}\
        """
            .formatted(
                cell,
                CITIES.get(random.nextInt(CITIES.size())),
                random.nextInt(4, 60),
                random.nextInt(10),
                "NE".repeat(random.nextInt(50, 400)))
        : "{\"op\":\"get\"," + cell + "}";
  }
}
