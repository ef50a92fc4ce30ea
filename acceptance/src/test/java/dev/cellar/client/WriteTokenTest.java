package dev.cellar.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WriteTokenTest {
  private static final Handler IDLE = (_, _) -> {};

  @Test
  void aWriteTokenConsumesFromAGroupThatExistsAndChangesNone(@TempDir Path home)
      throws IOException {
    ClusterCredentials credentials = ClusterCredentials.create(home.resolve("credentials"));
    try (LocalCluster cluster = new LocalCluster()) {
      String node = cluster.add(it -> it.secured(NodeOptions.Security.of(credentials.folder())));
      cluster.settings("{\"replication\":1}");
      cluster.awaitHealthy(1);
      cluster.create("trips", "{\"partitions\":1}");
      String groups = "/v1/datastores/trips/groups/";
      cluster
          .http()
          .put(groups + "billing", "{\"from\":\"start\",\"columns\":[\"c\"],\"visibility\":\"1m\"}")
          .ok();
      cluster.http().put(groups + "piped", "{\"from\":\"start\"}").ok();
      String token =
          cluster
              .http()
              .post("/v1/tokens", "{\"name\":\"w\",\"role\":\"write\"}")
              .ok()
              .json()
              .path("token")
              .asText();

      try (CellarClient client =
          CellarClient.builder(node)
              .token(token)
              .authority(credentials.certificateFile())
              .build()) {
        Datastore trips = client.datastore("trips");
        trips.put("r", "c", Json.parse("1"));
        CompletableFuture<String> seen = new CompletableFuture<>();
        try (Trigger _ =
            trips.trigger("billing", "c", From.START, (it, _) -> seen.complete(it.row()))) {
          assertThat(seen).succeedsWithin(Duration.ofMinutes(1)).isEqualTo("r");
        }
        GroupOptions same =
            GroupOptions.NONE.columns(List.of("c")).visibility(Duration.ofMinutes(1));
        ConsumerGroup billing = trips.group("billing");
        assertThat(billing.createIfMissing(From.START, same).name()).isEqualTo("billing");

        assertThatThrownBy(() -> billing.createIfMissing(From.START, same.maxAttempts(2)))
            .isInstanceOf(AccessDeniedException.class);
        assertThatThrownBy(() -> trips.trigger("billing", "other", From.START, IDLE))
            .isInstanceOf(AccessDeniedException.class);
        assertThatThrownBy(() -> trips.trigger("missing", "c", From.START, IDLE))
            .isInstanceOf(AccessDeniedException.class);
      }

      CommandResult piped =
          CommandResult.cellar(
              "consume",
              "trips",
              "piped",
              "--from=start",
              "--until-idle",
              "--url=" + node,
              "--ca=" + credentials.certificateFile(),
              "--token-file=" + Files.writeString(home.resolve("token"), token));
      assertThat(piped.ok().out()).contains("\"row\":\"r\"");
    }
  }
}
