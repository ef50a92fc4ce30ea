package dev.cellar.cli;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReinstateTest {
  @Test
  @Tag("slow")
  void aTokenThatARecoverySuspendedWorksAgainOnceReinstated(@TempDir Path home) throws IOException {
    ClusterCredentials credentials = ClusterCredentials.create(home.resolve("credentials"));
    try (LocalCluster cluster = new LocalCluster()) {
      String node =
          cluster
              .add(3, it -> it.secured(NodeOptions.Security.of(credentials.folder())))
              .getFirst();
      cluster.awaitHealthy(1);
      Function<String, CommandResult> member =
          words ->
              CommandResult.cellar(
                  (words + " --url=" + node + " --credentials=" + credentials.folder()).split(" "));
      String secret = member.apply("token create app --role=admin").ok().out().strip();
      String[] asApp = {
        "token",
        "list",
        "--url=" + node,
        "--ca=" + credentials.certificateFile(),
        "--token-file=" + Files.writeString(home.resolve("token"), secret)
      };

      cluster.others(node).forEach(cluster::stop);
      eventually().untilAsserted(() -> cluster.http().post("/v1/shards/catalog/recovery", "").ok());
      eventually()
          .untilAsserted(
              () -> assertThat(member.apply("token list").ok().out()).contains("(suspended)"));
      assertThat(CommandResult.cellar(asApp).err()).contains("suspended");

      assertThat(member.apply("token reinstate other").err()).contains("no token of that name");
      assertThat(member.apply("token reinstate app").ok().out()).contains("app is reinstated");
      assertThat(CommandResult.cellar(asApp).ok().out())
          .contains("app")
          .doesNotContain("suspended");
    }
  }
}
