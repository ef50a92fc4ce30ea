package dev.cellar.cli.transfer;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.transfer.FaultyProxy.Fault;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.util.Times;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The commands as processes, which take their settings from the AWS_* variables. */
@Tag("slow")
class BucketProcessTest extends BucketFixture {
  private static final Duration LIMIT = Duration.ofMinutes(2);

  @Test
  void aClusterWhoseMachinesAreAllWipedComesBackFromTheBucket() {
    List<JsonNode> before;
    try (ProcessCluster cluster = new ProcessCluster()) {
      List<String> nodes = cluster.add(3);
      cluster.awaitHealthy(1);
      cluster.create("trips", "{\"partitions\":4}");
      ChildProcess rounds =
          start(keysAndEndpoint(), cluster, "backup", place(), "--every=1s", "--keep=6s");
      try (CellarClient writer = CellarClient.connect(cluster.url())) {
        Datastore trips = writer.datastore("trips");
        awaitBackupOf(cluster, put(trips, rows(50), "1"));
        spoil(".*", Fault.BUSY);
        eventually().until(() -> rounds.log().contains("this round failed"));
        heal();
        eventually().until(() -> keys().stream().noneMatch(it -> it.contains("/000001/")));
        trips.delete("row1", "c");
        awaitBackupOf(cluster, put(trips, rows(60).subList(30, 60), "2"));
      }
      before = history(cluster, "trips", rows(60));

      cluster.kill(nodes);
      rounds.signal("TERM");
      assertThat(rounds.awaitExit(LIMIT)).isZero();
      assertThat(rounds.log()).doesNotContain(Seaweed.SECRET, "Exception");
      nodes.forEach(cluster::wipe);
    }

    try (ProcessCluster cluster = new ProcessCluster()) {
      cluster.add(3);
      cluster.awaitHealthy(1);
      ChildProcess restore = start(keysAndEndpoint(), cluster, "restore", place());

      assertThat(restore.awaitExit(LIMIT)).as(restore.log()).isZero();
      assertThat(history(cluster, "trips", rows(60))).hasSize(81).isEqualTo(before);
    }
  }

  @Test
  void aKillAtEachKindOfWriteLeavesABackupThatRestores() throws IOException {
    Datastore trips = create("trips", "{\"partitions\":2}");
    Path profile =
        Files.writeString(
            home.resolve("config"),
            "[profile vault]\naws_access_key_id=%s\naws_secret_access_key=%s\nregion=eu-west-1\n"
                .formatted(Seaweed.KEY, Seaweed.SECRET));
    Map<String, String> variables =
        Map.of(
            "AWS_CONFIG_FILE",
            profile.toString(),
            "AWS_PROFILE",
            "vault",
            "AWS_ENDPOINT_URL_S3",
            "http://localhost:" + proxy.port());
    for (String step : List.of("PUT .*gz", "PUT .*manifest", "POST .*delete.*")) {
      put(trips, rows(10), "1");
      backUp();
      List<JsonNode> old = history(source, "trips", rows(10));
      put(trips, rows(10), "2");
      CompletableFuture<ChildProcess> victim = new CompletableFuture<>();
      proxy.faults =
          request -> {
            if (request.matches(step)) {
              victim.join().kill();
            }
            return Fault.NONE;
          };
      victim.complete(start(variables, source, "backup", place(), "--keep=1ms"));
      assertThat(victim.join().awaitExit(LIMIT)).as(victim.join().log()).isEqualTo(137);
      heal();

      restore(target).ok();

      assertThat(history(target, "trips", rows(10))).isIn(old, history(source, "trips", rows(10)));
      target.http().delete("/v1/datastores/trips").ok();
    }
  }

  private static void awaitBackupOf(Cluster cluster, String time) {
    eventually()
        .until(() ->
            Times.parse("time", cluster.status().at("/backup/time").asText(Times.format(0)))
                >= Times.parse("time", time));
  }

  private static Map<String, String> keysAndEndpoint() {
    return Map.of(
        "AWS_ACCESS_KEY_ID",
        Seaweed.KEY,
        "AWS_SECRET_ACCESS_KEY",
        Seaweed.SECRET,
        "AWS_MAX_ATTEMPTS",
        "2",
        "AWS_ENDPOINT_URL",
        "http://127.0.0.1:" + proxy.port());
  }

  private ChildProcess start(Map<String, String> variables, Cluster cluster, String... words) {
    List<String> command = ProcessCluster.cellar(List.of(), home);
    command.addAll(List.of(words));
    command.add("--url=" + cluster.url());
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().keySet().removeIf(it -> it.startsWith("AWS_"));
    builder.environment().put("AWS_EC2_METADATA_DISABLED", "true");
    builder.environment().putAll(variables);
    return ChildProcess.start(builder, home.resolve(UUID.randomUUID() + ".log"));
  }
}
