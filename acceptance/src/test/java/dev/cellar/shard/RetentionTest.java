package dev.cellar.shard;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.StoredRows;
import dev.cellar.util.Times;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.SimpleTimeZone;
import java.util.TimeZone;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Expiry, keepVersions and erasure, as users see them and as three replicas store them. */
class RetentionTest {
  private static LocalCluster cluster;
  private static Http http;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.of(3, DatabaseServer.preferredEngine());
    cluster.awaitHealthy(1);
    http = cluster.http();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @AfterEach
  void purgeAgain() {
    cluster.settings("{\"purgeRate\":null}");
  }

  @Test
  void anExpiredCellIsAbsentEverywhereBeforeItIsPurged() {
    cluster.settings("{\"purgeRate\":\"off\"}");
    cluster.create("sessions", "{}");
    String cell = Http.cell("sessions", "s", "c");
    long first = http.put(cell, "\"old\"").ok().json().get("position").asLong();
    String etag = http.put(cell + "?ttl=1s", "{\"a\":1}").ok().header("ETag");
    http.put(Http.cell("sessions", "s", "kept") + "?ttl=1h", "1").ok();

    eventually().until(() -> http.get(cell).status() == 404);
    for (String address : cluster.addresses()) {
      eventually()
          .until(() -> cluster.http(address).get(cell + "?consistency=stale").status() == 404);
    }
    http.get(cell + "?version=2").problem(404, "cell-not-found");
    http.get(cell + "?version=1").ok();
    http.get(cell + "?asOf=" + Times.format(first)).ok();
    assertThat(versions(cell)).containsExactly(1L);
    assertThat(http.list("/v1/datastores/sessions/rows?asOf=" + Times.format(first), "cells"))
        .hasSize(1);
    for (String list : List.of("/v1/datastores/sessions/rows", "/v1/datastores/sessions/rows/s")) {
      assertThat(http.list(list, "cells"))
          .extracting(it -> it.get("column").asText())
          .containsExactly("kept");
    }
    http.put(cell, "1", "If-Match", etag).problem(412, "precondition-failed");
    http.delete(cell).problem(404, "cell-not-found");
    awaitRows("sessions", 3);

    http.patch(cell, "{\"b\":2}", "If-None-Match", "*").ok();
    assertThat(http.get(cell).ok().text()).isEqualTo("{\"b\":2}");
    assertThat(versions(cell)).containsExactly(3L, 1L);
  }

  @Test
  void purgingFreesExpiredCellsAndRemembersTheirRequestsAndVersions() {
    cluster.create("cache", "{\"ttl\":\"1s\",\"partitions\":2}");
    String cell = Http.cell("cache", "k", "c");
    http.put(cell, "1").ok();
    JsonNode written = http.put(cell, "2", "Idempotency-Key", "once").ok().json();
    for (int batch = 0; batch < 3; batch++) {
      int base = batch * 1000;
      http.post(
              "/v1/datastores/cache/batch",
              IntStream.range(base, base + 1000)
                  .mapToObj(i ->
                      "{\"op\":\"put\",\"row\":\"r%d\",\"column\":\"c\",\"body\":1%s}"
                          .formatted(i, i % 100 == 0 ? ",\"ttl\":\"1h\"" : ""))
                  .collect(Collectors.joining(",", "{\"operations\":[", "]}")))
          .ok();
    }
    awaitRows("cache", 30);

    assertThat(http.put(cell, "2", "Idempotency-Key", "once").ok().json().get("position"))
        .isEqualTo(written.get("position"));
    http.get(cell).problem(404, "cell-not-found");
    assertThat(http.put(cell, "3").ok().json().get("version").asLong())
        .isGreaterThan(written.get("version").asLong());
  }

  /**
   * The JVM's clocks go forward an hour while the cells live, and the database is in another zone.
   */
  @Test
  void expiryIgnoresTimeZonesAndDaylightSaving() {
    cluster.create("zoned", "{}");
    DatabaseServer server = DatabaseServer.shared(DatabaseServer.preferredEngine());
    TimeZone usual = TimeZone.getDefault();
    try {
      server.administer("SET GLOBAL time_zone = '+12:00'");
      cluster.addresses().forEach(cluster::restart);
      cluster.awaitHealthy(1);
      OffsetDateTime change = Instant.now().plusSeconds(2).atOffset(ZoneOffset.ofHours(-8));
      int month = change.getMonthValue() - 1;
      TimeZone shifting =
          new SimpleTimeZone(
              -8 * 3_600_000,
              "shifting",
              month,
              change.getDayOfMonth(),
              0,
              change.toLocalTime().toSecondOfDay() * 1000,
              (month + 6) % 12,
              1,
              0,
              0);
      TimeZone.setDefault(shifting);
      http.put(Http.cell("zoned", "r", "long") + "?ttl=30m", "1").ok();
      long brief =
          http.put(Http.cell("zoned", "r", "brief") + "?ttl=2s", "1")
              .ok()
              .json()
              .get("position")
              .asLong();

      eventually().until(() -> http.get(Http.cell("zoned", "r", "brief")).status() == 404);
      assertThat(Times.micros(Instant.now())).isGreaterThanOrEqualTo(brief + 2_000_000);
      assertThat(shifting.getOffset(System.currentTimeMillis())).isEqualTo(-7 * 3_600_000);
      awaitRows("zoned", 1);
      http.get(Http.cell("zoned", "r", "long")).ok();
    } finally {
      TimeZone.setDefault(usual);
      server.administer("SET GLOBAL time_zone = 'SYSTEM'");
    }
  }

