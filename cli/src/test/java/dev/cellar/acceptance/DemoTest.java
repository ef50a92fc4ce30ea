package dev.cellar.acceptance;

import static dev.cellar.testing.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testing.ChildProcess;
import dev.cellar.testing.Folders;
import dev.cellar.testing.Ports;
import dev.cellar.testing.ProcessCluster;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class DemoTest {
  private static final String DATA = "glob:**/cellar-demo*";

  /** Also the demo's temporary folder. */
  private final Path home = Folders.temporary("demo");

  private final int port = Ports.pair();

  @Test
  void theTourRunsToItsEndThoughItsPortIsTaken() throws IOException {
    try (var _ = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      ChildProcess demo = start();
      assertThat(demo.awaitExit(Duration.ofMinutes(3))).as(demo::log).isZero();
      System.out.print(demo.log());
      assertThat(demo.log())
          .containsSubsequence(
              "two shards of three",
              "Stopped n",
              "Read back all 11,000 trips",
              "three voters again",
              "A third shard",
              "Read back all")
          .doesNotContain("Exception");
    }
    assertThat(home).isDirectoryNotContaining(DATA);
  }

  @Test
  void aSignalEndsItWithNothingLeftBehind() {
    ChildProcess demo = start();
    eventually()
        .untilAsserted(() -> assertThat(home).isDirectoryRecursivelyContaining("glob:**/node1"));
    demo.signal("TERM");
    demo.awaitExit(Duration.ofMinutes(1));
    assertThat(demo.log()).doesNotContain("Exception");
    assertThat(home).isDirectoryNotContaining(DATA);
  }

  private ChildProcess start() {
    return ProcessCluster.cellar(
        List.of("-Xmx1g"), List.of("demo", "--exit", "--port", "" + port), home.resolve("log"));
  }
}
