package dev.cellar.consumer;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.ShardReplica;
import dev.cellar.testkit.Http;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Helpers for looking at what a datastore retains. */
abstract class RetainingCluster extends FeedCluster {
  String cell(String row) {
    return Http.cell(name, row, "BASE");
  }

  List<Long> history(String row) {
    return http.list(cell(row) + "/history", "cells").stream()
        .map(it -> it.get("version").asLong())
        .toList();
  }

  /** Moves both shards' clocks on to the same time. From then on, only this moves them. */
  static void passSeconds(long seconds) {
    long time =
        replicas().stream().mapToLong(ShardReplica::estimatedClock).max().orElseThrow()
            + seconds * 1_000_000;
    for (ShardReplica replica : replicas()) {
      replica.submit(draft -> {
        draft.advanceClock(time);
        return true;
      });
    }
  }

  /** All that the shards' tables hold of a datastore. */
  static List<CellVersion> stored(String datastore) {
    long id = datastore(datastore).id();
    List<CellVersion> all = new ArrayList<>();
    for (ShardReplica replica : replicas()) {
      if (replica.state().datastores().containsKey(id)) {
        all.addAll(
            replica.read(
                ReadConsistency.STRONG, view -> view.query(id, it -> it.stored(0, 0, 100_000))));
      }
    }
    return all;
  }

  /** The bytes of every node's SQLite file and write-ahead log. */
  static String files() throws IOException {
    StringBuilder all = new StringBuilder();
    for (String address : cluster.addresses()) {
      for (String file : List.of("cellar.db", "cellar.db-wal")) {
        Path path = cluster.options(address).data().resolve(file);
        all.append(Files.exists(path) ? Files.readString(path, ISO_8859_1) : "");
      }
    }
    return all.toString();
  }

  JsonNode feed(String query) {
    return http.get("/v1/datastores/" + name + "/changes?" + query).ok().json();
  }

  /** Such as "ann 2 deleted" or "ann 1 "body"". */
  static List<String> described(Iterable<JsonNode> changes) {
    List<String> all = new ArrayList<>();
    for (JsonNode it : changes) {
      all.add(
          "%s %d %s"
              .formatted(
                  it.get("row").asText(),
                  it.get("version").asLong(),
                  it.path("deleted").asBoolean() ? "deleted" : it.get("body").asText()));
    }
    return all;
  }
}
