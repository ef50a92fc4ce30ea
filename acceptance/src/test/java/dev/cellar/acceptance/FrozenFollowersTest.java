package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Http.Reply;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.util.Parallel;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Plain HTTP to a leader whose followers freeze, with no ids and no retries. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
class FrozenFollowersTest {
  private static final String STORES = "/v1/datastores/";
  private static final String PUT =
      "\"operations\":[{\"op\":\"put\",\"row\":\"%s\",\"column\":\"c\",\"body\":1}]";

  private record Write(String name, Supplier<Reply> send, BooleanSupplier tookEffect) {}

  private Http http;

  @Test
  void noWriteThatTookEffectWasSaidNotToHave() {
    try (ProcessCluster cluster = new ProcessCluster()) {
      cluster.add(3);
      cluster.awaitHealthy(1);
      cluster.create("d", "{}");
      cluster.create("l", "{\"partitioning\":\"lookup\"}");
      String leader = cluster.leader();
      http = cluster.http(leader);
      eventually().untilAsserted(() -> http.put("/v1/queues/q", "{\"partitions\":1}").ok());
      for (String cell : List.of("d/rows/doomed/c", "l/rows/known/c")) {
        eventually().untilAsserted(() -> http.put(STORES + cell, "1").ok());
      }
      List<Write> writes = writes();

      List<String> followers = cluster.others(leader);
      followers.forEach(cluster::freeze);
      List<String> codes = Parallel.map(writes, write -> code(write.send.get()));
      followers.forEach(cluster::thaw);
      // Once a later write is through, every earlier one has been applied or dropped.
      eventually().untilAsserted(() -> http.put(STORES + "d/rows/later/c", "1").ok());

      assertThat(codes).isSubsetOf("outcome-unknown", "unavailable").contains("outcome-unknown");
      for (int i = 0; i < writes.size(); i++) {
        if (codes.get(i).equals("unavailable")) {
          assertThat(writes.get(i).tookEffect.getAsBoolean()).as(writes.get(i).name).isFalse();
        }
      }
    }
  }

  private List<Write> writes() {
    String batch = STORES + "d/batch";
    return List.of(
        storing("d/rows/put/c", () -> http.put(STORES + "d/rows/put/c", "1")),
        storing("d/rows/patch/c", () -> http.patch(STORES + "d/rows/patch/c", "{}")),
        storing("d/rows/new/c", () -> http.put(STORES + "d/rows/new/c", "1", "If-None-Match", "*")),
        storing("d/rows/batch/c", () -> http.post(batch, "{" + PUT.formatted("batch") + "}")),
        storing(
            "d/rows/atomic/c",
            () -> http.post(batch, "{\"atomic\":true," + PUT.formatted("atomic") + "}")),
        storing("l/rows/known/d", () -> http.put(STORES + "l/rows/known/d", "1")),
        storing("l/rows/new/c", () -> http.put(STORES + "l/rows/new/c", "1")),
        storing("created", () -> http.put(STORES + "created", "{}")),
        new Write(
            "delete",
            () -> http.delete(STORES + "d/rows/doomed/c"),
            () -> read(STORES + "d/rows/doomed/c").status() == 404),
        new Write(
            "send",
            () -> http.post("/v1/queues/q/messages", "1"),
            () -> read("/v1/queues/q").json().get("depth").asInt() > 0));
  }

  private Write storing(String path, Supplier<Reply> send) {
    return new Write(path, send, () -> read(STORES + path).status() == 200);
  }

  private Reply read(String path) {
    return eventually().until(() -> http.get(path), reply -> reply.status() != 503);
  }

  private static String code(Reply reply) {
    JsonNode json = reply.json();
    return (json.has("results") ? json.at("/results/0") : json).path("code").asText("written");
  }
}
