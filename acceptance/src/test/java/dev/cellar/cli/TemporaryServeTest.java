package dev.cellar.cli;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Ports;
import dev.cellar.testkit.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TemporaryServeTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  /** The processes' temporary folder, and their working one. */
  private final Path scratch = Folders.temporary("scratch");

  @Test
  void leavesNothingAndClearsOnlyWhatAKilledNodeLeft() throws IOException {
    Path outside = Folders.temporary("outside");
    Files.writeString(outside.resolve("in-use"), "1");
    Path link = Files.createSymbolicLink(scratch.resolve("cellar-temporary-link"), outside);
    Path unmarked = Files.createDirectory(scratch.resolve("cellar-temporary-notes"));

    String address = Ports.address();
    ChildProcess survivor = serve("--listen", address);
    ChildProcess killed = serve();
    Http http = awaitUrl(survivor);
    assertThat(http.address()).isEqualTo(address);
    awaitUrl(killed).get("/ready").ok();
    killed.kill();
    assertThat(entries()).hasSize(4);

    ChildProcess next = serve();
    awaitUrl(next);
    next.signal("TERM");
    next.awaitExit(PATIENCE);
    assertThat(entries()).hasSize(3);

    http.put("/v1/datastores/d", "{}").ok();
    http.put(Http.cell("d", "r", "c") + "?ttl=1h", "{}").ok();
    http.post("/v1/clock/advance", "").problem(400, "bad-request");
    http.post("/v1/clock/advance?by=-1h", "").problem(400, "bad-request");
    http.get(Http.cell("d", "r", "c")).ok();
    assertThat(http.post("/v1/clock/advance?by=1h", "").ok().json().path("aheadMillis").asLong())
        .isEqualTo(3_600_000);
    http.get(Http.cell("d", "r", "c")).expect(404);

    NodeOptions joiner =
        NodeOptions.of(Folders.temporary("joiner"), Ports.address()).joining(List.of(address));
    assertThatThrownBy(() -> CellarNode.start(joiner).close()).hasMessageContaining("stays alone");

    survivor.signal("TERM");
    survivor.awaitExit(PATIENCE);
    assertThat(entries()).containsExactlyInAnyOrder(link, unmarked);
    assertThat(outside.resolve("in-use")).exists();
  }

  @ParameterizedTest
  @ValueSource(strings = {"--data=d", "--join=127.0.0.1:1", "--database=sqlite", "--gateway"})
  void refusesTheOptionsOfALastingNode(String option) {
    CommandResult result = CommandResult.cellar("serve", "--temporary", option);
    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(result.err()).contains("takes no " + option.replaceAll("=.*", ""));
  }

  @Test
  void noOtherNodesClockCanBeMoved() {
    try (LocalCluster cluster = LocalCluster.of(1)) {
      cluster.http().post("/v1/clock/advance?by=1h", "").expect(404);
    }
  }

  /** Its log has only its standard output. */
  private ChildProcess serve(String... options) {
    List<String> command = ProcessCluster.cellar(List.of(), scratch);
    command.addAll(0, List.of("sh", "-c", "exec \"$@\" 2>/dev/null", "sh"));
    command.addAll(List.of("serve", "--temporary"));
    command.addAll(List.of(options));
    ProcessBuilder builder = new ProcessBuilder(command).directory(scratch.toFile());
    // A developer's own database must not be touched.
    builder.environment().put("CELLAR_DATABASE", "jdbc:unusable");
    return ChildProcess.start(builder, Folders.temporary("log").resolve("out"));
  }

  private static Http awaitUrl(ChildProcess node) {
    eventually().until(() -> node.log().endsWith("\n") || !node.isAlive());
    assertThat(node.log()).matches("http://127\\.0\\.0\\.1:[0-9]+\n");
    return new Http(node.log().strip().substring("http://".length()));
  }

  private List<Path> entries() throws IOException {
    try (Stream<Path> paths = Files.list(scratch)) {
      return paths.toList();
    }
  }
}
