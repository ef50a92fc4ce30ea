package dev.cellar.cli.transfer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.backup.BackupCall;
import dev.cellar.backup.BackupWriter;
import dev.cellar.backup.ClusterLink;
import dev.cellar.backup.FolderStore;
import dev.cellar.backup.Restore;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Damaged files, wrong folders, and commands that die. */
class BackupFailureTest extends BackupFixture {
  @Test
  void anyDamagedOrMissingFileIsRefusedBeforeAnythingIsWritten() throws IOException {
    Datastore trips = create("trips", "{\"partitions\":2}");
    put(trips, rows(20), "1");
    backUp();
    put(trips, rows(20), "2");
    backUp();
    List<Path> files;
    try (Stream<Path> all = Files.walk(folder())) {
      files = all.filter(it -> Files.isRegularFile(it) && !it.endsWith("lock")).toList();
    }
    assertThat(files).hasSize(7);

    for (Path file : files) {
      byte[] good = Files.readAllBytes(file);
      byte[] flipped = good.clone();
      flipped[good.length / 2] ^= 1;
      for (byte[] bad : List.of(flipped, Arrays.copyOf(good, good.length - 1), new byte[0])) {
        Files.write(file, bad);
        assertRefused(restore(target), "damaged", file.toString());
      }
      Files.delete(file);
      assertRefused(restore(target, "--dry-run"), "damaged");
      assertThat(tryBackUp(source).exitCode()).isEqualTo(1);
      Files.write(file, good);
    }
    Files.move(folder().resolve("000002"), home.resolve("aside"));
    assertRefused(restore(target), "damaged", "000002");
    Files.move(home.resolve("aside"), folder().resolve("000002"));
    assertThat(names(target)).isEmpty();
    assertThat(restore(target, "--dry-run").ok().out())
        .contains("Verified 1 datastore", "40 versions");

    Path head = folder().resolve("cellar-backup");
    Files.writeString(head, Files.readString(head).replace("format 2", "format 3"));
    assertRefused(restore(target), "format 3", "upgrade");
  }

  @Test
  void runsOfTwoFoldersThatWereCopiedOverEachOtherAreRefused() throws IOException {
    Datastore trips = create("trips", "{\"partitions\":1}");
    Path older = home.resolve("older");
    for (String body : List.of("1", "2")) {
      put(trips, rows(3), body);
      backUp(new ClientLink(client), older);
    }
    put(trips, rows(3), "3");
    backUp();

    Files.move(older.resolve("000002"), folder().resolve("000002"));

    assertRefused(restore(target), "damaged", "belongs to another backup");
    assertRefused(tryBackUp(source), "damaged", "belongs to another backup");
  }

  @Test
  void anUnfinishedBackupIsNeverUsedAndSpoilsNoOther() {
    Datastore trips = create("trips", "{\"partitions\":8}");
    put(trips, rows(50), "1");
    Runnable crash =
        () -> {
          AtomicInteger reads = new AtomicInteger();
          ClusterLink failing =
              tapped(
                  client,
                  call -> {
                    if (call instanceof BackupCall.ReadPart && reads.incrementAndGet() == 6) {
                      assertRefused(tryBackUp(source), "another backup is writing");
                      throw new IllegalStateException("crash");
                    }
                  });
          assertThatThrownBy(() -> backUp(failing, folder())).hasMessage("crash");
        };

    crash.run();
    assertRefused(restore(target), "unfinished");
    backUp();
    List<String> first = export(source, "trips");
    put(trips, rows(50), "2");
    crash.run();
    assertThat(restore(target).ok().err()).contains("newest backup is unfinished");
    assertThat(export(target, "trips")).isEqualTo(first);

    assertThat(backUp().path("versions").asInt()).isEqualTo(50);
    restore(target, "--datastore", "trips", "--as", "later").ok();
    assertThat(export(target, "later")).isEqualTo(export(source, "trips"));
  }

  @Test
  void aRestoreThatDiesShowsNothingAndIsClearedAway() {
    put(create("a", "{\"partitions\":2}"), rows(20), "1");
    put(create("b", "{\"partitions\":2}"), rows(20), "1");
    backUp();
    LocalCluster impatient = new LocalCluster();
    impatient.wire(wiring -> wiring.withBackupTimeout(Duration.ofSeconds(2)));
    impatient.add();
    try (impatient;
        CellarClient dying = CellarClient.connect(impatient.url())) {

      AtomicInteger loads = new AtomicInteger();
      ClusterLink link =
          tapped(
              dying,
              call -> {
                if (loads.addAndGet(call instanceof BackupCall.LoadPart ? 1 : 0) > 3) {
                  throw new IllegalStateException("dead");
                }
              });
      Restore restore =
          new Restore(new FolderStore(folder()), new Restore.Wish(null, null, null), QUIET);
      assertThatThrownBy(() -> restore.run(link)).isInstanceOf(RuntimeException.class);

      assertThat(names(impatient)).isEmpty();
      impatient.http().get(Http.cell("a", "row1", "c")).problem(404, "datastore-not-found");
      Cluster.eventually().until(() -> cellTables(impatient) == 0);
    }
  }

