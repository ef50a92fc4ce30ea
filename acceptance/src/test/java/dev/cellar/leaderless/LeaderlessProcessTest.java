package dev.cellar.leaderless;

import static dev.cellar.testkit.Cluster.eventually;
import static dev.cellar.testkit.CommandResult.cellar;
import static dev.cellar.testkit.Http.cell;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.CellarException;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.testkit.Faults;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.testkit.Rings;
import dev.cellar.testkit.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.ExtendWith;

/** The promises of leaderless datastores, on processes that die and a network that splits. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class LeaderlessProcessTest {
  private static final Path HOME = Folders.temporary("leaderless");
  private static final Faults FAULTS = new Faults();
  private static ProcessCluster cluster;
  private static List<String> nodes;

  @BeforeAll
  static void start() {
    cluster = new ProcessCluster();
    cluster.wire(wiring -> wiring.withFaults(FAULTS));
    nodes = cluster.add(3);
    cluster.awaitHealthy(1);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  @Order(1)
  void bothSidesOfASplitTakeWritesAndMergeWithNoRead() {
    Rings carts = create("carts");
    Http left = cluster.http(nodes.get(0));
    Http right = cluster.http(nodes.get(2));
    left.put(cell("carts", "ann", "soap") + "?w=3", "1").ok();
    left.put(cell("carts", "ann", "salt") + "?w=3", "1").ok();
    FAULTS.split(List.of(nodes.get(0)));
    left.put(cell("carts", "ann", "oil") + "?w=1", "1").ok();
    right.put(cell("carts", "ann", "mask") + "?w=1", "1").ok();
    right.delete(cell("carts", "ann", "salt") + "?w=1").ok();
    assertThat(left.put(cell("carts", "ann", "gum"), "1").problem(503, "unavailable"))
        .contains("only 1 of 3");
    assertThat(carts.stored(nodes.get(0))).containsExactly("ann/oil=1", "ann/salt=1", "ann/soap=1");
    assertThat(carts.stored(nodes.get(2))).doesNotContain("ann/oil=1");

    FAULTS.heal();
    eventually()
        .atMost(Duration.ofSeconds(30))
        .untilAsserted(() ->
            nodes.forEach(node ->
                assertThat(carts.stored(node))
                    .containsExactly(
                        "ann/mask=1",
                        "ann/oil=1",
                        "ann/salt=1",
                        "ann/salt deleted",
                        "ann/soap=1")));
    assertThat(left.list("/v1/datastores/carts/rows/ann?r=1", "cells"))
        .map(it -> it.path("column").asText())
        .containsExactly("mask", "oil", "soap");
  }

  @Test
  @Order(2)
  void oneSurvivorTakesWritesAndThoseThatMissedADeleteBringNothingBack() {
    Rings lone = create("lone");
    Http http = cluster.http(nodes.get(0));
    String url = "http://" + nodes.get(0);
    http.put(cell("lone", "old", "c") + "?w=3", "1").ok();
    cluster.kill(nodes.get(1), nodes.get(2));

    cellar("put", "lone", "new", "c", "2", "-w", "1", "--url", url).ok();
    cellar("delete", "lone", "old", "c", "-w", "1", "--url", url).ok();
    assertThat(cellar("get", "lone", "new", "c", "-r", "1", "--url", url).ok().out().strip())
        .isEqualTo("2");
    assertThat(http.put(cell("lone", "refused", "c"), "3").problem(503, "unavailable"))
        .contains("only 1 of 3 replicas answered, and w=2 needs 2");
    assertThat(http.get(cell("lone", "new", "c")).problem(503, "unavailable"))
        .contains("only 1 of 3 replicas answered, and r=2 needs 2");
    http.get("/v1/datastores/lone").ok();

    cluster.kill(nodes.get(0));
    cluster.start(nodes);
    Http.Reply first =
        eventually()
            .until(
                () -> cluster.http(nodes.get(1)).get("/v1/datastores/lone/rows/old?r=3"),
                reply -> reply.status() != 503);
    assertThat(first.ok().json().required("cells")).isEmpty();
    lone.awaitEverywhere("new/c=2", "old/c=1", "old/c deleted");
  }

  @Test
  @Order(3)
  void importAndExportWork() throws IOException {
    create("people");
    String url = cluster.url();
    Path file = Files.writeString(HOME.resolve("people.csv"), "id,name\n1,Ann\n2,Bo\n");
    assertThat(cellar("import", "people", file.toString(), "--key", "id", "--url", url).ok().out())
        .contains("2 imported");
    Files.writeString(file, "id,name\n1,Ann\n2,Cy\n");
    assertThat(cellar("import", "people", file.toString(), "--key", "id", "--url", url).out())
        .contains("1 unchanged", "1 stored with another body");
    assertThat(
            cellar("import", "people", file.toString(), "--key", "id", "--overwrite", "--url", url)
                .ok()
                .out())
        .contains("1 overwritten");
    assertThat(cellar("export", "people", "--url", url).ok().out())
        .hasLineCount(2)
        .contains("Ann", "Cy");
    assertThat(cellar("history", "people", "1", "BASE", "--json", "--url", url).ok().out())
        .hasLineCount(1);
  }

  @Test
  @Order(4)
  @Tag("slow")
  void nodesJoinAndDrainUnderLoadAndMoveOnlyTheirShare() {
    cluster.create("resting", "{\"mode\":\"leaderless\"}");
    Rings resting = new Rings(cluster, "resting");
    resting.awaitSettledOn(nodes);
    resting.load(cluster.http(), "k", 2000);
    List<String> all = new ArrayList<>(nodes);
    try (Workload load =
        Workload.start(cluster, "busy", DatastoreOptions.NONE.leaderless(3, 2, 2).partitions(16))) {
      load.awaitProgress();
      all.addAll(cluster.add(2));
      resting.awaitSettledOn(all);
      eventually()
          .until(() ->
              all.stream().mapToLong(node -> resting.local(node, "versions")).sum() == 3 * 2000);
      // A fifth each, give or take what the random addresses make of the ring.
      for (String added : all.subList(3, 5)) {
        assertThat(resting.local(added, "versions") / (3 * 2000.0)).isBetween(0.13, 0.27);
        // The first of the two may have held a quarter for a moment.
        assertThat(resting.local(added, "pulledVersions") / (3 * 2000.0)).isBetween(0.13, 0.33);
      }
      load.awaitProgress();

      cellar(
              "create",
              "five",
              "--mode",
              "leaderless",
              "-n",
              "5",
              "-r",
              "2",
              "-w",
              "2",
              "--url",
              cluster.url())
          .ok();
      cluster.http().put(cell("five", "r", "c"), "5").ok();
      new Rings(cluster, "five").awaitEverywhere("r/c=5");
      FAULTS.split(all.subList(3, 5));
      cluster.http(all.get(3)).put(cell("five", "r", "c"), "6").ok();
      assertThat(cluster.http(all.get(4)).get(cell("five", "r", "c")).ok().text()).isEqualTo("6");
      FAULTS.heal();
      new Rings(cluster, "five").awaitEverywhere("r/c=5", "r/c=6");
      cluster.http().delete("/v1/datastores/five").ok();

      String leaving = all.removeLast();
      cluster
          .http()
          .put("/v1/nodes/" + cluster.statusOf(leaving).path("id").asText() + "/drain", "")
          .ok();
      cluster.process(leaving).awaitExit(Duration.ofSeconds(90));
      assertThat(resting.view(all.getFirst()).path("nodes")).hasSize(4);
      load.awaitProgress();
      assertThat(load.finishAndVerify()).map(CellarException::getMessage).isEmpty();
    }
    assertThat(all.stream().mapToLong(node -> resting.local(node, "versions")).sum())
        .isEqualTo(3 * 2000);
    assertThat(cluster.http().list("/v1/datastores/resting/rows?limit=1000&r=1", "cells"))
        .hasSize(2000);
  }

  @Test
  @Order(5)
  @Tag("slow")
  void aDeadNodesPartitionsAreCopiedAgain() {
    Rings mended = create("mended");
    mended.load(cluster.http(), "k", 500);
    cluster.settings("{\"deadAfter\":\"3s\"}");
    cluster.kill(cluster.addresses().getLast());
    mended.awaitSettledOn(cluster.addresses());
    eventually()
        .until(() -> nodes.stream().allMatch(node -> mended.local(node, "versions") == 500));
  }

  private static Rings create(String name) {
    cluster.create(name, "{\"mode\":\"leaderless\",\"partitions\":16}");
    Rings rings = new Rings(cluster, name);
    rings.awaitSettledOn(cluster.addresses());
    return rings;
  }
}
