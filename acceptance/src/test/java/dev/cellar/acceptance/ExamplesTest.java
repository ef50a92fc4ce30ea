package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cellar.client.CellarClient;
import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.Datastore;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Where;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.LocalCluster;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the programs in examples/ as processes of their own. */
class ExamplesTest {
  private static final Path EXAMPLES = Folders.project().resolve("examples");
  private static final String CLASS_PATH = System.getProperty("java.class.path");

  @TempDir static Path folder;
  private static LocalCluster cluster;
  private static CellarClient client;

  @BeforeAll
  static void start() {
    Path sources = EXAMPLES.resolve("java/src/main/java/example");
    String[] arguments = {
      "--release",
      "17",
      "-proc:none",
      "-cp",
      CLASS_PATH,
      "-d",
      folder.toString(),
      sources.resolve("Billing.java").toString(),
      sources.resolve("Archive.java").toString()
    };
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments)).isZero();
    cluster = LocalCluster.unreplicated(1);
    client = CellarClient.connect(cluster.url());
  }

  @AfterAll
  static void stop() {
    client.close();
    cluster.close();
  }

  @Test
  void javaBillsEachTripOnce() {
    billsEachTripOnce(java("example.Billing"));
  }

  @Test
  void pythonBillsEachTripOnce() {
    assumeTrue(
        Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
            .anyMatch(place -> Files.isExecutable(Path.of(place, "python3"))),
        "python3 is not on the PATH");
    billsEachTripOnce(List.of("python3", EXAMPLES.resolve("python/billing.py").toString()));
  }

  @Test
  void archivesCellsThatExpiredWhileItWasDown() throws IOException {
    cluster.create("events", "{\"ttl\":\"1ms\"}");
    Datastore events = client.datastore("events");
    events.group("archive").create(From.START, GroupOptions.NONE);
    events.put("e\"1", "BASE", Json.parse("{\"km\":1.50}"));
    eventually().until(() -> events.get("e\"1", "BASE").isEmpty());

    Path archive = folder.resolve("archive");
    ChildProcess process = run(java("example.Archive", "events", archive.toString()));
    try {
      awaitCaughtUp(events.group("archive"), process);
    } finally {
      process.kill();
    }
    try (Stream<Path> files = Files.list(archive)) {
      assertThat(files.toList())
          .singleElement()
          .satisfies(file -> assertThat(file).content().contains("\"e\\\"1\"", "{\"km\":1.50}"));
    }
  }

  private static void billsEachTripOnce(List<String> command) {
    client.createDatastore("trips");
    Datastore trips = client.datastore("trips");
    ConsumerGroup group = trips.group("billing");
    Where finished = Where.eq("status", "finished");
    group.create(
        From.START, GroupOptions.NONE.columns(List.of("BASE")).where(finished).previous(true));
    trips.put("trip/1", "BASE", Json.parse("{\"status\":\"riding\"}"));
    trips.patch("trip/1", "BASE", Json.parse("{\"status\":\"finished\",\"fare\":7.5}"));
    trips.patch("trip/1", "BASE", Json.parse("{\"rating\":5}"));
    trips.put("trip/2", "BASE", Json.parse("{\"status\":\"finished\",\"fare\":12}"));
    trips.put("trip/3", "BASE", Json.parse("{\"status\":\"riding\",\"fare\":3}"));
    ChildProcess process = run(command);
    try {
      awaitCaughtUp(group, process);
      group.rewind(From.START);
      awaitCaughtUp(group, process);
      assertThat(client.datastore("bills").scan())
          .extracting(it -> it.row() + " v" + it.version() + " " + it.body().tree().get("amount"))
          .containsExactlyInAnyOrder("trip/1 v1 7.5", "trip/2 v1 12");
    } finally {
      process.kill();
      client.listDatastores().forEach(datastore -> client.dropDatastore(datastore.name()));
    }
  }

  private static void awaitCaughtUp(ConsumerGroup group, ChildProcess process) {
    eventually()
        .failFast(() -> assertThat(process.isAlive()).as(process::log).isTrue())
        .untilAsserted(() -> assertThat(group.describe().lag()).as(process::log).isZero());
  }

  private static List<String> java(String... arguments) {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    String path = folder + File.pathSeparator + CLASS_PATH;
    return Stream.concat(
            Stream.of(java, "-XX:TieredStopAtLevel=1", "-cp", path), Stream.of(arguments))
        .toList();
  }

  private static ChildProcess run(List<String> command) {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("CELLAR_URL", cluster.url());
    return ChildProcess.start(builder, folder.resolve("example.log"));
  }
}
