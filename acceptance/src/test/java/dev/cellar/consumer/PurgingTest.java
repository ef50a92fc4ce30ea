package dev.cellar.consumer;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.model.CellVersion;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.util.Times;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Each version goes by its own lifetime, and purging keeps up. */
class PurgingTest extends RetainingCluster {
  @BeforeAll
  static void start() {
    start(DatabaseServer.preferredEngine());
  }

  @AfterEach
  void purgeAgain() {
    cluster.settings("{\"purgeRate\":null}");
  }

  @Test
  void aBriefWriteLeavesTheHistoryAndUncoversNothing() {
    create(1);
    put("ann:1", "ann:2");
    long brief = write("ann", "\"" + "x".repeat(20_000) + "\"", "?ttl=1h");
    passSeconds(7200);
    eventually().until(() -> stored(name).getLast().deleted());

    assertThat(history("ann")).containsExactly(2L, 1L);
    http.get(cell("ann")).problem(404, "cell-not-found");
    assertThat(http.list("/v1/datastores/" + name + "/rows", "cells")).isEmpty();
    assertThat(described(feed("from=start").get("changes")))
        .containsExactly("ann 1 ann:1", "ann 2 ann:2", "ann 3 deleted");
    move("ann");
    put("ann:4");
    assertThat(history("ann")).containsExactly(4L, 2L, 1L);
    http.get(cell("ann") + "?asOf=" + Times.format(brief)).problem(404, "cell-not-found");
  }

  @Test
  void aRunOfExpiredVersionsLeavesTwoRowsWhichGoWithTheOlderOnes() {
    create(1);
    write("ann", "0", "?ttl=100h");
    for (int round = 0; round < 2; round++) {
      IntStream.range(0, 5).forEach(_ -> write("ann", "1", "?ttl=1h"));
      passSeconds(7200);
      eventually().until(() -> stored(name).stream().filter(it -> !it.deleted()).count() == 1);
      assertThat(stored(name)).hasSize(3);
    }
    passSeconds(100 * 3600);
    eventually().until(() -> stored(name).isEmpty());
  }

  @Test
  void aHandlersRecordLastsUntilADayAfterItsGroupHasPassedTheChange() {
    create(2);
    put("ann:1");
    String group = "/v1/datastores/" + name + "/groups/g";
    http.put(group, "{\"from\":\"start\"}").ok();
    String change = feed("from=start").at("/changes/0/id").asText();
    String once =
        "{\"once\":{\"datastore\":\"%s\",\"group\":\"g\",\"change\":\"%s\"}}"
            .formatted(name, change);
    String records = DatastoreNames.onceRecords(name);
    Runnable aDayPasses =
        () -> {
          Supplier<List<PartitionNote>> marks =
              () ->
                  parts(records).stream()
                      .flatMap(it -> Stream.ofNullable(it.notes().get("once")))
                      .toList();
          eventually().until(() -> !marks.get().isEmpty());
          List<PartitionNote> before = marks.get();
          passSeconds(86_401);
          eventually().until(() -> !marks.get().equals(before));
        };
    assertThat(http.post("/v1/transactions", once).ok().json().has("earlier")).isFalse();

    aDayPasses.run();
    JsonNode batch = http.post(group + "/poll", "{\"wait\":\"30s\"}").ok().json();
    http.post(group + "/ack", "{\"receipt\":" + batch.get("receipt") + "}").ok();
    aDayPasses.run();
    assertThat(stored(records)).singleElement().matches(it -> !it.deleted());

    aDayPasses.run();
    passSeconds(60);
    eventually().until(() -> stored(records).isEmpty());
  }

  /** A version: when it was written, and in which hour it expires. */
  private record Written(String row, int version, long position, int hours) {}

  @Test
  void historyAndPastReadsFollowEachVersionsOwnLifetime() {
    create(2);
    Random random = new Random(9);
    List<Written> all = new ArrayList<>();
    for (int version = 1; version <= 8; version++) {
      for (String row : numbered("r%d", 8)) {
        int hours = List.of(1, 1, 3, 5, 1000).get(random.nextInt(5));
        all.add(new Written(row, version, write(row, "" + version, "?ttl=" + hours + "h"), hours));
      }
    }
    for (int hour = 2; hour <= 6; hour += 2) {
      int now = hour;
      passSeconds(7200);
      List<Written> live = all.stream().filter(it -> it.hours > now).toList();
      eventually()
          .until(() -> stored(name).stream().filter(it -> !it.deleted()).count() == live.size());
      for (Written it : all) {
        Http.Reply past = http.get(cell(it.row) + "?asOf=" + Times.format(it.position));
        assertThat(past.status() == 200 ? past.text() : "status " + past.status())
            .isEqualTo(live.contains(it) ? "" + it.version : "status 404");
        if (it.version == 8) {
          http.get(cell(it.row)).expect(live.contains(it) ? 200 : 404);
          assertThat(history(it.row).reversed())
              .isEqualTo(
                  live.stream()
                      .filter(v -> v.row.equals(it.row))
                      .map(v -> (long) v.version)
                      .toList());
        }
      }
    }
  }

