package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Workload;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Three live nodes, each on a database server of its own, and those servers fail under them. */
class DatabaseCrashTest {
  private static final Map<String, DatabaseServer> DATABASES = new HashMap<>();

  private static LocalCluster cluster;

  @BeforeAll
  static void start() {
    cluster = new LocalCluster();
    List<Engine> engines = DatabaseServer.engines().reversed();
    for (int i = 0; i < 3; i++) {
      DatabaseServer server = DatabaseServer.start(engines.get(i % engines.size()));
      DATABASES.put(cluster.add(options -> options.withDatabase(server.newDatabaseUrl())), server);
    }
    cluster.awaitHealthy(1);
  }

  @AfterAll
  static void stop() {
    cluster.close();
    DATABASES.values().forEach(DatabaseServer::close);
  }

  @Test
  void aLeaderWhoseDatabaseIsKilledHandsOverAndLaterCatchesUp() {
    try (Workload load = Workload.start(cluster, "one")) {
      load.awaitProgress();
      String leader = cluster.leader();
      DATABASES.get(leader).kill();
      long pause = load.awaitNextWrite().toMillis();
      System.out.println("Writes resumed " + pause + " ms after the leader's database was killed");
      load.awaitProgress();
      eventually().until(() -> !cluster.leader().equals(leader));

      DATABASES.get(leader).restart();
      load.awaitProgress();
      assertThat(load.finishAndVerify()).isEmpty();
    }
    assertReplicasAgree("one");
  }

  @Test
  void nothingIsLostOrRepeatedWhenEveryDatabaseIsKilled() {
    try (Workload load = Workload.start(cluster, "all")) {
      load.awaitProgress();
      DATABASES.values().forEach(DatabaseServer::kill);
      DATABASES.values().forEach(DatabaseServer::restart);
      load.awaitProgress();
      load.finishAndVerify();
    }
    assertReplicasAgree("all");
  }

  @Test
  void aDatabaseEmptiedUnderALiveNodeIsRebuilt() {
    try (Workload load = Workload.start(cluster, "emptied")) {
      load.awaitProgress();
      String leader = cluster.leader();
      DATABASES.get(leader).empty(cluster.options(leader).database());
      load.awaitProgress();
      load.finishAndVerify();
    }
    assertReplicasAgree("emptied");
  }

  /** No replica skipped an entry: each, by itself, has every version that the leader has. */
  private static void assertReplicasAgree(String datastore) {
    List<JsonNode> cells = cluster.http().list("/v1/datastores/" + datastore + "/rows", "cells");
    assertThat(cells).isNotEmpty();
    for (JsonNode cell : cells) {
      String path = Http.cell(datastore, cell.get("row").asText(), cell.get("column").asText());
      List<JsonNode> expected = cluster.http().list(path + "/history", "cells");
      for (String address : cluster.addresses()) {
        Http replica = cluster.http(address);
        String stale = path + "/history?consistency=stale";
        eventually()
            .untilAsserted(() -> {
              assertThat(replica.get(stale).ok().header("Cellar-Forwarded")).isNull();
              assertThat(replica.list(stale, "cells")).isEqualTo(expected);
            });
      }
    }
    cluster.awaitHealthy(1);
  }
}
