package dev.cellar.consumer;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Erasure;
import dev.cellar.testkit.Http;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import dev.cellar.util.Times;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an erasure takes away, and what it leaves alone, on SQLite. */
class ErasureTest extends RetainingCluster {
  @BeforeAll
  static void start() {
    start(null);
  }

  @Test
  void theErasedRowStartsAgainAtOneAndOtherRowsAreNotAffected() {
    create(1);
    http.put(cell("ann") + "?version=" + CellOp.MAX_VERSION, "1").ok();
    put("bob:1", "bob:2");
    erase("ann");
    erase("bob");
    put("new", "ann", "bob");
    for (String row : List.of("new", "ann", "bob")) {
      assertThat(history(row)).containsExactly(1L);
    }
    assertThat(erase("bob")).isEqualTo(2);
    assertThat(http.list("/v1/datastores/" + name + "/rows?limit=1", "cells"))
        .extracting(it -> it.get("row").asText())
        .containsExactlyInAnyOrder("new", "ann");
  }

  /** A second delete would outlast an attempt that died, and purging it would raise versions. */
  @Test
  void attemptsThatOverlapShareOneDelete() {
    create(1);
    Poller group = Poller.group(http, name, "{\"from\":\"start\"}");
    for (int round = 0; round < 5; round++) {
      String row = "row" + round;
      put(row);
      Parallel.map(Collections.nCopies(8, row), this::erase);
    }
    assertThat(group.drain()).hasSize(5);
  }

  @Test
  void aDelayedAttemptLeavesWhatWasWrittenAfterTheErasure() {
    create(1);
    put("ann");
    for (String row : List.of("ann", "new")) {
      String path = "/v1/datastores/" + name + "/rows/" + row + "/erase";
      http.post(path, "", "Cellar-Request-Id", "first").ok();
      put(row);
      http.post(path, "", "Cellar-Request-Id", "first").ok();
      assertThat(history(row)).containsExactly(1L);
      http.post(path, "", "Cellar-Request-Id", "second").ok();
      http.get(cell(row)).problem(404, "cell-not-found");
    }
  }

  @Test
  void anIdempotencyKeyHoldsForADayAndItsRecordHasNoRowKey() throws Exception {
    cluster.create(name, "{\"partitioning\":\"range\",\"partitions\":1}");
    String row = "zed@example.com";
    String path = "/v1/datastores/" + name + "/rows/" + Http.encode(row) + "/erase";
    http.post(path, "", "Idempotency-Key", "k").ok();
    assertThat(files().contains(row)).as("the files hold the row key").isFalse();

    put("ann", row);
    splitAt("m");
    move(row);
    passSeconds(23 * 3600);
    http.post(path, "", "Idempotency-Key", "k", "Cellar-Request-Id", "another").ok();
    assertThat(history(row)).containsExactly(1L);
    passSeconds(2 * 3600);
    http.post(path, "", "Idempotency-Key", "k").ok();
    http.get(cell(row)).problem(404, "cell-not-found");
  }

  @Test
  void aUsersDeleteThatExpiresSoonIsNotTakenForTheErasures() {
    cluster.create(name, "{\"partitions\":1,\"ttl\":\"60s\"}");
    put("ann");
    http.delete(cell("ann")).ok();
    erase("ann");
    assertThat(described(feed("from=start").get("changes"))).containsExactly("ann 3 deleted");
  }

  @Test
  void aRepeatedWriteDoesNotBringTheRowBack() {
    create(1);
    JsonNode first = http.put(cell("ann"), "1", "Idempotency-Key", "k").ok().json();
    erase("ann");
    assertThat(http.put(cell("ann"), "1", "Idempotency-Key", "k").ok().json().get("position"))
        .isEqualTo(first.get("position"));
    http.get(cell("ann")).problem(404, "cell-not-found");
  }

  @Test
  void aPausedGroupHearsOfTheDeleteAfterASplitAndAMoveAndThenItGoes() {
    cluster.create(name, "{\"partitioning\":\"range\",\"partitions\":1}");
    put("ann:secret", "zed:kept");
    Poller group = Poller.group(http, name, "{\"from\":\"start\"}");
    assertThat(group.drain()).hasSize(2);
    http.patch(group.path(), "{\"paused\":true}").ok();
    put("ann:later");
    erase("ann");
    splitAt("m");
    move("ann");
    passSeconds(120);
    put("ann:again");
    // Purging has been round once a version that expires later is gone.
    cluster.create(name + "x", "{}");
    http.put(Http.cell(name + "x", "r", "c") + "?ttl=1s", "1").ok();
    passSeconds(2);
    eventually().until(() -> stored(name + "x").isEmpty());

    assertThat(group.describe().get("lag").asLong()).isEqualTo(2);
    http.patch(group.path(), "{\"paused\":false}").ok();
    Poller.Leased batch = group.next();
    assertThat(described(batch.changes())).containsExactly("ann 3 deleted", "ann 1 ann:again");
    group.ack(batch).ok();
    group.drain();

    Bytes ann = Bytes.utf8("ann");
    eventually()
        .untilAsserted(() ->
            assertThat(stored(name))
                .filteredOn(it -> !it.isVersion())
                .allMatch(record -> record.key().equals(CellKey.first(Bytes.EMPTY)))
                .map(Erasure::digestIn)
                .containsExactlyInAnyOrder(
                    Erasure.digest(Erasure.wholeRow(ann, ann)),
                    Erasure.digest(new CellKey(ann, ann, Bytes.utf8("BASE")))));
    assertThat(parts(name)).allMatch(part -> part.extent().purgedThrough() == 0);
    assertThat(history("ann")).containsExactly(1L);
  }

