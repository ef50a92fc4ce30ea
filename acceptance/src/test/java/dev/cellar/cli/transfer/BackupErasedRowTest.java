package dev.cellar.cli.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import dev.cellar.testkit.Cluster;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** An erasure covers what only the backup still has of a row. */
class BackupErasedRowTest extends BackupFixture {
  @Test
  void aCellThatWasPurgedBeforeItsRowWasErasedStaysErased() {
    Datastore people = create("people", "{\"partitions\":1,\"keepVersions\":1}");
    put(people, rows(2), "1");
    String first = backUp().path("time").asText();
    people.put("row0", "c", Json.parse("2"), WriteOptions.NONE.ttl(Duration.ofMillis(1)));
    Cluster.eventually()
        .until(() ->
            !source
                .http()
                .get("/v1/datastores/people/changes?from=start")
                .ok()
                .text()
                .contains("row0"));
    people.erase("row0");
    backUp();

    restore(target, "--until", first).ok();

    assertThat(export(target, "people")).singleElement().asString().contains("row1");
  }

  @Test
  void aRowThatWasPurgedBeforeItsShardKeyWasErasedStaysErased() {
    Datastore people =
        create("people", "{\"partitions\":1,\"keepVersions\":1,\"shardKeyDelimiter\":\"|\"}");
    put(people, List.of("ann|gone", "ann|here", "anna|1"), "1");
    String first = backUp().path("time").asText();
    people.put("ann|gone", "c", Json.parse("2"), WriteOptions.NONE.ttl(Duration.ofMillis(1)));
    String feed = "/v1/datastores/people/changes?from=start";
    Cluster.eventually().until(() -> !source.http().get(feed).ok().text().contains("gone"));
    assertThat(people.eraseShardKey("ann")).isEqualTo(2);
    backUp();

    restore(target, "--until", first).ok();

    assertThat(export(target, "people")).singleElement().asString().contains("anna|1");
  }

  @Test
  void aLeaderlessRowThatOnlyTheBackupHadGoesWithItsShardKey() {
    Datastore carts =
        create(
            "carts",
            "{\"mode\":\"leaderless\",\"n\":2,\"partitions\":4,\"shardKeyDelimiter\":\"|\"}");
    put(carts, List.of("anna|1"), "1");
    String first = backUp().path("time").asText();
    put(carts, List.of("ann|gone"), "1");
    String second = backUp().path("time").asText();
    // This loses the row as purging would, which takes a day.
    client.dropDatastore("carts");
    restore(source, "--until", first).ok();
    assertThat(client.datastore("carts").eraseShardKey("ann")).isZero();
    put(client.datastore("carts"), List.of("ann|new"), "2");
    backUp();

    restore(target, "--until", second).ok();
    restore(target, "--datastore", "carts", "--as", "latest").ok();

    assertThat(export(target, "carts")).singleElement().asString().contains("anna|1");
    assertThat(export(target, "latest")).hasSize(2).isEqualTo(export(source, "carts"));
  }

  @Test
  void aLeaderlessRowKeepsOnlyWhatFollowedItsErasureAtAnyTime() {
    String settings = "{\"mode\":\"leaderless\",\"n\":2,\"partitions\":4}";
    put(create("carts", settings), rows(3), "1");
    String first = backUp().path("time").asText();
    client.datastore("carts").erase("row0");
    String between = put(client.datastore("carts"), List.of("row0"), "2");
    backUp();
    restore(target, "--until", between, "--datastore", "carts", "--as", "between").ok();
    assertThat(history(target, "between", rows(3)))
        .map(it -> it.path("body").asInt())
        .containsExactly(2, 1, 1);

    // The same holds for an erasure in the datastore that a restore put in its place.
    client.dropDatastore("carts");
    restore(source).ok();
    client.datastore("carts").erase("row1");
    backUp();
    restore(target, "--until", first, "--datastore", "carts", "--as", "first").ok();
    assertThat(export(target, "first")).singleElement().asString().contains("row2");
  }
}
