package dev.cellar.acceptance;

import static dev.cellar.testkit.CommandResult.cellar;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.client.CellarClient;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.testkit.Workload;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** An upgrade as the production guide describes it: real processes, TLS, a token and SIGTERM. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
@Tag("slow")
class RollingRestartTest {
  @Test
  void theJavaClientSeesNoError() {
    Path folder = Folders.temporary("credentials");
    cellar("credentials", folder.toString()).ok();
    try (ProcessCluster cluster = new ProcessCluster()) {
      cluster.add(3, options -> options.secured(NodeOptions.Security.of(folder)));
      cluster.awaitHealthy(1);
      String first = cluster.addresses().getFirst();
      String token =
          cellar(
                  "token",
                  "create",
                  "app",
                  "--role=admin",
                  "--url=" + first,
                  "--credentials=" + folder)
              .ok()
              .out();
      CellarClient client =
          CellarClient.builder(first)
              .authority(new ClusterCredentials(folder).certificateFile())
              .token(token)
              .build();

      try (Workload load = Workload.start(client, "rolling", DatastoreOptions.NONE)) {
        load.awaitProgress();
        List<String> left = new ArrayList<>(cluster.addresses());
        while (!left.isEmpty()) {
          String leader = cluster.leader();
          String next = left.contains(leader) ? leader : left.getFirst();
          left.remove(next);
          cluster.stop(next);
          load.awaitProgress();
          cluster.start(next);
          cluster.awaitHealthy(1);
        }
        load.awaitProgress();
        assertThat(load.finishAndVerify()).isEmpty();
      }
      List<String> logs =
          cluster.addresses().stream().map(it -> cluster.process(it).log()).toList();
      assertThat(logs)
          .anySatisfy(log -> assertThat(log).contains("handed leadership over"))
          .allSatisfy(log -> assertThat(log).doesNotContain(" ERROR ", token.strip()));
    }
  }
}
