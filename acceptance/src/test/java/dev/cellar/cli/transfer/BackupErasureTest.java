package dev.cellar.cli.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.backup.BackupCall;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Http;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What a backup must keep from others, and what a restore must not bring back. */
class BackupErasureTest extends BackupFixture {
  @Test
  void anErasureCostsTheNextRunNothingAndNoRestoreUndoesIt() {
    Datastore people = create("people", "{\"partitions\":2}");
    put(people, rows(20), "1");
    people.delete("row0", "c");
    String first = backUp().path("time").asText();
    source.http().post("/v1/datastores/people/split?at=row7", "").ok();
    List.of("row0", "row1", "row2").forEach(people::erase);
    String between = put(people, List.of("row2"), "2");
    put(people, List.of("later"), "2");

    assertThat(backUp().path("versions").asInt()).isEqualTo(2);
    assertThat(backUp().path("versions").asInt()).isZero();
    restore(target).ok();
    restore(target, "--until", between, "--datastore", "people", "--as", "between").ok();
    restore(target, "--until", first, "--datastore", "people", "--as", "first").ok();

    List<JsonNode> left = history(source, "people", rows(20));
    assertThat(left).hasSize(18);
    assertThat(history(target, "people", rows(20))).isEqualTo(left);
    assertThat(history(target, "between", rows(20))).isEqualTo(left);
    assertThat(history(target, "first", rows(20))).isEqualTo(left.subList(1, 18));
  }

  @Test
  void aRowThatIsErasedWhileItIsCopiedIsLeftOutWhole() throws IOException {
    Datastore people = create("people", "{\"partitions\":1}");
    for (String row : List.of("row0", "row1", "row0", "row1")) {
      put(people, List.of(row), '"' + "x".repeat(600_000) + '"');
    }
    AtomicInteger reads = new AtomicInteger();

    backUp(
        tapped(
            client,
            call -> {
              if (call instanceof BackupCall.ReadPart && reads.incrementAndGet() == 2) {
                people.erase("row0");
              }
            }),
        folder());
    restore(target).ok();

    assertThat(history(target, "people", rows(2)))
        .map(it -> it.path("row").asText())
        .containsExactly("row1", "row1");
  }

  @Test
  void anErasureInARestoredDatastoreCoversTheOneThatItReplaced() {
    put(create("people", "{\"partitions\":1}"), rows(3), "1");
    String first = backUp().path("time").asText();
    client.dropDatastore("people");
    restore(source).ok();
    client.datastore("people").erase("row0");
    backUp();

    restore(target, "--until", first).ok();

    assertThat(export(target, "people")).hasSize(2).noneMatch(it -> it.contains("row0"));
  }

  @Test
  void aRestoredGroupStillHearsOfAnErasure() {
    Datastore people = create("people", "{\"partitions\":1}");
    String group = "/v1/datastores/people/groups/mirror";
    source.http().put(group, "{\"from\":\"start\"}").ok();
    put(people, rows(1), "1");
    backUp();
    people.erase("row0");
    backUp();

    restore(target).ok();
    target.http().patch(group, "{\"paused\":false}").ok();

    assertThat(history(target, "people", rows(1))).isEmpty();
    assertThat(
            target.http().post(group + "/poll", "{\"wait\":\"20s\"}").ok().json().path("changes"))
        .map(it -> it.path("row").asText() + " " + it.path("deleted").asBoolean())
        .containsExactly("row0 true");
  }

  @Test
  void anErasedLeaderlessRowStaysErased() {
    Datastore carts = create("carts", "{\"mode\":\"leaderless\",\"n\":2,\"partitions\":4}");
    put(carts, rows(3), "1");
    String first = backUp().path("time").asText();
    carts.erase("row0");
    backUp();

    restore(target, "--until", first).ok();

    assertThat(export(target, "carts")).hasSize(2).noneMatch(it -> it.contains("row0"));
  }