  @Test
  void aRestoreSurvivesRepeatedCallsAndLosesARaceForItsName() {
    put(create("trips", "{\"partitions\":2}"), rows(20), "1");
    backUp();
    try (CellarClient to = CellarClient.connect(target.url())) {
      ClusterLink racing =
          tapped(
              to,
              call -> {
                if (call instanceof BackupCall.PublishDatastores) {
                  target.create("trips", "{}");
                }
              });
      Restore.Wish all = new Restore.Wish(null, null, null);
      assertThatThrownBy(() -> new Restore(new FolderStore(folder()), all, QUIET).run(racing))
          .hasMessageContaining("never overwrites");
      assertThat(export(target, "trips")).isEmpty();
      to.dropDatastore("trips");

      new Restore(new FolderStore(folder()), all, QUIET)
          .run(tapped(to, call -> new ClientLink(to).send(call)));
    }
    assertThat(history(target, "trips", rows(20))).isEqualTo(history(source, "trips", rows(20)));
  }

  @Test
  void aRunThatHasLostAFileDoesNotCountAndDeletesNoOther() {
    put(create("a", "{\"partitions\":1}"), rows(3), "1");
    put(create("b", "{\"partitions\":1}"), rows(3), "1");
    backUp();
    ClusterLink losing = tapped(client, _ -> Folders.delete(folder().resolve("000002")));

    assertThatThrownBy(() -> new BackupWriter(new FolderStore(folder()), 1L).add(losing, QUIET))
        .hasMessageContaining("is missing");

    assertThat(restore(target, "--dry-run").ok().out()).contains("6 versions");
  }

  @Test
  void aClusterThatWasPutBackToASnapshotIsCopiedAgain() {
    try (LocalCluster single = LocalCluster.of(1)) {
      String node = single.addresses().getFirst();
      Path data = single.options(node).data();
      single.create("trips", "{\"partitions\":1}");
      single.stop(node);
      Folders.copy(data, home.resolve("snapshot"));
      single.start(node);
      single.http().put(Http.cell("trips", "lost", "c"), "1").ok();
      tryBackUp(single).ok();
      single.stop(node);
      single.wipe(node);
      Folders.copy(home.resolve("snapshot"), data);
      single.start(node);
      single.http().put(Http.cell("trips", "new", "c"), "1").ok();

      tryBackUp(single).ok();
      restore(target).ok();

      assertThat(export(target, "trips")).singleElement().asString().contains("new");
    }
  }

  @Test
  void everyKeepsItsPaceAndTriesAFailedRoundAgainSoon() {
    Datastore trips = create("trips", "{\"partitions\":1}");
    Path aside = home.resolve("aside");
    Path head = folder().resolve("cellar-backup");
    SkippingClock clock =
        new SkippingClock(
            Duration.ZERO,
            () -> put(trips, rows(2), "1"),
            () -> assertThat(head.toFile().renameTo(aside.toFile())).isTrue(),
            () -> assertThat(aside.toFile().renameTo(head.toFile())).isTrue());

    CommandResult result = clock.cellar("backup", place(), "--every=5m", "--url", source.url());

    assertThat(clock.minutesWaited).containsExactly(5L, 5L, 1L, 5L);
    assertThat(result.out().lines()).hasSize(3);
    assertThat(result.err()).containsOnlyOnce("this round failed");
    restore(target).ok();
    assertThat(export(target, "trips")).hasSize(2);
  }

  @Test
  void keepDeletesOnlyWhatIsOldByBothClocks() {
    put(create("trips", "{\"partitions\":1}"), rows(2), "1");
    backUp();
    String url = "--url=" + source.url();

    new SkippingClock(Duration.ofDays(400)).cellar("backup", place(), "--keep=1d", url).ok();
    new SkippingClock(Duration.ofDays(-400)).cellar("backup", place(), "--keep=1ms", url).ok();

    assertThat(folder().toFile().list()).contains("000001", "000002", "000003");
  }

  @Test
  void theWrongFolderIsRefused() throws IOException {
    assertRefused(restore(target), "no such folder");
    Files.createDirectories(folder());
    Path letter = Files.writeString(folder().resolve("letter.txt"), "hello");
    assertRefused(tryBackUp(source), "not a backup");
    assertRefused(restore(target), "not a backup");
    Files.delete(letter);
    backUp();
    assertRefused(tryBackUp(target), "is a backup of the cluster");
    assertRefused(restore(target, "--datastore", "x"), "nothing named 'x'");
    assertRefused(restore(target, "--as", "x"), "--as needs --datastore");
    assertRefused(restore(target, "--datastore", "x", "--as", "a:b"), "name is 1 to 64");
    source.http().post("/v1/backup", "{}").problem(400, "bad-request");
  }

  private static int cellTables(Cluster single) throws SQLException {
    try (Connection connection = single.connect(single.leader());
        Statement statement = connection.createStatement();
        ResultSet count =
            statement.executeQuery(
                "SELECT COUNT(*) FROM sqlite_master WHERE type = 'table' AND name GLOB 'cells_*'")) {
      return count.getInt(1);
    }
  }
}
