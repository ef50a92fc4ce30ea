package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.Http;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.util.Parallel;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(ProcessCluster.LogsOnFailure.class)
class LargePatchesTest {
  @Test
  void tinyPatchesWhoseResultsExceedTheHeapAreMadeOrTurnedAway() {
    byte[] body = ("{\"a\":\"" + "x".repeat((16 << 20) - 64) + "\"}").getBytes(UTF_8);
    String cell = Http.cell("big", "r", "c");
    try (ProcessCluster cluster = new ProcessCluster()) {
      cluster.add();
      cluster.create("big", "{}");
      cluster.http().send("PUT", cell, body).ok();
      List<Integer> statuses =
          Parallel.map(
              IntStream.range(0, 36).boxed().toList(),
              _ -> cluster.http().send("PATCH", cell, "{\"z\":1}".getBytes(UTF_8)).status());
      assertThat(statuses).contains(200, 429).isSubsetOf(200, 429);
      eventually().untilAsserted(() -> cluster.http().get(cell).ok());
    }
  }
}
