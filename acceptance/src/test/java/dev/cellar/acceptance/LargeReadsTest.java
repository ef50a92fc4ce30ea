package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.util.Parallel;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LargeReadsTest {
  @Test
  void readersOfTwiceTheHeapAreServedOrTurnedAway() {
    byte[] body = ('"' + "x".repeat((16 << 20) - 2) + '"').getBytes(UTF_8);
    String cell = Http.cell("big", "r", "c");
    try (ProcessCluster cluster = new ProcessCluster()) {
      List<String> nodes = List.of(cluster.add(), cluster.add(NodeOptions::asGateway));
      cluster.create("big", "{}");
      cluster.http().send("PUT", cell, body).ok();

      List<Integer> statuses =
          Parallel.map(
              IntStream.range(0, 32).boxed().toList(),
              reader -> {
                // On a busy machine the gateway's patience can end before the node answers.
                Http.Reply reply =
                    eventually()
                        .until(
                            () -> cluster.http(nodes.get(reader % 2)).get(cell),
                            it -> it.status() != 503);
                assertThat(reply.status() != 200 || Arrays.equals(reply.body(), body)).isTrue();
                return reply.status();
              });

      assertThat(statuses).contains(200).isSubsetOf(200, 429);
      // A node counts an answer as held until a moment after its reader has it.
      nodes.forEach(node -> eventually().untilAsserted(() -> cluster.http(node).get(cell).ok()));
    }
  }
}
