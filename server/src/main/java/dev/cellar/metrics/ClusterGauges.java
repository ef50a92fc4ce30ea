package dev.cellar.metrics;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.consumer.Lag;
import dev.cellar.index.IndexProgress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns the cluster's status and its backlogs into gauges. */
final class ClusterGauges {
  private static final double MICROS = 1e6;

  private ClusterGauges() {}

  /** {@code status} is what users see, so the two cannot disagree. */
  static void addStatus(GaugeValues values, JsonNode status) {
    values.flag(GaugeKind.CLUSTER_HEALTHY, status.path("healthy").asBoolean());
    countBy(status.path("nodes"), "state", List.of("up", "suspect", "dead", "draining"))
        .forEach((state, count) -> values.add(GaugeKind.CLUSTER_NODES, count, "state", state));
    countBy(status.path("moves"), "phase", List.of("copying", "cleaning", "aborting"))
        .forEach((phase, count) -> values.add(GaugeKind.CLUSTER_MOVES, count, "phase", phase));
    countBy(status.path("warnings"), "code", List.of())
        .forEach((code, count) -> values.add(GaugeKind.CLUSTER_WARNINGS, count, "code", code));
    for (JsonNode shard : status.path("shards")) {
      String id = shard.path("id").asText();
      boolean led = shard.hasNonNull("leader");
      values.flag(GaugeKind.SHARD_HAS_LEADER, led, "shard", id);
      values.add(GaugeKind.SHARD_PARTITIONS, shard.path("partitions").asDouble(), "shard", id);
      if (led) {
        values.add(GaugeKind.SHARD_BYTES, shard.path("bytes").asDouble(), "shard", id);
      }
    }
  }

  static void addBacklogs(GaugeValues values, Backlogs.All backlogs) {
    backlogs.groups().forEach(group -> addGroup(values, group));
    backlogs.queues().forEach(queue -> addQueue(values, queue));
    backlogs.indexes().forEach(index -> addIndex(values, index));
  }

  private static void addGroup(GaugeValues values, Backlogs.OfGroup group) {
    String[] labels = {"datastore", group.source().datastore().name(), "group", group.name()};
    values.flag(GaugeKind.GROUP_PAUSED, group.paused(), labels);
    Lag lag = group.lag();
    if (lag != null) {
      values.add(GaugeKind.GROUP_LAG_CHANGES, (double) lag.changes(), labels);
      values.add(GaugeKind.GROUP_LAG_SECONDS, lag.ageMicros() / MICROS, labels);
      values.add(GaugeKind.GROUP_DEAD_LETTERS, (double) lag.dead(), labels);
    }
  }

  private static void addQueue(GaugeValues values, Backlogs.OfGroup queue) {
    String[] labels = {"queue", queue.name()};
    values.flag(GaugeKind.QUEUE_PAUSED, queue.paused(), labels);
    Lag lag = queue.lag();
    if (lag != null) {
      values.add(GaugeKind.QUEUE_DEPTH, (double) lag.changes(), labels);
      values.add(GaugeKind.QUEUE_LAG_SECONDS, lag.ageMicros() / MICROS, labels);
      values.add(GaugeKind.QUEUE_DEAD_LETTERS, (double) lag.dead(), labels);
    }
  }

  private static void addIndex(GaugeValues values, Backlogs.OfIndex it) {
    String[] labels = {"datastore", it.index().base().name(), "index", it.index().name()};
    values.flag(GaugeKind.INDEX_READY, it.index().ready(), labels);
    IndexProgress progress = it.progress();
    if (progress != null && it.index().ready()) {
      values.add(GaugeKind.INDEX_LAG_SECONDS, progress.lagMicros() / MICROS, labels);
    }
  }

  /** The values in {@code always} are listed even where no item has them. */
  private static Map<String, Integer> countBy(JsonNode items, String field, List<String> always) {
    Map<String, Integer> counts = new HashMap<>();
    always.forEach(value -> counts.put(value, 0));
    items.forEach(item -> counts.merge(item.path(field).asText(), 1, Integer::sum));
    return counts;
  }
}
