package dev.cellar.drill;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.rpc.Peer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An answer to {@code GET /v1/cluster}. */
record ClusterSnapshot(JsonNode json) {
  /** Warnings that a cluster with all of its copies in order may have. */
  private static final Set<String> HARMLESS =
      Set.of(
          "node-dead",
          "low-reserve",
          "no-rack-spread",
          "hot-key",
          "huge-key",
          "purge-held",
          "purge-behind");

  /** The addresses of the shards' leaders. */
  List<String> leaders() {
    return all("shards").map(shard -> shard.path("leader").asText()).toList();
  }

  String catalogLeader() {
    return json.at("/catalog/leader").asText();
  }

  List<String> shards() {
    return all("shards").map(shard -> shard.path("id").asText()).toList();
  }

  /** The addresses of a shard's voters. */
  List<String> voters(String shard) {
    return all("nodes")
        .filter(node -> node.path("shard").asText().equals(shard) && votes(node))
        .map(node -> node.path("address").asText())
        .toList();
  }

  boolean moving() {
    return !json.path("moves").isEmpty();
  }

  /** Why the cluster could not yet spare a copy, if nodes should be up at these addresses. */
  List<String> unmended(List<String> addresses) {
    List<String> reasons = new ArrayList<>();
    if (!json.path("healthy").asBoolean() || json.at("/catalog/voters").asInt() != 3) {
      reasons.add("not healthy");
    }
    all("warnings")
        .map(warning -> warning.path("code").asText())
        .filter(code -> !HARMLESS.contains(code))
        .forEach(reasons::add);
    List<String> missing = new ArrayList<>(addresses);
    for (JsonNode node : json.path("nodes")) {
      boolean up = node.path("state").asText().equals("up");
      if (up && !node.path("copying").asBoolean()) {
        missing.remove(node.path("address").asText());
      } else if (votes(node) || node.path("catalog").asBoolean()) {
        reasons.add(node.path("id").asText() + " still votes");
      }
    }
    missing.forEach(address -> reasons.add(address + " is not ready"));
    return reasons;
  }

  /** One line, which changes only when a role, a state, a move or a warning does. */
  String brief() {
    return Stream.of(
            all("nodes")
                .filter(node -> votes(node) || !node.path("state").asText().equals("dead"))
                .map(this::brief),
            all("moves").map(move -> "move" + move.path("id") + ":" + move.path("phase").asText()),
            all("warnings").map(warning -> warning.path("code").asText()).distinct())
        .flatMap(words -> words)
        .collect(Collectors.joining(" "));
  }

  private String brief(JsonNode node) {
    String address = node.path("address").asText();
    String state = node.path("state").asText();
    return "%s@%s(%s %s%s%s%s)"
        .formatted(
            node.path("id").asText(),
            Peer.host(address).replaceFirst(".*\\.", ""),
            node.path("shard").asText("no"),
            node.path("role").asText(),
            !node.path("catalog").asBoolean() ? "" : address.equals(catalogLeader()) ? " C" : " c",
            node.path("copying").asBoolean() ? " copying" : "",
            state.equals("up") ? "" : " " + state);
  }

  private static boolean votes(JsonNode node) {
    return !node.path("role").asText().equals("standby");
  }

  private Stream<JsonNode> all(String field) {
    return json.path(field).valueStream();
  }
}
