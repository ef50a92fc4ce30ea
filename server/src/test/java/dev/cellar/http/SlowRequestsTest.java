package dev.cellar.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SlowRequestsTest {
  private final SlowRequests log = new SlowRequests();

  @Test
  void aFloodIsCountedAndNotLogged() {
    assertThat(Stream.generate(() -> log.line(slow(null), 0)).limit(50).filter(Optional::isPresent))
        .hasSize(10);
    assertThat(log.line(slow(null), 1_000_000_000).orElseThrow()).contains("\"skipped\":40");
  }

  @Test
  void onlyAWellFormedTraceparentIsLogged() {
    String parent = "00-" + "a".repeat(32) + "-" + "b".repeat(16) + "-01";
    assertThat(log.line(slow(parent), 0).orElseThrow())
        .contains(parent, "\"spent\":{\"database\":1500.0}");
    assertThat(log.line(slow(parent + "\nERROR forged"), 0).orElseThrow())
        .doesNotContain("traceparent", "forged");
  }

  private static SlowRequests.Slow slow(String traceparent) {
    Route route = Route.of("GET /r", Route.Access.READ, _ -> Response.NO_CONTENT);
    return new SlowRequests.Slow(
        route,
        "d",
        200,
        "app",
        traceparent,
        1_500_000_000,
        Map.of("database", 1_500_000_000L, "queued", 5L));
  }
}
