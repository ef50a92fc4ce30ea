package dev.cellar.http.meters;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.InstantSource;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DatastoreLabelsTest {
  private final Meters meters = new Meters(InstantSource.system());

  @Test
  void onlySoManyDatastoresHaveSeriesAndADroppedOneMakesRoom() {
    for (int i = 0; i < Meters.MAX_DATASTORES + 5; i++) {
      get("d" + i);
    }
    assertThat(counts(meters.registry().scrape()))
        .hasSize(Meters.MAX_DATASTORES + 1)
        .anyMatch(it -> it.contains("(other)") && it.endsWith(" 5.0"));

    meters.retain(name -> !name.equals("d7"));
    get("new");
    assertThat(meters.registry().scrape()).contains("datastore=\"new\"").doesNotContain("\"d7\"");
  }

  @Test
  void aPageWithoutNamesKeepsTheTotals() {
    Stream.of("hidden1", "hidden2", "").forEach(this::get);
    String page = Meters.withoutDatastores(meters.registry().scrape());
    assertThat(page).doesNotContain("hidden").contains("le=\"+Inf\"} 3.0");
    assertThat(counts(page)).singleElement().asString().endsWith(" 3.0");
  }

  private void get(String datastore) {
    meters.request("GET", "/r", datastore, null, 200, 1);
  }

  private static Stream<String> counts(String page) {
    return page.lines().filter(it -> it.startsWith("cellar_http_requests_total"));
  }
}
