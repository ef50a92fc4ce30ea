package dev.cellar.consumer;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Http;
import java.util.ArrayList;
import java.util.List;

/** A group or a queue over plain HTTP. */
record Poller(Http http, String path) {
  /** What one poll gave. */
  record Leased(String receipt, List<JsonNode> changes) {
    List<String> bodies() {
      return changes.stream().map(change -> change.path("body").asText()).toList();
    }

    List<Integer> attempts() {
      return changes.stream().map(change -> change.get("attempt").asInt()).toList();
    }

    String id(int index) {
      return changes.get(index).get("id").asText();
    }
  }

  static Poller group(Http http, String datastore, String settings) {
    Poller poller = new Poller(http, "/v1/datastores/" + datastore + "/groups/g");
    http.put(poller.path, settings).expect(201);
    return poller;
  }

  static Poller queue(Http http, String name, String settings) {
    Poller poller = new Poller(http, "/v1/queues/" + name);
    http.put(poller.path, settings).expect(201);
    return poller;
  }

  Leased poll(String request) {
    JsonNode reply = http.post(path + "/poll", request).ok().json();
    return new Leased(
        reply.get("receipt").textValue(), reply.get("changes").valueStream().toList());
  }

  /** The next batch, which must come. */
  Leased next() {
    return next("");
  }

  Leased next(String members) {
    Leased leased = poll("{\"wait\":\"50s\"" + members + "}");
    assertThat(leased.changes).isNotEmpty();
    return leased;
  }

  Http.Reply settle(String verb, Leased leased, String members) {
    return http.post(path + "/" + verb, "{\"receipt\":\"" + leased.receipt + "\"" + members + "}");
  }

  Http.Reply ack(Leased leased) {
    return settle("ack", leased, "");
  }

  /** Fails one change, with no back-off. */
  void fail(Leased leased, int index) {
    settle(
            "nack",
            leased,
            ",\"delay\":\"0s\",\"error\":\"boom\",\"failed\":\"" + leased.id(index) + "\"")
        .ok();
  }

  /** Fails one change, which then rests for an hour. */
  void rest(Leased leased, int index) {
    settle("nack", leased, ",\"delay\":\"1h\",\"failed\":\"" + leased.id(index) + "\"").ok();
  }

  /** Acknowledges all that can be had without waiting, and gives the bodies. */
  List<String> drain() {
    List<String> bodies = new ArrayList<>();
    while (true) {
      Leased leased = poll("{\"max\":1000}");
      if (leased.changes.isEmpty()) {
        return bodies;
      }
      bodies.addAll(leased.bodies());
      ack(leased).ok();
    }
  }

  JsonNode describe() {
    return http.get(path).ok().json();
  }

  List<JsonNode> dead() {
    return http.list(path + "/dead?limit=400", "changes");
  }
}
