package dev.cellar.testkit;

import dev.cellar.cli.WarmUp;
import java.io.IOException;

/** The launcher's rehearsal, after one of what only a cluster does: joining and replicating. */
public final class LongWarmUp {
  private LongWarmUp() {}

  public static void main(String[] args) throws IOException {
    try (LocalCluster cluster = LocalCluster.of(3)) {
      cluster.awaitHealthy(1);
      try (Workload load = Workload.start(cluster, "d")) {
        load.awaitNextWrite();
        load.finishAndVerify();
      }
    }
    WarmUp.main(args);
  }
}
