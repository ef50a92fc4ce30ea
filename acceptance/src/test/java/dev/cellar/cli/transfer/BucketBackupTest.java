package dev.cellar.cli.transfer;

import static dev.cellar.testkit.CommandResult.cellar;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.backup.BackupCall;
import dev.cellar.backup.BackupStore;
import dev.cellar.backup.BackupWriter;
import dev.cellar.backup.ClusterLink;
import dev.cellar.cli.transfer.FaultyProxy.Fault;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.migration.Released;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Http;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class BucketBackupTest extends BucketFixture {
  @Test
  @Tag("slow")
  void aFileOfTwoPartsComesBackThoughEachRequestFailsOnce() {
    Datastore trips = create("trips", "{\"partitions\":1}");
    byte[] noise = new byte[9 << 20];
    new Random(1).nextBytes(noise);
    String large = '"' + Base64.getEncoder().encodeToString(noise) + '"';
    put(trips, List.of("large"), large);
    Set<String> seen = ConcurrentHashMap.newKeySet();
    proxy.faults =
        request -> {
          if (!seen.add(request)) {
            return Fault.NONE;
          }
          if (request.startsWith("PUT")) {
            return request.contains(".gz") ? Fault.CUT_UPLOAD : Fault.LOSE_ANSWER;
          }
          return request.contains(".gz") ? Fault.CUT_DOWNLOAD : Fault.BUSY;
        };

    backUp();
    put(trips, rows(5), "1");
    assertThat(backUp().path("versions").asInt()).isEqualTo(5);
    restore(target).ok();

    assertThat(keys()).hasSize(6).anyMatch(it -> it.endsWith(".cells.gz.1"));
    assertThat(target.http().get(Http.cell("trips", "large", "c")).text().equals(large)).isTrue();
    assertThat(history(target, "trips", rows(5))).isEqualTo(history(source, "trips", rows(5)));
  }

  @Test
  void aFailureIsOneLineAndLeavesTheLastGoodBackup() {
    Datastore trips = create("trips", "{\"partitions\":2}");
    put(trips, rows(10), "1");
    String good = backUp().path("time").asText();
    List<String> first = export(source, "trips");
    put(trips, rows(10), "2");

    spoil("PUT .*gz", Fault.CUT_UPLOAD);
    assertOneLine(tryBackUp(source), "cannot write " + place() + "000002/");
    spoil("PUT .*manifest", Fault.BUSY);
    assertOneLine(tryBackUp(source), "000002/manifest", "503 SlowDown");
    spoil(".*", Fault.DENIED);
    assertOneLine(tryBackUp(source), "403 AccessDenied (No for ***)");
    spoil("PUT .*cellar-backup", Fault.PRETEND);
    assertOneLine(tryBackUp(source), "ignores If-None-Match");
    spoil("GET .*gz", Fault.CUT_DOWNLOAD);
    assertOneLine(restore(target), "cannot read " + place() + "000001/");
    heal();

    assertThat(source.status().at("/backup/time").asText()).isEqualTo(good);
    assertThat(cellar("status", "--url", source.url()).out())
        .containsPattern("Last backup: \\d+[sm] ago, up to " + good);
    assertThat(restore(target).ok().err()).contains("newest backup is unfinished");
    assertThat(export(target, "trips")).isEqualTo(first);
    assertThat(backUp().path("versions").asInt()).isEqualTo(10);
    assertThat(keys()).as("nothing is left of the failed runs").hasSize(7);

    String file = keys().stream().filter(it -> it.endsWith(".gz")).findFirst().orElseThrow();
    weed.write(file, new byte[weed.read(file).length]);
    assertOneLine(restore(target, "--dry-run"), file, "does not match its checksum");
    weed.delete(file);
    assertOneLine(tryBackUp(source), file, "is missing");
  }

  @Test
  void theWrongPlaceOrKeyIsRefused() {
    assertOneLine(restore(target), "holds no backup");
    weed.write(prefix + "letter.txt", new byte[1]);
    assertOneLine(tryBackUp(source), "not a backup");
    assertOneLine(cellar("restore", "s3://absent/x", "--dry-run"), "NoSuchBucket");
    System.setProperty("aws.secretAccessKey", "wrong");
    try {
      assertOneLine(tryBackUp(source), "403 SignatureDoesNotMatch");
    } finally {
      System.setProperty("aws.secretAccessKey", Seaweed.SECRET);
    }
  }

  @Test
  void ofTwoWritersOneWinsAndTheOtherSaysSo() {
    Datastore trips = create("trips", "{\"partitions\":1}");
    put(trips, rows(5), "1");
    AtomicBoolean raced = new AtomicBoolean();
    ClusterLink slow =
        tapped(
            client,
            call -> {
              if (call instanceof BackupCall.ReadPart && !raced.getAndSet(true)) {
                put(trips, rows(5), "2");
                backUp();
              }
            });

    try (BackupStore store = open()) {
      BackupWriter writer = new BackupWriter(store, null);
      assertThatThrownBy(() -> writer.add(slow, QUIET)).hasMessageContaining("finished first");
      put(trips, rows(5), "3");
      assertThat(writer.add(slow, QUIET).run()).isEqualTo(2);
    }
    restore(target).ok();

    assertThat(history(target, "trips", rows(5))).isEqualTo(history(source, "trips", rows(5)));
    assertThat(keys()).hasSize(5);
  }

  @Test
  void aWriterThatWakesAfterItsRunsNumberWasDeletedSpoilsNothing() {
    put(create("trips", "{\"partitions\":1}"), rows(5), "1");
    AtomicBoolean raced = new AtomicBoolean();
    try (BackupStore store = open()) {
      BackupWriter quick = new BackupWriter(store, 1L);
      ClusterLink slow =
          tapped(
              client,
              call -> {
                if (call instanceof BackupCall.ReadPart && !raced.getAndSet(true)) {
                  quick.add(new ClientLink(client), QUIET);
                  quick.add(new ClientLink(client), QUIET);
                }
              });

      assertThatThrownBy(() -> new BackupWriter(store, null).add(slow, QUIET))
          .hasMessageContaining("finished first");
    }

    assertThat(backUp().path("run").asInt()).isEqualTo(3);
    assertThat(keys()).noneMatch(it -> it.contains("/000001/"));
    assertThat(restore(target, "--dry-run").ok().out()).contains("5 versions");
  }

  @Test
  void aRoundCostsTheSameHoweverManyCameBefore() {
    Datastore trips = create("trips", "{\"partitions\":1}");
    try (BackupStore store = open()) {
      BackupWriter writer = new BackupWriter(store, null);
      List<Integer> requests =
          rows(5).stream()
              .map(row -> {
                put(trips, List.of(row), "1");
                proxy.requests.clear();
                writer.add(new ClientLink(client), QUIET);
                return proxy.requests.size();
              })
              .toList();

      assertThat(requests.subList(2, 5)).containsOnly(requests.get(1));
    }
  }

  @Test
  void keepTakesAnErasedRowsBytesOutOfTheBucket() throws IOException {
    Datastore people = create("people", "{\"partitions\":1}");
    people.put("ada-lovelace", "c", Json.from("her-address"));
    people.put("other", "c", Json.from("still-here"));
    backUp();
    people.erase("ada-lovelace");
    backUp();
    assertThat(everything()).contains("ada-lovelace", "her-address");

    cellar("backup", place(), "--keep=1ms", "--url", source.url()).ok();

    assertThat(everything()).contains("still-here").doesNotContain("ada-lovelace", "her-address");
    restore(target).ok();
    assertThat(export(target, "people")).isEqualTo(export(source, "people"));
  }

  @Test
  void aFolderOfTheFirstReleaseThatWasCopiedToTheBucketRestores() throws IOException {
    Path folder = Released.unpack("backup").home().resolve("backup");
    try (Stream<Path> all = Files.walk(folder)) {
      for (Path file : all.filter(Files::isRegularFile).toList()) {
        weed.write(prefix + folder.relativize(file), Files.readAllBytes(file));
      }
    }

    restore(target, "--datastore", "people").ok();

    cellar("restore", folder.toString(), "--datastore=people", "--url", source.url()).ok();
    assertThat(export(target, "people")).isNotEmpty().isEqualTo(export(source, "people"));
  }

  /** Two writers are safe only on a server that decides such a race. */
  @Test
  @Tag("slow")
  void onlyOneOfManyCreatesAFile() {
    try (BackupStore store = open()) {
      for (String name : rows(4)) {
        assertThat(Parallel.map(rows(3), it -> store.create(name, Bytes.utf8(it))))
            .containsOnlyOnce(true);
      }
    }
  }

  private BackupStore open() {
    return new BackupPlace.Converter().convert(place()).open();
  }

  /** All the objects, unpacked. */
  private String everything() throws IOException {
    StringBuilder all = new StringBuilder();
    for (String key : keys()) {
      all.append(unpacked(key, weed.read(key)));
    }
    return all.toString();
  }

  /** Notes of progress may come before it. */
  private static void assertOneLine(CommandResult result, String... words) {
    assertRefused(result, words);
    assertThat(result.err()).containsOnlyOnce("cellar: ").doesNotContain(Seaweed.SECRET);
    assertThat(result.err().lines().toList().getLast()).startsWith("cellar: ").contains(words);
  }
}
