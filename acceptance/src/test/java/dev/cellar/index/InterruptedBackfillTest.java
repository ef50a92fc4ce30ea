package dev.cellar.index;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class InterruptedBackfillTest {
  private static final int ROWS = 600;
  private static final Map<String, String> INDEXES =
      Map.of("hash", "", "range", ",\"partitioning\":\"range\"");

  @Test
  void queriesEqualAFilteredScanAfterAFailoverASplitAndAMove() throws SQLException {
    try (LocalCluster cluster = LocalCluster.of(1)) {
      cluster.settings("{\"reserve\":0}");
      cluster.add(5);
      cluster.awaitHealthy(2);
      Samples samples = new Samples(new Random(11), false);
      Indexed data = Indexed.create(cluster, "cells", "{\"partitions\":2,\"keepVersions\":1}");
      for (int batch = 0; batch < 2; batch++) {
        data.churn(samples, 1000, ROWS);
      }
      throttle(data, 10);
      eventually().until(() -> data.describe("hash").path("progress").asDouble() > 0);

      String leader = cluster.leader(partitions(cluster).get(0).get("shard").asText());
      cluster.stop(leader);
      data.churn(samples, 200, ROWS);
      cluster.start(leader);

      cluster.http().post("/v1/datastores/cells/split", "").ok();
      data.churn(samples, 200, ROWS);

      move(cluster, "A0");
      data.churn(samples, 200, ROWS);

      for (String index : INDEXES.keySet()) {
        // At this rate, little may have been saved before each interruption.
        eventually()
            .untilAsserted(() ->
                assertThat(data.describe(index).get("progress").asDouble())
                    .isStrictlyBetween(0.0, 1.0));
        data.ask(index, "{\"where\":{\"a\":2},\"consistency\":\"stale\"}")
            .problem(409, "index-building");
      }
      throttle(data, 50_000);
      INDEXES.keySet().forEach(data::awaitReady);
      assertThat(data.assertQueriesEqualScan(samples, 30)).isGreaterThan(200);

      // Once it is ready, strong queries follow a partition that changes hands.
      CompletableFuture<Void> moving =
          CompletableFuture.runAsync(() -> move(cluster, "B1"), Thread::startVirtualThread);
      for (int n = 0; !moving.isDone(); n++) {
        data.put("B1", "{\"a\":\"only " + n + "\"}");
        assertThat(data.rows("hash", "{\"a\":\"only " + n + "\"}")).containsExactly("B1");
      }
      moving.join();
      INDEXES.keySet().forEach(data::assertVerifies);

      Http http = cluster.http();
      String unique = "/v1/datastores/users/indexes/u";
      cluster.create("users", "{\"partitions\":4}");
      http.put(unique, "{\"column\":\"c\",\"fields\":[\"email\"],\"unique\":true}").ok();
      http.put(Http.cell("users", "first", "c"), "{\"email\":1}").ok();
      eventually().until(() -> http.get(unique).text().contains("\"ready\""));

      // Recovery can lose writes, as this statement does, so it rebuilds the indexes.
      data.sql(
          "DELETE FROM "
              + data.sql("SELECT name FROM sqlite_master WHERE name LIKE 'entries_%_index_hash'")
                  .getFirst());
      cluster
          .status()
          .get("nodes")
          .valueStream()
          .filter(node -> node.path("shard").asText().equals("s2"))
          .skip(1)
          .forEach(node -> cluster.stop(node.get("address").asText()));
      eventually().untilAsserted(() -> cluster.http().post("/v1/shards/s2/recovery", "").ok());
      INDEXES.keySet().forEach(data::awaitReady);
      assertThat(data.assertQueriesEqualScan(samples, 10)).isPositive();
      eventually().until(() -> cluster.http().get(unique).text().contains("\"ready\""));
      cluster
          .http()
          .put(Http.cell("users", "second", "c"), "{\"email\":1}")
          .problem(409, "unique-violation");
      cluster.http().put(Http.cell("users", "second", "c"), "{\"email\":2}").ok();
    }
  }

  private static void throttle(Indexed data, int rate) {
    INDEXES.forEach((index, more) ->
        data.define(index, Samples.FIELDS, more + ",\"backfillRate\":" + rate).ok());
  }

  /** Has the row's partition go to the other shard. */
  private static void move(Cluster cluster, String row) {
    String target = shardOf(cluster, row).equals("s1") ? "s2" : "s1";
    cluster.http().put("/v1/datastores/cells/pins/" + row, "{\"shard\":\"" + target + "\"}").ok();
    eventually().until(() -> shardOf(cluster, row).equals(target));
  }

  private static String shardOf(Cluster cluster, String row) {
    String token = DatastoreSettings.hash(Bytes.utf8(row)).hex();
    return partitions(cluster)
        .valueStream()
        .filter(it -> it.get("from").asText().compareTo(token) <= 0)
        .toList()
        .getLast()
        .get("shard")
        .asText();
  }

  private static JsonNode partitions(Cluster cluster) {
    return cluster.http().get("/v1/datastores/cells/map").ok().json().get("partitions");
  }
}
