package dev.cellar.testkit;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;

/** Makes dead letters in a group or a queue, which is named by its path. */
public final class Parking {
  private Parking() {}

  /** Fails the first change that it is given, which parks that if maxAttempts is 1. */
  public static void failOne(Http http, String path, String error) {
    JsonNode delivery =
        Cluster.eventually()
            .until(
                () -> http.post(path + "/poll", "{\"max\":1}").ok().json(),
                it -> !it.path("changes").isEmpty());
    JsonNode nack =
        JsonNodeFactory.instance
            .objectNode()
            .put("receipt", delivery.get("receipt").asText())
            .put("failed", delivery.at("/changes/0/id").asText())
            .put("error", error);
    http.post(path + "/nack", nack.toString()).ok();
  }
}
