package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static dev.cellar.testkit.Http.cell;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summarizingLong;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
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
    cluster = new ProcessCluster();
    cluster.wire(wiring -> wiring.withLogTailBytes(1));
    String founder = cluster.add();
    cluster.create("d", "{}");
    cluster.create("filler", "{}");
    write("first");
    purgeLog(founder);
    cluster.add(2);
    cluster.awaitHealthy(1);
    eventually().until(() -> cluster.status().at("/catalog/voters").asInt() == 3);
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

  /** Writes until the node has deleted the segment of its shard's log that it is filling now. */
  private static void purgeLog(String address) throws IOException {
    Map<Path, LongSummaryStatistics> before = segmentStarts(address);
    for (int megabytes = 0; megabytes < 20; megabytes++) {
      cluster.http().put(cell("filler", "r", "c"), FILLER).ok();
    }
    eventually()
        .alias("a purge of the log on " + address)
        .until(() -> {
          cluster.http().put(cell("filler", "r", "c"), "0").ok();
          return segmentStarts(address).entrySet().stream()
              .anyMatch(log -> log.getValue().getMin() > before.get(log.getKey()).getMax());
        });
  }

  /** The first indexes of the segments, for each log's folder. */
  private static Map<Path, LongSummaryStatistics> segmentStarts(String address) throws IOException {
    try (Stream<Path> files = Files.walk(cluster.options(address).data().resolve("raft"))) {
      return files
          .filter(file -> file.getFileName().toString().startsWith("log_"))
          .collect(groupingBy(Path::getParent, summarizingLong(RebuildTest::firstIndex)));
    }
  }

  private static long firstIndex(Path segment) {
    return Long.parseLong(segment.getFileName().toString().replaceFirst("\\D+(\\d+).*", "$1"));
  }
}
