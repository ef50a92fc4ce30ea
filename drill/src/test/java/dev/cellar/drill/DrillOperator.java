package dev.cellar.drill;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.cellar.testkit.Http.Reply;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** The drill as an operator: it follows the status, and sends commands to a node that answers. */
final class DrillOperator {
  private static final Duration PATIENCE = Duration.ofSeconds(3);

  private final DrillCluster site;
  private final Timeline timeline;
  private volatile ClusterSnapshot latest = new ClusterSnapshot(MissingNode.getInstance());

  DrillOperator(DrillCluster site, Timeline timeline) {
    this.site = site;
    this.timeline = timeline;
  }

  /** The last status that came from a leader of the catalog. */
  ClusterSnapshot latest() {
    return latest;
  }

  /** The status now, unless no leader of the catalog was reached. */
  Optional<ClusterSnapshot> look() {
    Optional<ClusterSnapshot> status =
        read("/v1/cluster")
            .filter(json -> json.at("/catalog/leader").isTextual())
            .map(ClusterSnapshot::new);
    status.ifPresent(this::remember);
    return status;
  }

  /** Why the cluster could not spare a copy now. */
  List<String> unmended() {
    List<String> addresses = site.machineAddresses();
    return look().map(it -> it.unmended(addresses)).orElse(List.of("no leader of the catalog"));
  }

  Optional<JsonNode> read(String path) {
    return send("GET", path, "").filter(reply -> reply.status() == 200).map(Reply::json);
  }

  /** Whether the command is known to have been carried out. Faults often keep it from that. */
  boolean command(String method, String path, String body) {
    Optional<Reply> reply = send(method, path, body);
    timeline.detail(
        "%s %s %s: %s"
            .formatted(method, path, body, reply.map(Reply::toString).orElse("no reply")));
    return reply.filter(it -> it.status() < 300).isPresent();
  }

  Optional<Reply> send(String method, String path, String body) {
    List<String> running = site.addresses();
    if (running.isEmpty()) {
      return Optional.empty();
    }
    String node = running.get(ThreadLocalRandom.current().nextInt(running.size()));
    try {
      return Optional.of(site.http(node).send(PATIENCE, method, path, body.getBytes(UTF_8)));
    } catch (UncheckedIOException _) {
      return Optional.empty();
    }
  }

  private synchronized void remember(ClusterSnapshot status) {
    if (!status.brief().equals(latest.brief())) {
      timeline.detail("status " + status.brief());
    }
    latest = status;
  }
}
