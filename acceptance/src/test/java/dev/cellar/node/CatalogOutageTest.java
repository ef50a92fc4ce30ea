package dev.cellar.node;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A cluster with credentials loses its catalog, and the survivor has missed a revocation. */
class CatalogOutageTest {
  @Test
  void metricsGoOnAndTheRecoveryUndoesNoRevocation() throws GeneralSecurityException {
    ClusterCredentials credentials =
        ClusterCredentials.create(Folders.temporary("outage").resolve("ours"));
    try (LocalCluster cluster = new LocalCluster()) {
      List<String> nodes =
          cluster.add(3, it -> it.secured(NodeOptions.Security.of(credentials.folder())));
      cluster.awaitHealthy(1);
      cluster.create("private", "{\"mode\":\"leaderless\",\"partitions\":1}");
      String survivor = nodes.getLast();
      Http member = cluster.http(survivor);
      Http user = new Http(survivor, Strangers.withNoCertificate(credentials));
      String[] kept = token(member, "{\"name\":\"kept\",\"role\":\"read\"}");
      String[] leaked = token(member, "{\"name\":\"leaked\",\"role\":\"read\"}");
      String[] limited =
          token(member, "{\"name\":\"limited\",\"role\":\"read\",\"datastores\":[\"d\"]}");
      eventually()
          .untilAsserted(
              () -> assertThat(user.get("/metrics", kept).ok().text()).contains("private"));

      cluster.stop(survivor);
      eventually()
          .until(
              () -> cluster.http().delete("/v1/tokens/leaked").status(),
              it -> it == 200 || it == 404);
      cluster.addresses().forEach(cluster::stop);
      cluster.start(survivor);

      assertThat(user.get("/metrics", kept).ok().text())
          .contains("cellar_catalog_leader 0", "cellar_ready 0")
          .doesNotContain("private");
      user.get("/metrics").expect(401);
      user.get("/metrics", "Authorization", "Bearer cellar_0000").expect(401);
      user.get("/metrics", limited).expect(403);
      user.get("/v1/settings", leaked).problem(503, "unavailable");

      List<CompletableFuture<Http.Reply>> twice =
          Stream.generate(() ->
                  CompletableFuture.supplyAsync(
                      () -> member.post("/v1/shards/catalog/recovery", ""),
                      Thread::startVirtualThread))
              .limit(2)
              .toList();
      assertThat(twice.stream().map(it -> it.join().status())).containsExactlyInAnyOrder(200, 409);

      eventually().until(() -> user.get("/v1/settings", leaked).status(), it -> it != 503);
      assertThat(user.get("/v1/settings", leaked).problem(401, "unauthorized"))
          .contains("suspended");
      eventually()
          .untilAsserted(() ->
              assertThat(user.get("/metrics", kept).ok().text()).contains("tokens-suspended"));
      assertThat(member.get("/v1/tokens").ok().json().findValues("suspended")).hasSize(3);
      member.post("/v1/tokens/kept/reinstate", "").ok();
      user.get("/v1/settings", kept).ok();
      user.get("/v1/settings", token(member, "{\"name\":\"new\",\"role\":\"read\"}")).ok();
      user.get("/v1/settings", leaked).expect(401);
      assertThat(
              member
                  .get("/v1/events?kind=recover&actor=(credentials)")
                  .ok()
                  .json()
                  .findValuesAsText("outcome"))
          .containsExactlyInAnyOrder("done", "failed");
    }
  }

  private static String[] token(Http member, String body) {
    String secret = member.post("/v1/tokens", body).expect(201).json().get("token").asText();
    return new String[] {"Authorization", "Bearer " + secret};
  }
}