  @Test
  void theFeedGroupsAndPastReadsOfOtherRowsGoOn() {
    create(1);
    long first = http.put(cell("bob"), "\"b1\"").ok().json().get("position").asLong();
    String cursor = feed("from=start").get("cursor").asText();
    Poller old = Poller.group(http, name, "{\"from\":\"now\"}");
    put("ann:secret", "bob:b2");
    erase("ann");

    List<String> rest = List.of("bob 2 bob:b2", "ann 2 deleted");
    assertThat(described(feed("cursor=" + cursor).get("changes"))).isEqualTo(rest);
    String from = "{\"from\":\"" + Times.format(first + 1) + "\"}";
    http.post(old.path() + "/rewind", from).ok();
    assertThat(described(old.next().changes())).isEqualTo(rest);
    http.put("/v1/datastores/" + name + "/groups/late", from).expect(201);
    assertThat(http.get(cell("bob") + "?asOf=" + Times.format(first)).ok().text())
        .isEqualTo("\"b1\"");
  }

  @Test
  void anErasedDeadLetterGivesWayToTheDelete() {
    create(1);
    put("ann:secret", "bob:leased");
    Poller group = Poller.group(http, name, "{\"from\":\"start\",\"maxAttempts\":1}");
    group.fail(group.next(), 0);
    Poller.Leased leased = group.next();
    erase("bob");
    group.fail(leased, 0);
    Poller.Leased next = group.next();
    assertThat(described(next.changes())).containsExactly("bob 2 deleted");
    group.ack(next).ok();
    erase("ann");
    assertThat(described(group.next().changes())).containsExactly("ann 2 deleted");
    assertThat(group.dead()).isEmpty();
  }

  @Test
  void theCountsOfAGroupAreRightAsSoonAsAnErasureReturns() {
    cluster.create(name, "{\"partitions\":1,\"shardKeyDelimiter\":\"|\"}");
    put("ann|1", "ann|2", "ann", "bob");
    Poller group = Poller.group(http, name, "{\"from\":\"start\",\"maxAttempts\":1}");
    for (int i = 0; i < 4; i++) {
      group.fail(group.next(",\"max\":1"), 0);
    }
    http.patch(group.path(), "{\"maxAttempts\":2}").ok();
    put("ann|3");
    group.rest(group.next(), 0);

    http.post("/v1/datastores/" + name + "/keys/ann/erase", "").ok();

    for (int left = 4; left >= 0; left--) {
      assertThat(group.describe().toString())
          .contains("\"lag\":" + left + ",", "\"resting\":0,", "\"dead\":1,", "\"held\":0,");
      if (left > 0) {
        Poller.Leased next = group.next(",\"max\":1");
        assertThat(described(next.changes())).singleElement().asString().matches("ann.* deleted");
        group.ack(next).ok();
      }
    }
  }

  @Test
  void aRowOfManyColumnsAndVersionsGoesWhole() {
    create(1);
    putAll("BASE", Collections.nCopies(2500, "ann:secret"));
    http.post(
            "/v1/datastores/" + name + "/batch",
            "{\"operations\":["
                + String.join(
                    ",",
                    numbered("{\"op\":\"put\",\"row\":\"ann\",\"column\":\"A%d\",\"body\":1}", 600))
                + "]}")
        .ok();
    assertThat(erase("ann")).isEqualTo(2501 + 2 * 600);
    assertThat(stored(name)).hasSize(1 + 2 * 601).noneMatch(CellVersion::isVersion);
  }

  @Test
  void noBodyStaysInTheFileOrItsLog() {
    create(8);
    Random random = new Random(28);
    for (int round = 0; round < 10; round++) {
      List<String> texts = new ArrayList<>();
      for (int i = 0; i < 600; i++) {
        int row = random.nextInt(60);
        texts.add(
            "r%d:%s".formatted(row, "<secret-%d>".formatted(row).repeat(1 + random.nextInt(20))));
      }
      putAll("BASE", texts);
    }
    put("r0:" + "<secret-0>".repeat(500), "r0:" + "<secret-0>".repeat(200_000));
    for (int row = 0; row < 40; row++) {
      erase("r" + row);
    }
    List<String> secrets = numbered("<secret-%d>", 60);
    eventually()
        .untilAsserted(() ->
            assertThat(secrets.stream().filter(files()::contains))
                .isEqualTo(secrets.subList(40, 60)));
  }

