package dev.cellar.acceptance;

import static dev.cellar.testing.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.CellarClient;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.testing.Filler;
import dev.cellar.testing.Folders;
import dev.cellar.testing.Http;
import dev.cellar.testing.Operator;
import dev.cellar.testing.ProcessCluster;
import dev.cellar.testing.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A partition under load goes to and fro, and a process dies at each step of the way. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
class MoveCrashTest {
  private static final Path PAUSES = Folders.temporary("pauses");
  private static final String KEY = "writer0";

  /** More than one page of a copy. */
  private static final Filler FILLER = new Filler(24, 100_000, i -> KEY + "-filler" + i);

  private static ProcessCluster cluster;
  private static Operator operator;
  private static CellarClient client;
  private static Workload workload;
  private static String owner = "s1";

  enum Victim {
    SOURCE_LEADER,
    TARGET_LEADER,
    ORCHESTRATOR
  }

  @BeforeAll
  static void start() {
    cluster = new ProcessCluster("-Dcellar.pauseDir=" + PAUSES);
    operator = new Operator(cluster);
    cluster.add();
    operator.closeMoveWindow();
    operator.run("config", "set", "reserve", "0");
    cluster.add(5);
    cluster.awaitHealthy(2);
    client = CellarClient.connect(cluster.addresses().toArray(String[]::new));
    workload =
        Workload.start(cluster, "d", DatastoreOptions.NONE.partitions(2).shardKeyDelimiter("-"));
    FILLER.write(client.datastore("d"));
    operator.run("pin", "d", KEY, owner);
    operator.awaitPinned("d", owner);
  }

  @AfterAll
  static void stop() {
    try {
      assertThat(workload.finishAndVerify().errors()).isEmpty();
    } finally {
      workload.close();
      client.close();
      cluster.close();
    }
  }

  static Stream<Arguments> crashes() {
    return Stream.of(
            "begun", "copying", "staged", "fenced", "taken", "released", "publishing", "published")
        .flatMap(step -> Stream.of(Victim.values()).map(victim -> Arguments.of(step, victim)));
  }

  @ParameterizedTest(name = "{1} dies when the move is {0}")
  @MethodSource("crashes")
  void aMoveEndsWithOneOwnerAndAllTheData(String step, Victim victim) throws Exception {
    String source = owner;
    startMoveAndPauseAt(step);
    String address =
        switch (victim) {
          case SOURCE_LEADER -> cluster.leader(source);
          case TARGET_LEADER -> cluster.leader(owner);
          case ORCHESTRATOR -> operator.catalogLeader();
        };
    cluster.kill(address);
    Files.delete(PAUSES.resolve(step));
    cluster.startWithoutWaiting(address);
    expectOneOwner(source);
  }

  @Test
  void aWriteFrozenAcrossTheCutOverLandsOnTheNewOwnerOrIsRefused() throws Exception {
    String source = owner;
    startMoveAndPauseAt("staged");
    String frozen = cluster.leader(source);
    cluster.freeze(frozen);
    CompletableFuture<Http.Reply> write =
        CompletableFuture.supplyAsync(
            () -> cluster.http(frozen).put(Http.cell("d", KEY + "-late", "c"), "1"),
            Thread::startVirtualThread);
    Files.delete(PAUSES.resolve("staged"));
    operator.awaitPinned("d", owner);
    cluster.thaw(frozen);

    int status = write.join().status();
    expectOneOwner(source);
    assertThat(status).isIn(200, 503);
    if (status == 200) {
      assertThat(client.datastore("d").history(KEY + "-late", "c")).hasSize(1);
    }
  }

  private static void startMoveAndPauseAt(String step) throws IOException {
    Path reached = PAUSES.resolve(step + ".reached");
    Files.deleteIfExists(reached);
    Files.createFile(PAUSES.resolve(step));
    owner = owner.equals("s1") ? "s2" : "s1";
    operator.run("pin", "d", KEY, owner);
    eventually().alias("the move is " + step).until(() -> Files.exists(reached));
  }

  private static void expectOneOwner(String source) {
    operator.awaitPinned("d", owner);
    cluster.awaitHealthy(2);
    FILLER.verify(client.datastore("d"));
    eventually()
        .untilAsserted(() -> {
          for (String node : operator.voters(source)) {
            assertThat(operator.stored(node, "d", KEY + "-")).as("left on %s", node).isZero();
          }
          for (String node : operator.voters(owner)) {
            assertThat(operator.stored(node, "d", KEY + "-filler")).isEqualTo(FILLER.rows());
          }
        });
    workload.awaitProgress();
  }
}
