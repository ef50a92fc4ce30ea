package dev.cellar.cli.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.migration.Released;
import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A folder of two runs that release 0.1.0 made. The row bob was erased between them. */
class ReleasedBackupTest {
  private static final String D = "/v1/datastores/";

  private final Released released = Released.unpack("backup");
  private final Path folder = released.home().resolve("backup");
  @AutoClose private final LocalCluster target = LocalCluster.of(1);

  @Test
  void itRestoresWhatTheReleaseShowedAndNeverTheErasedRow() {
    new Operator(target).run("restore", folder.toString());

    for (var answer : released.facts().required("answers").properties()) {
      assertThat(target.http().list(answer.getKey(), "cells"))
          .as(answer.getKey())
          .containsExactlyInAnyOrderElementsOf(answer.getValue().at("/body/cells"));
    }
    assertThat(target.http().get(D + "orders/groups/billing/dead").ok().json().path("changes"))
        .hasSize(1);
    assertThat(target.http().get("/v1/queues/mail").ok().json().path("depth").asInt()).isEqualTo(1);
    for (String time : List.of("firstBackup", "betweenBackups")) {
      assertThat(peopleAt(time)).containsExactlyInAnyOrder("cy", "dee");
    }
  }

  /** The release erased cy after its second run. */
  @Test
  @Tag("slow")
  void theUpgradedClusterAddsARunToIt() throws IOException {
    Released cluster = Released.unpack("sqlite");
    ClusterCredentials credentials =
        ClusterCredentials.create(cluster.home().resolve("credentials"));
    List<CompletableFuture<CellarNode>> nodes =
        Stream.concat(cluster.followers().stream(), Stream.of(cluster.leader()))
            .map(node ->
                NodeOptions.of(cluster.data(node), cluster.address(node))
                    .secured(NodeOptions.Security.of(credentials.folder())))
            .map(options ->
                CompletableFuture.supplyAsync(
                    () -> CellarNode.start(options), Thread::startVirtualThread))
            .toList();
    try {
      nodes.forEach(CompletableFuture::join);
      Http http = new Http(cluster.address(cluster.leader()), credentials.memberContext());
      Cluster.eventually().untilAsserted(() -> http.put(D + "people/rows/eve/BASE", "1").ok());

      String summary =
          CommandResult.cellar(
                  "backup",
                  folder.toString(),
                  "--json",
                  "--url=" + http.address(),
                  "--credentials=" + credentials.folder())
              .ok()
              .out();
      new Operator(target).run("restore", folder.toString());

      assertThat(Http.parse(summary).path("run").asInt()).isEqualTo(3);
      for (var answer : released.facts().required("answers").properties()) {
        assertThat(target.http().list(answer.getKey(), "cells"))
            .as(answer.getKey())
            .containsExactlyInAnyOrderElementsOf(http.list(answer.getKey(), "cells"));
      }
    } finally {
      nodes.forEach(node -> node.thenAccept(CellarNode::close).exceptionally(_ -> null).join());
    }
    assertThat(peopleAt("firstBackup")).containsExactly("dee");
    assertThat(Files.getPosixFilePermissions(folder.resolve("000001/manifest")))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
  }

  private List<String> peopleAt(String fact) {
    String time = released.facts().required(fact).asText();
    new Operator(target)
        .run("restore", folder.toString(), "--until", time, "--datastore", "people", "--as", fact);
    return target.http().list(D + fact + "/rows", "cells").stream()
        .map((JsonNode cell) -> cell.path("row").asText())
        .toList();
  }
}