  @Test
  void aLookupDirectoryDoesNotKeepTheKey() {
    cluster.create(name, "{\"partitioning\":\"lookup\"}");
    put("ann@example.com");
    erase("ann@example.com");
    assertThat(stored(DatastoreNames.lookupDirectory(name))).isNotEmpty();
    passSeconds(120);
    eventually().until(() -> stored(name).stream().allMatch(Erasure::isRecord));
    assertThat(stored(DatastoreNames.lookupDirectory(name)))
        .noneMatch(it -> it.key().row().text().contains("ann"));
    put("ann@example.com");
    assertThat(history("ann@example.com")).containsExactly(1L);
  }

  @Test
  void aKeyThatFormatOnePutInTheDirectoryGoesAndItsOtherRowsStay() {
    cluster.create(name, "{\"partitioning\":\"lookup\",\"shardKeyDelimiter\":\"|\"}");
    String directory = DatastoreNames.lookupDirectory(name);
    Bytes key = Bytes.utf8("ann");
    Bytes token = Bytes.ofLong(42);
    CellKey plain = new CellKey(DatastoreSettings.hash(key), key, Bytes.utf8("token"));
    long id = datastore(directory).id();
    replicaOf(datastore(directory).partitionOf(plain.token()).shard())
        .submit(draft -> draft.append(id, plain, 1, Bytes.utf8('"' + token.hex() + '"'), 0));
    put("ann|1", "ann|2");
    assertThat(stored(name)).allMatch(it -> it.key().token().equals(token));

    erase("ann|1");
    assertThat(stored(directory)).noneMatch(it -> it.key().row().equals(key));
    for (String address : cluster.addresses()) {
      cluster.http(address).get(cell("ann|2")).ok();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "\"partitioning\":\"hash\"",
        "\"partitioning\":\"range\"",
        "\"partitioning\":\"lookup\"",
        "\"mode\":\"leaderless\",\"n\":2,\"partitions\":4"
      })
  void aShardKeyGoesWithAllItsRowsAndOnlyOnceForAnId(String setting) {
    cluster.create(name, "{\"shardKeyDelimiter\":\"|\"," + setting + "}");
    int count = setting.contains("leaderless") ? 70 : 1100;
    putAll("BASE", numbered("ann|%d:secret", count));
    put("ann:secret", "ann|:secret", "ann|é|x:secret", "an|1", "anna|1", "ann}");
    http.delete(cell("ann|7")).ok();
    String path = "/v1/datastores/" + name + "/keys/ann/erase";

    JsonNode answer = http.post(path, "", "Idempotency-Key", "k").ok().json();

    assertThat(answer.get("versions").asInt()).isGreaterThan(count + 3);
    assertThat(history("ann|7")).isEmpty();
    put("ann|new");
    http.post(path, "", "Idempotency-Key", "k").ok();
    assertThat(http.list("/v1/datastores/" + name + "/rows", "cells"))
        .extracting(it -> it.get("row").asText())
        .containsExactlyInAnyOrder("an|1", "anna|1", "ann}", "ann|new");
    http.post(path.replace("ann", "ann%7C1"), "").problem(400, "bad-request");
  }

  @Test
  void aShardKeyGoesInStepsThroughAMoveAndTakesItsDeadLetters() {
    String ann = "a".repeat(DatastoreSettings.MAX_TOKEN_BYTES) + "nn";
    cluster.create(name, "{\"shardKeyDelimiter\":\"|\",\"partitioning\":\"range\"}");
    put(ann + "|1:secret", ann + "|2:secret", ann + "|1:held", ann + "a|1:same token");
    Poller group = Poller.group(http, name, "{\"from\":\"start\",\"maxAttempts\":1}");
    group.fail(group.next(), 0);
    group.drain();
    String path = "/v1/datastores/" + name + "/keys/" + ann + "/erase?limit=1";

    JsonNode first = http.post(path, "").ok().json();
    assertThat(first.get("versions").asInt()).isEqualTo(3);
    move(ann);
    for (String next = first.get("next").textValue(); next != null; ) {
      next =
          http.post(path + "&after=" + Http.encode(next), "").ok().json().get("next").textValue();
    }

    assertThat(history(ann + "|1")).isEmpty();
    assertThat(history(ann + "|2")).isEmpty();
    assertThat(history(ann + "a|1")).containsExactly(1L);
    assertThat(group.dead()).isEmpty();
    http.post(path + "&after=bob%7C1", "").problem(400, "bad-request");
  }

  private long erase(String row) {
    return http.post("/v1/datastores/" + name + "/rows/" + Http.encode(row) + "/erase", "")
        .ok()
        .json()
        .get("versions")
        .asLong();
  }
}
