package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.ProcessCluster;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** {@code scripts/test-package} runs the whole tour, from the release archive. */
class DemoTest {
  /** Also the demo's temporary folder. */
  private final Path home = Folders.temporary("demo");

  @Test
  void itStartsThoughItsPortIsTakenAndASignalLeavesNothingBehind() throws IOException {
    // The demo takes the ports after this one, which lie apart from those that other tests claim.
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      ChildProcess demo =
          ProcessCluster.cellar(
              List.of("-Xmx1g"),
              List.of("demo", "--exit", "--port", "" + taken.getLocalPort()),
              home.resolve("log"));
      eventually()
          .failFast(() -> assertThat(demo.isAlive()).as(demo::log).isTrue())
          .untilAsserted(() -> assertThat(home).isDirectoryRecursivelyContaining("glob:**/node2"));
      demo.signal("TERM");
      demo.awaitExit(Duration.ofMinutes(1));
      assertThat(demo.log()).doesNotContain("Exception");
    }
    assertThat(home).isDirectoryNotContaining("glob:**/cellar-demo*");
  }
}
