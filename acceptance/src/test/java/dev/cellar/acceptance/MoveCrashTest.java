package dev.cellar.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.Faults.MoveStep;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.ProcessCluster;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Processes die or freeze in the middle of a move. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
class MoveCrashTest {
  private static ProcessCluster cluster;
  private static Shuttle shuttle;

  @BeforeAll
  static void start() {
    cluster = new ProcessCluster();
    shuttle = new Shuttle(cluster);
  }

  @AfterAll
  static void stop() {
    try (ProcessCluster _ = cluster) {
      shuttle.close();
    }
  }

  /** A step for each victim. {@code -Dcellar.crashes=.*} runs every pair, for minutes. */
  static Stream<Arguments> crashes() {
    String chosen =
        System.getProperty("cellar.crashes", "TAKEN SOURCE.*|FENCED TARGET.*|PUBLISHING ORCH.*");
    return Shuttle.everyCrash().filter(it -> (it.get()[0] + " " + it.get()[1]).matches(chosen));
  }

  @ParameterizedTest(name = "{1} is killed when the move is {0}")
  @MethodSource("crashes")
  void aMoveEndsWithOneOwnerAndAllTheData(MoveStep step, Shuttle.Victim victim) {
    shuttle.crash(step, victim);
  }

  @Test
  void aWriteFrozenAcrossTheCutOverLandsOnTheNewOwnerOrIsRefused() {
    String row = Shuttle.KEY + "-late";
    shuttle.startMoveAndPauseAt(MoveStep.STAGED);
    String frozen = cluster.leader(shuttle.source);
    cluster.freeze(frozen);
    CompletableFuture<Http.Reply> write =
        CompletableFuture.supplyAsync(
            () -> cluster.http(frozen).put(Http.cell("d", row, "c"), "1"),
            Thread::startVirtualThread);
    shuttle.resume(MoveStep.STAGED);
    shuttle.operator.awaitPinned("d", shuttle.owner);
    cluster.thaw(frozen);

    int status = write.join().status();
    shuttle.expectOneOwner();
    assertThat(status).isIn(200, 503);
    if (status == 200) {
      assertThat(shuttle.client.datastore("d").history(row, "c")).hasSize(1);
    }
  }
}
