package dev.cellar.acceptance;

import static dev.cellar.testing.Cluster.eventually;
import static dev.cellar.testing.Http.cell;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testing.Folders;
import dev.cellar.testing.Http;
import dev.cellar.testing.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A replica whose database is behind the start of the log gets a copy from its peers. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
class RebuildTest {
  private static final String ROWS = "/v1/datastores/d/rows";
  private static final String FILLER = "\"" + "x".repeat(1 << 20) + "\"";

  private static ProcessCluster cluster;

  /** The other two nodes join only after the founder has purged, so they start from copies. */
  @BeforeAll
  static void start() throws IOException {
    cluster = new ProcessCluster("-Dcellar.logTailBytes=1");
    String founder = cluster.add();
    cluster.create("d", "{}");
    cluster.create("filler", "{}");
    write("first");
    purgeLog(founder);
    cluster.add(2);
    cluster.awaitHealthy(1);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void nodesThatJoinLateGetAllTheData() {
    cluster.addresses().forEach(RebuildTest::assertComplete);
  }

  @Test
  void anEmptiedDatabaseIsRebuilt() {
    String node = cluster.leader();
    String id = cluster.statusOf(node).get("id").asText();
    cluster.kill(node);
    cluster.emptyDatabase(node);
    cluster.leader();
    write("while empty");

    cluster.start(node);
    assertComplete(node);
    cluster.awaitHealthy(1);
    assertThat(cluster.statusOf(node).get("id").asText()).isEqualTo(id);
  }

  @Test
  void aDatabaseRewoundBehindThePurgedLogIsRebuilt() throws IOException {
    String node = cluster.others(cluster.leader()).getFirst();
    Path data = cluster.options(node).data();
    Path saved = Folders.temporary("saved").resolve("data");
    cluster.freeze(node);
    Folders.copy(data, saved);
    cluster.thaw(node);
    write("after the saved copy");
    purgeLog(node);

    cluster.kill(node);
    cluster.emptyDatabase(node);
    for (String file : List.of("cellar.db", "cellar.db-wal")) {
      Files.copy(saved.resolve(file), data.resolve(file));
    }
    cluster.start(node);
    write("after the rewind");
    assertComplete(node);
    cluster.awaitHealthy(1);
  }

  private static void write(String column) {
    for (int row = 0; row < 10; row++) {
      cluster.http().put(cell("d", "row" + row, column), "" + row).ok();
    }
  }

  /** The replica, by itself, comes to hold what the leader does, and takes later writes too. */
  private static void assertComplete(String address) {
    write("last");
    List<JsonNode> expected = cluster.http().list(ROWS, "cells");
    assertThat(expected.size()).isGreaterThanOrEqualTo(20);
    Http replica = cluster.http(address);
    eventually()
        .untilAsserted(() -> {
          Http.Reply reply = replica.get(cell("d", "row0", "first") + "?consistency=stale");
          assertThat(reply.ok().header("Cellar-Forwarded")).isNull();
          assertThat(replica.list(ROWS + "?consistency=stale", "cells"))
              .containsExactlyInAnyOrderElementsOf(expected);
        });
  }

  /** Writes until the node has deleted a log segment that holds entries written from now on. */
  private static void purgeLog(String address) throws IOException {
    List<Long> before = segmentStarts(address);
    for (int megabytes = 0; megabytes < 20; megabytes++) {
      cluster.http().put(cell("filler", "r", "c"), FILLER).ok();
    }
    eventually()
        .alias("a purge of the log on " + address)
        .until(() -> {
          cluster.http().put(cell("filler", "r", "c"), "0").ok();
          return segmentStarts(address).getFirst() > before.getLast();
        });
  }

  /** The first index of each segment of the shard's log, in order. */
  private static List<Long> segmentStarts(String address) throws IOException {
    try (Stream<Path> files = Files.walk(cluster.options(address).data().resolve("raft"))) {
      return files
          .map(file -> file.getFileName().toString())
          .filter(name -> name.startsWith("log_"))
          .map(name -> Long.parseLong(name.replaceFirst("\\D+(\\d+).*", "$1")))
          .sorted()
          .toList();
    }
  }
}
