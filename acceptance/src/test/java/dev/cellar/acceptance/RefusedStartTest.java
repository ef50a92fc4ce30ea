package dev.cellar.acceptance;

import static dev.cellar.testkit.Http.cell;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Ports;
import dev.cellar.testkit.ProcessCluster;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A node that cannot start says why in one line, fails, and changes nothing. */
class RefusedStartTest {
  private final Path home = Folders.temporary("refused");
  private final Path data = home.resolve("data");

  @ParameterizedTest(name = "the listening port + {0}")
  @ValueSource(ints = {0, 1})
  void aTakenPort(int offset) throws IOException {
    int port = Ports.pair();
    try (var _ = new ServerSocket(port + offset, 1, InetAddress.getLoopbackAddress())) {
      assertThat(refusal(data, "127.0.0.1:" + port)).contains("" + (port + offset), "in use");
    }
    assertNothingWritten();
  }

  @Test
  void listeningBeyondLoopback() {
    assertThat(refusal(data, "0.0.0.0:" + Ports.pair())).contains("loopback");
    assertNothingWritten();
  }

  @Test
  void anAddressWithoutAPort() {
    assertThat(refusal(data, "127.0.0.1:http")).contains("127.0.0.1:http");
    assertNothingWritten();
  }

  @ParameterizedTest
  @MethodSource("dev.cellar.testkit.DatabaseServer#engines")
  void aWrongDatabasePassword(Engine engine) {
    String url = DatabaseServer.shared(engine).newDatabaseUrl().replace("secret", "mistyped");
    assertThat(refusal(data, Ports.address(), "--database", url))
        .contains("password")
        .doesNotContain("mistyped");
    assertNothingWritten();
  }

  @Test
  void anotherNodesDatabaseOrDataDirectory() {
    try (LocalCluster cluster = LocalCluster.of(1, DatabaseServer.preferredEngine())) {
      String owner = cluster.addresses().getFirst();
      String url = cluster.options(owner).database();
      cluster.create("d", "{}");
      cluster.http().put(cell("d", "r", "c"), "1").ok();

      assertThat(refusal(data, Ports.address(), "--database", url))
          .contains("database", cluster.node(owner).id());
      assertNothingWritten();
      assertThat(refusal(cluster.options(owner).data(), Ports.address(), "--database", url))
          .contains(cluster.options(owner).data().toString());

      cluster.restart(owner);
      assertThat(cluster.http().get(cell("d", "r", "c")).ok().text()).isEqualTo("1");
    }
  }

  private void assertNothingWritten() {
    if (Files.exists(data)) {
      assertThat(data).isDirectoryNotContaining(file -> !file.endsWith("lock"));
    }
  }

  private static String refusal(Path data, String listen, String... more) {
    List<String> arguments =
        new ArrayList<>(List.of("serve", "--data", data.toString(), "--listen", listen));
    arguments.addAll(List.of(more));
    ChildProcess process =
        ProcessCluster.cellar(List.of(), arguments, Folders.temporary("serve").resolve("log"));
    assertThat(process.awaitExit(Duration.ofSeconds(60))).as(process::log).isNotZero();
    assertThat(process.log()).hasLineCount(1).doesNotContain("Exception");
    return process.log();
  }
}