  @Test
  void anErasureManyRunsLaterStillCounts() {
    Datastore people = create("people", "{\"partitions\":2}");
    put(people, rows(3), "1");
    String first = backUp().path("time").asText();
    backUp();
    people.erase("row0");
    backUp();
    backUp();

    restore(target, "--until", first).ok();

    assertThat(export(target, "people")).hasSize(2).noneMatch(it -> it.contains("row0"));
  }

  @Test
  void keepSparesWhatItsMomentsNeedAndThenTakesAnErasedRowsBytes() throws IOException {
    Datastore people = create("people", "{\"partitions\":1}");
    put(people, List.of("ada-lovelace"), "\"her-address\"");
    put(create("gone", "{\"partitions\":1}"), rows(2), "1");
    backUp();
    String early = put(people, rows(2), "\"still-here\"");
    people.erase("ada-lovelace");
    client.dropDatastore("gone");
    String[] keeping = {"backup", place(), "--keep=1ms", "--url", source.url()};

    // A moment before this run may still have had the dropped datastore.
    CommandResult.cellar(keeping).ok();
    assertThat(everything()).contains("ada-lovelace", "her-address");
    assertRefused(restore(target, "--datastore", "gone"), "the last backup that has it is");
    restore(target, "--until", early).ok();
    assertThat(export(target, "gone")).hasSize(2);
    assertThat(export(target, "people")).isEqualTo(export(source, "people"));

    String within = put(people, rows(1), "2");
    List<String> then = export(source, "people");
    put(people, rows(1), "3");
    CommandResult.cellar(keeping).ok();
    assertThat(everything()).contains("still-here").doesNotContain("ada-lovelace", "her-address");
    assertThat(folder().toFile().list()).containsOnly("cellar-backup", "lock", "000003");
    assertRefused(restore(target, "--until", early), "reaches back only to");
    restore(target, "--until", within, "--datastore", "people", "--as", "then").ok();
    assertThat(export(target, "then")).isEqualTo(then);
  }

  /** All the files, unpacked. */
  private String everything() throws IOException {
    StringBuilder all = new StringBuilder();
    try (Stream<Path> paths = Files.walk(folder())) {
      for (Path file : paths.filter(Files::isRegularFile).toList()) {
        all.append(unpacked(file.toString(), Files.readAllBytes(file)));
      }
    }
    return all.toString();
  }

  @Test
  void lifetimesMeanTheSameAfterARestore() {
    Datastore tickets = create("tickets", "{\"partitions\":1,\"ttl\":\"1d\"}");
    tickets.put("own", "c", Json.parse("{}"), WriteOptions.NONE.ttl(Duration.ofDays(1)));
    put(tickets, rows(1), "1");
    tickets.put("row0", "c", Json.parse("2"), WriteOptions.NONE.ttl(Duration.ofMillis(1)));
    Cluster.eventually().until(() -> tickets.get("row0", "c").isEmpty());
    backUp();

    restore(target).ok();
    target.http().patch(Http.cell("tickets", "own", "c"), "{\"a\":1}").ok();

    assertThat(history(target, "tickets", List.of("own")))
        .map(it -> it.path("expires").asText())
        .hasSize(2)
        .containsOnly(
            history(source, "tickets", List.of("own")).getFirst().path("expires").asText());
    target.http().get(Http.cell("tickets", "row0", "c")).problem(404, "cell-not-found");
    assertThat(history(target, "tickets", rows(1)))
        .map(it -> it.path("body").asInt())
        .containsExactly(1);
  }

  @Test
  void nothingInAnOpenFolderIsOpenToOthers() throws IOException {
    put(create("people", "{\"partitions\":1}"), rows(2), "1");
    client.datastore("people").erase("row0");
    Files.createDirectory(folder());
    Files.setPosixFilePermissions(folder(), PosixFilePermissions.fromString("rwxr-xr-x"));

    backUp();

    try (Stream<Path> all = Files.walk(folder())) {
      assertThat(all.skip(1))
          .hasSize(6)
          .allSatisfy(it ->
              assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(it)))
                  .isEqualTo(Files.isDirectory(it) ? "rwx------" : "rw-------"));
    }
  }
}
