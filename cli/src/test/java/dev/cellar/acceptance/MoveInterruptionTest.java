package dev.cellar.acceptance;

import dev.cellar.testing.Folders;
import dev.cellar.testing.LocalCluster;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each party to a move stops at each of its steps, and starts again from its files. */
class MoveInterruptionTest {
  private static final String PAUSE_FOLDER = "cellar.pauseDir";

  private static LocalCluster cluster;
  private static Shuttle shuttle;

  @BeforeAll
  static void start() {
    Path pauses = Folders.temporary("pauses");
    System.setProperty(PAUSE_FOLDER, pauses.toString());
    cluster = new LocalCluster();
    shuttle = new Shuttle(cluster, pauses);
  }

  @AfterAll
  static void stop() {
    System.clearProperty(PAUSE_FOLDER);
    try (LocalCluster _ = cluster) {
      shuttle.close();
    }
  }

  @ParameterizedTest(name = "{1} stops when the move is {0}")
  @MethodSource("dev.cellar.acceptance.Shuttle#everyCrash")
  void aMoveEndsWithOneOwnerAndAllTheData(String step, Shuttle.Victim victim) throws IOException {
    shuttle.crash(step, victim, cluster::stop);
  }
}