  @Test
  void aNewTtlCoversOnlyLaterWritesAndAPatchKeepsWhatIsLeft() {
    cluster.create("plain", "{}");
    http.put(Http.cell("plain", "r", "before"), "1").ok();
    http.put(Http.cell("plain", "r", "patched") + "?ttl=2h", "{}").ok();
    http.patch(Http.cell("plain", "r", "patched"), "{\"a\":1}").ok();
    http.patch("/v1/datastores/plain", "{\"ttl\":\"7d\"}").ok();
    http.put(Http.cell("plain", "r", "since"), "1").ok();

    List<JsonNode> cells = http.list("/v1/datastores/plain/rows/r", "cells");
    assertThat(cells.get(0).has("expires")).isFalse();
    assertThat(http.list(Http.cell("plain", "r", "patched") + "/history", "cells"))
        .extracting(it -> it.get("expires"))
        .containsOnly(cells.get(1).get("expires"));
    assertThat(
            Duration.between(
                Instant.parse(cells.get(2).get("time").asText()),
                Instant.parse(cells.get(2).get("expires").asText())))
        .isEqualTo(Duration.ofDays(7));
  }

  @Test
  void keepVersionsTrimsHistoryAndSaysSoOfTrimmedTimes() {
    cluster.create("prices", "{\"keepVersions\":3}");
    String cell = Http.cell("prices", "p", "c");
    long first = http.put(cell, "0").ok().json().get("position").asLong();
    for (int batch = 0; batch < 2; batch++) {
      http.post(
              "/v1/datastores/prices/batch",
              Stream.generate(() -> "{\"op\":\"put\",\"row\":\"p\",\"column\":\"c\",\"body\":1}")
                  .limit(700)
                  .collect(Collectors.joining(",", "{\"operations\":[", "]}")))
          .ok();
    }
    awaitRows("prices", 3);
    assertThat(versions(cell)).containsExactly(1401L, 1400L, 1399L);
    http.get(cell + "?asOf=" + Times.format(first)).problem(410, "purged");
    http.get("/v1/datastores/prices/rows?asOf=" + Times.format(first)).problem(410, "purged");

    http.patch("/v1/datastores/prices", "{\"keepVersions\":1}").ok();
    awaitRows("prices", 1);
    assertThat(versions(cell)).containsExactly(1401L);
  }

  @Test
  void aCursorKeepsItsMomentFromPurgingAndANewLeaderButNotFromErasure() {
    cluster.create("listed", "{\"keepVersions\":1,\"partitioning\":\"range\"}");
    String rows = "/v1/datastores/listed/rows";
    for (String row : List.of("a", "changed", "deleted", "erased", "trimmed", "trimmed")) {
      http.put(Http.cell("listed", row, "c"), "1").ok();
    }
    http.get(rows).ok(); // One page holds nothing.
    http.put(Http.cell("listed", "trimmed", "c"), "1").ok();
    awaitRows("listed", 5);
    http.put(Http.cell("listed", "expired", "c") + "?ttl=3s", "1").ok();
    JsonNode first = http.get(rows + "?limit=1").ok().json();

    http.put(Http.cell("listed", "changed", "c"), "2").ok();
    http.delete(Http.cell("listed", "deleted", "c")).ok();
    http.put(Http.cell("listed", "new", "c"), "2").ok();
    http.post(rows + "/erased/erase", "").ok();
    cluster.restart(cluster.leader());
    cluster.awaitHealthy(1);
    eventually().until(() -> http.get(Http.cell("listed", "expired", "c")).status() == 404);
    // Purging goes through all datastores in each round.
    cluster.create("unlisted", "{\"keepVersions\":1}");
    for (int i = 0; i < 2; i++) {
      http.put(Http.cell("unlisted", "r", "c"), "1").ok();
    }
    awaitRows("unlisted", 1);

    for (String consistency : List.of("strong", "stale")) {
      String rest = rows + "?consistency=" + consistency + "&after=" + first.get("next").asText();
      eventually()
          .untilAsserted(() ->
              assertThat(http.get(rest).ok().json().get("cells"))
                  .map(it -> it.get("row").asText() + "=" + it.get("body"))
                  .containsExactly("changed=1", "deleted=1", "expired=1", "trimmed=1"));
    }
  }

  @Test
  void eraseRemovesOneRowFromEveryReplica() {
    cluster.create("people", "{\"shardKeyDelimiter\":\"|\"}");
    for (String column : List.of("a", "a", "b", "c")) {
      http.put(
              Http.cell("people", "p|1", column),
              "\"" + "x".repeat(column.equals("c") ? 2 << 20 : 1) + "\"")
          .ok();
    }
    http.delete(Http.cell("people", "p|1", "b")).ok();
    http.put(Http.cell("people", "p|10", "a"), "1").ok();

    assertThat(
            http.post("/v1/datastores/people/rows/p%7C1/erase", "")
                .ok()
                .json()
                .get("versions")
                .asInt())
        .isEqualTo(7);
    http.get(Http.cell("people", "p|1", "a")).problem(404, "cell-not-found");
    assertThat(versions(Http.cell("people", "p|1", "a"))).isEmpty();
    http.get(Http.cell("people", "p|10", "a")).ok();
    // The other row, the erased row's record, and for each erased cell its delete and its record.
    awaitRows("people", 2 + 2 * 3);
    assertThat(
            http.post("/v1/datastores/people/rows/p%7C1/erase", "")
                .ok()
                .json()
                .get("versions")
                .asInt())
        .isZero();
  }

  private static List<Long> versions(String cell) {
    return http.list(cell + "/history", "cells").stream()
        .map(it -> it.get("version").asLong())
        .toList();
  }

  private static void awaitRows(String datastore, int count) {
    for (String address : cluster.addresses()) {
      eventually()
          .untilAsserted(() ->
              assertThat(StoredRows.count(cluster.options(address).database(), datastore))
                  .isEqualTo(count));
    }
  }
}