  @Test
  void whatFormatOneHadHiddenStaysHidden() {
    cluster.settings("{\"purgeRate\":\"off\"}");
    create(1);
    put("old:1", "new:1");
    write("old", "2", "?ttl=1h");
    write("new", "2", "?ttl=3h");
    put("old:3");
    passSeconds(7200);
    Effect unfix =
        new Effect.SetHiding(
            datastore(name).id(),
            parts(name).getFirst().id(),
            PartitionState.Extent.HIDING_UNFIXED);
    replicaOf(shardOf("old"))
        .submit(draft -> {
          draft.emit(unfix);
          return true;
        });
    cluster.restart(cluster.leader(shardOf("old")));
    eventually().until(() -> http.get(cell("old")).status() == 200);
    splitAt("old");
    move("old");
    passSeconds(7200);

    assertThat(history("old")).containsExactly(3L);
    assertThat(history("new")).containsExactly(1L);
    http.get(cell("old") + "?version=1").problem(404, "cell-not-found");
    cluster.settings("{\"purgeRate\":null}");
    eventually()
        .untilAsserted(() ->
            assertThat(stored(name))
                .filteredOn(it -> it.key().row().text().equals("old"))
                .extracting(CellVersion::version)
                .containsExactly(3L));
    assertThat(history("new")).containsExactly(1L);
  }

  @Test
  void keepForDropsAVersionOnceItsSuccessorIsOldAndThenOldTombstones() {
    cluster.create(name, "{\"partitions\":1,\"keepFor\":\"10h\"}");
    write("ann", "1", "");
    put("gone:1", "quiet:1");
    passSeconds(8 * 3600);
    long second = write("ann", "2", "");
    http.delete(cell("gone")).ok();
    passSeconds(8 * 3600);
    long third = write("ann", "3", "");
    move("ann");
    assertThat(history("ann")).containsExactly(3L, 2L, 1L);

    passSeconds(4 * 3600);
    eventually().until(() -> stored(name).stream().filter(it -> !it.deleted()).count() == 3);
    eventually().until(() -> history("gone").isEmpty() && history("ann").size() == 2);
    assertThat(history("quiet")).containsExactly(1L);
    String rows = "/v1/datastores/" + name + "/rows";
    for (String path : List.of(cell("ann"), cell("gone"), rows)) {
      http.get(path + "?asOf=" + Times.format(second - 1)).problem(410, "purged");
    }
    assertThat(http.get(cell("quiet") + "?asOf=" + Times.format(second)).status()).isEqualTo(200);
    put("gone:again");
    assertThat(history("gone")).containsExactly(3L);
    http.get(cell("gone") + "?asOf=" + Times.format(third)).problem(404, "cell-not-found");
    assertThat(http.list(rows + "?asOf=" + Times.format(third - 1), "cells")).hasSize(2);

    passSeconds(7 * 3600);
    eventually().until(() -> history("ann").equals(List.of(3L)));
  }

  @Test
  void keepForWaitsForAGroupAndCanBeChanged() {
    create(1);
    Poller group = Poller.group(http, name, "{\"from\":\"start\",\"previous\":true}");
    put("ann:1", "ann:2");
    String path = "/v1/datastores/" + name;
    assertThat(http.patch(path, "{\"keepFor\":\"1h\"}").ok().json().get("keepFor").asText())
        .isEqualTo("1h");
    http.patch(path, "{\"keepFor\":\"0s\"}").problem(400, "bad-request");
    group.ack(group.next(",\"max\":1")).ok();
    passSeconds(7200);
    eventually().until(() -> parts(name).getFirst().notes().containsKey("ageing"));

    Poller.Leased batch = group.next();
    assertThat(batch.changes().getFirst().get("previous").asText()).isEqualTo("ann:1");
    group.ack(batch).ok();
    eventually().until(() -> history("ann").equals(List.of(2L)));
  }

  /** At the least rate, these would take five minutes if writes earned nothing. */
  @Test
  void purgingKeepsUpWithWritesWhateverTheRate() {
    cluster.settings("{\"purgeRate\":100}");
    cluster.create(name, "{\"keepVersions\":1}");
    for (int round = 0; round < 30; round++) {
      putAll("BASE", numbered("r%d", 1000));
    }
    eventually().until(() -> stored(name).size() == 1000);
  }

  @Test
  void aBacklogIsAWarningAndAMetric() {
    cluster.settings("{\"purgeRate\":\"off\"}");
    cluster.create(name, "{\"keepVersions\":1,\"partitions\":1}");
    put("ann:1", "ann:2");
    Http leader = cluster.http(cluster.leader(shardOf("ann")));
    eventually()
        .until(() -> {
          passSeconds(60);
          return backlogNamed();
        });
    assertThat(leader.get("/metrics").ok().text()).containsPattern("purge_lag_seconds\\S* [1-9]");
    cluster.settings("{\"purgeRate\":null}");
    eventually().until(() -> !backlogNamed());
  }

  private boolean backlogNamed() {
    JsonNode warnings = cluster.status().get("warnings");
    return warnings.toString().contains("purge-behind")
        && warnings.toString().contains("purging of " + name + " is");
  }

  private long write(String row, String body, String query) {
    return http.put(cell(row) + query, body).ok().json().get("position").asLong();
  }
}
