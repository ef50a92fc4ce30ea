package dev.cellar.upgrade;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.Main;
import dev.cellar.level.Build;
import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.testkit.Workload;
import dev.cellar.util.Bytes;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Three processes under load go from this build, the old one, to {@link NextBuild}. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
class RollingUpgradeTest {
  private static final int OLD_LEVEL = Build.CURRENT.highestLevel();
  private static final String TOO_OLD =
      "the cluster is at feature level %d, but Cellar ".formatted(NextBuild.LEVEL);

  private final Path nextBuild = NextBuild.compile();
  private final Path logs = Folders.temporary("upgrade-logs");
  private final Set<String> upgraded = ConcurrentHashMap.newKeySet();

  @AutoClose
  private final ProcessCluster cluster =
      new ProcessCluster() {
        @Override
        protected ChildProcess spawn(NodeOptions options, List<String> arguments) {
          if (!upgraded.contains(options.listen())) {
            return super.spawn(options, arguments);
          }
          List<String> command = java(List.of(), logs);
          String classPath = nextBuild + File.pathSeparator + System.getProperty("java.class.path");
          command.addAll(List.of("-cp", classPath, Main.class.getName()));
          command.addAll(arguments);
          return ChildProcess.start(command, logs.resolve(options.data().getFileName() + ".log"));
        }
      };

  RollingUpgradeTest() throws IOException {}

  @Test
  void nodesAreUpgradedOneByOneAndThenTheLevelRises() throws IOException {
    List<String> nodes = cluster.add(3);
    cluster.awaitHealthy(1);
    try (Workload load = Workload.start(cluster, "trips")) {
      load.awaitProgress();

      // The first to be upgraded founded the cluster, so both groups change their leaders.
      String first = nodes.getFirst();
      restart(first, true, load);
      assertMottoRefused(first);
      assertRiseRefused(nodes.getLast() + ") runs Cellar");
      restart(first, false, load);

      nodes.forEach(node -> restart(node, true, load));
      String gateway = cluster.add(NodeOptions::asGateway);
      eventually().until(() -> !cluster.statusOf(gateway).isMissingNode());
      assertRiseRefused(gateway + ") runs Cellar");
      cluster.freeze(gateway);
      eventually()
          .untilAsserted(() ->
              assertThat(cluster.status().findValuesAsText("code")).contains("upgrade-unfinished"));
      assertThat(cluster.status().path("level").asInt()).isEqualTo(OLD_LEVEL);
      nodes.forEach(this::assertMottoRefused);
      Path staleData = withCatalogOf(first);

      eventually().untilAsserted(() -> raise(NextBuild.LEVEL).ok());
      for (String node : nodes) {
        eventually().untilAsserted(() -> assertThat(addMotto(node).ok().text()).contains("onward"));
        assertThat(cluster.http(node).get("/metrics").ok().text())
            .contains("cellar_feature_level " + NextBuild.LEVEL)
            .contains("version=\"" + NextBuild.VERSION + "\"");
      }
      assertThat(cluster.status().path("level").asInt()).isEqualTo(NextBuild.LEVEL);
      eventually().untilAsserted(() -> assertThat(raise(OLD_LEVEL).text()).contains("never falls"));

      // An old process that missed the rise ends by itself.
      cluster.thaw(gateway);
      assertThat(cluster.process(gateway).awaitExit(Duration.ofSeconds(60))).isNotZero();
      assertThat(cluster.process(gateway).log()).contains(TOO_OLD);

      cluster.stop(first);
      NodeOptions newcomer =
          NodeOptions.of(Folders.temporary("newcomer"), Ports.address()).joining(nodes);
      assertOldBuildRefused(cluster.options(first));
      assertOldBuildRefused(NodeOptions.of(staleData, Ports.address()));
      assertOldBuildRefused(newcomer);
      assertOldBuildRefused(newcomer.asGateway());

      load.awaitProgress();
      load.finishAndVerify();
    }
  }

  /** Restarts a node on the next build or the old one, and waits until the status shows that. */
  private void restart(String node, boolean next, Workload load) {
    load.hurry();
    cluster.stop(node);
    var _ = next ? upgraded.add(node) : upgraded.remove(node);
    cluster.start(node);
    eventually()
        .untilAsserted(() -> {
          JsonNode entry = cluster.statusOf(node);
          assertThat(entry.at("/levels/highest").asInt())
              .isEqualTo(next ? NextBuild.LEVEL : OLD_LEVEL);
          assertThat(entry.path("version").asText().equals(NextBuild.VERSION)).isEqualTo(next);
        });
    cluster.awaitHealthy(1);
    load.awaitProgress();
  }

  private Http.Reply raise(int level) {
    return cluster.http().put("/v1/cluster/level", "{\"level\":" + level + "}");
  }

  private void assertRiseRefused(String reason) {
    Http.Reply reply = eventually().until(() -> raise(NextBuild.LEVEL), it -> it.status() != 503);
    assertThat(reply.problem(409, "refused")).contains(reason);
  }

  private Http.Reply addMotto(String node) {
    return cluster.http(node).post("/v1/mottoes", "\"onward\"");
  }

  private void assertMottoRefused(String node) {
    assertThat(addMotto(node).problem(409, "refused"))
        .startsWith("a motto needs feature level " + NextBuild.LEVEL);
  }

  /** A data directory that knows only what the node knows now. */
  private Path withCatalogOf(String node) throws IOException {
    Path data = Folders.temporary("stale");
    Files.copy(
        cluster.options(node).data().resolve("raft/catalog"),
        Files.createDirectory(data.resolve("raft")).resolve("catalog"));
    return data;
  }

  /** This JVM runs the old build. */
  private static void assertOldBuildRefused(NodeOptions options) throws IOException {
    Map<Path, Bytes> before = files(options.data());
    assertThatThrownBy(() -> CellarNode.start(options).close()).hasMessageStartingWith(TOO_OLD);
    assertThat(files(options.data()).equals(before)).as("whether no file has changed").isTrue();
  }

  private static Map<Path, Bytes> files(Path folder) throws IOException {
    Map<Path, Bytes> files = new HashMap<>();
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path file : paths.filter(Files::isRegularFile).toList()) {
        files.put(file, Bytes.wrap(Files.readAllBytes(file)));
      }
    }
    return files;
  }
}
