package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.testkit.Filler;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import dev.cellar.testkit.Workload;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Replicated shards that come, go and change size while clients work. */
class GrowthTest {
  @Test
  void growsToTwoShardsAndShrinksBack() throws Exception {
    try (LocalCluster cluster = LocalCluster.of(4);
        CellarClient client = CellarClient.connect(cluster.url())) {
      Operator operator = new Operator(cluster);
      cluster.awaitHealthy(1);
      client.createDatastore("old");
      Datastore old = client.datastore("old");
      Filler filler = new Filler(3_000, 500, i -> "row" + i);
      filler.write(old);
      for (int version = 1; version <= 2; version++) {
        for (int i = 0; i < 40; i++) {
          old.put("row" + i, "doomed", Json.from(version));
        }
      }
      Workload workload = Workload.start(cluster, "load", DatastoreOptions.NONE.partitions(8));
      assertThat(operator.run("plan")).contains("3 more nodes make a second shard");
      assertThat(operator.run("plan", "--add-nodes", "3")).contains("form a shard", "to s2");

      cluster.add(3);
      cluster.awaitHealthy(2);
      eventually()
          .untilAsserted(() -> {
            JsonNode status = cluster.status();
            assertThat(status.path("moves")).isEmpty();
            assertThat(status.at("/shards/1/bytes").asDouble())
                .isCloseTo(status.at("/shards/0/bytes").asDouble(), withinPercentage(18));
          });
      // Nothing moved but to s2, so the data moved is what s2 holds: under 1.1 times the least.
      assertThat(
              operator
                  .run("events", "--limit", "500")
                  .lines()
                  .filter(it -> it.contains("move partition")))
          .isNotEmpty()
          .allMatch(it -> it.contains(" to s2: "));
      List<String> leavers = operator.voters("s2");
      for (int i = 0; i < 3; i++) {
        String first = operator.voters("s1").get(i);
        String second = leavers.get(i);
        eventually()
            .untilAsserted(() ->
                assertThat(operator.stored(first, "old", "") + operator.stored(second, "old", ""))
                    .isEqualTo(3_080));
      }
      filler.verify(old);
      for (int i = 0; i < 40; i++) {
        old.delete("row" + i, "doomed");
      }

      operator.run("drain", "s2");
      for (String leaver : leavers) {
        assertThat(cluster.node(leaver).awaitExit()).contains("drained");
        cluster.stop(leaver);
      }
      assertThat(cluster.awaitHealthy(1).path("nodes")).hasSize(4);
      workload.awaitProgress();
      assertThat(workload.finishAndVerify()).isEmpty();
      workload.close();
      filler.verify(old);
      for (int i = 0; i < 40; i++) {
        assertThat(old.get("row" + i, "doomed")).isEmpty();
        assertThat(
                old.history("row" + i, "doomed").stream().map(it -> it.version() + "=" + it.body()))
            .containsExactly("3=null", "2=2", "1=1");
      }
    }
  }

  @Test
  @Tag("slow")
  void replicationChangesAndTheFounderIsDrained() throws Exception {
    try (LocalCluster cluster = LocalCluster.of(3)) {
      Operator operator = new Operator(cluster);
      cluster.awaitHealthy(1);
      String founder = cluster.addresses().getFirst();
      assertThat(operator.attempt("drain", "n1").err()).contains("would break replication");
      operator.run("config", "set", "reserve=9");
      cluster.add(2);
      try (Workload workload = Workload.start(cluster, "load")) {
        for (int replication : new int[] {5, 1, 3}) {
          operator.run("config", "set", "replication", "" + replication);
          eventually().until(() -> cluster.status().at("/shards/0/voters").asInt() == replication);
          cluster.awaitHealthy(1);
          workload.awaitProgress();
        }
        operator.run("drain", founder);
        assertThat(cluster.node(founder).awaitExit()).contains("drained");
        cluster.stop(founder);
        assertThat(cluster.awaitHealthy(1).at("/catalog/voters").asInt()).isEqualTo(3);
        workload.awaitProgress();
        assertThat(workload.finishAndVerify()).isEmpty();
      }
    }
  }

  @Test
  void aShardAndTheCatalogAreRecoveredFromOneSurvivor() {
    try (LocalCluster cluster = LocalCluster.of(3)) {
      Operator operator = new Operator(cluster);
      cluster.awaitHealthy(1);
      cluster.create("d", "{}");
      cluster.http().put(Http.cell("d", "kept", "c"), "1").ok();
      assertThat(operator.attempt("recover", "s1", "--yes").err()).contains("has a leader");
      List<String> lost = cluster.others(cluster.leader());
      lost.forEach(cluster::stop);
      eventually().until(() -> cluster.status().at("/catalog/leader").isNull());

      assertThat(operator.run("recover", "s1", "--yes"))
          .contains("Rebuilding catalog from", "Rebuilding s1 from", "may be lost");
      eventually().untilAsserted(() -> cluster.http().put(Http.cell("d", "later", "c"), "2").ok());
      cluster.start(lost);
      cluster.awaitHealthy(1);
      for (String node : cluster.addresses()) {
        eventually()
            .untilAsserted(() ->
                assertThat(
                        cluster.http(node).list("/v1/datastores/d/rows?consistency=stale", "cells"))
                    .map(cell -> cell.path("row").asText())
                    .containsExactlyInAnyOrder("kept", "later"));
      }
    }
  }
}
