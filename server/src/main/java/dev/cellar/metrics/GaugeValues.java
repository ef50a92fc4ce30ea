package dev.cellar.metrics;

import dev.cellar.api.admin.ClusterReport;
import dev.cellar.consumer.Lag;
import dev.cellar.index.IndexProgress;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The gauges' values for one scrape. Labels come as name, value, .... */
final class GaugeValues {
  private static final double MICROS = 1e6;

  private final Map<GaugeKind, List<MultiGauge.Row<?>>> rows = new EnumMap<>(GaugeKind.class);

  void add(GaugeKind kind, double value, String... labels) {
    rows.computeIfAbsent(kind, _ -> new ArrayList<>())
        .add(MultiGauge.Row.of(Tags.of(labels), value));
  }

  void flag(GaugeKind kind, boolean value, String... labels) {
    add(kind, value ? 1 : 0, labels);
  }

  List<MultiGauge.Row<?>> of(GaugeKind kind) {
    return rows.getOrDefault(kind, List.of());
  }

  /** {@code status} is what users see, so the two cannot disagree. */
  void addStatus(ClusterReport status) {
    flag(GaugeKind.CLUSTER_HEALTHY, status.healthy());
    Stream<String> states = status.nodes().stream().map(ClusterReport.Node::state);
    count(GaugeKind.CLUSTER_NODES, "state", states, "up", "suspect", "dead", "draining");
    Stream<String> phases = status.moves().stream().map(ClusterReport.Move::phase);
    count(GaugeKind.CLUSTER_MOVES, "phase", phases, "copying", "cleaning", "aborting");
    count(GaugeKind.CLUSTER_WARNINGS, "code", status.warnings().stream().map(it -> it.code()));
    if (status.backup() != null) {
      add(GaugeKind.BACKUP_AGE_SECONDS, (double) status.backup().ageSeconds());
    }
    for (ClusterReport.Shard shard : status.shards()) {
      flag(GaugeKind.SHARD_HAS_LEADER, shard.leader() != null, "shard", shard.id());
      add(GaugeKind.SHARD_PARTITIONS, shard.partitions(), "shard", shard.id());
      if (shard.bytes() != null) {
        add(GaugeKind.SHARD_BYTES, (double) shard.bytes(), "shard", shard.id());
      }
    }
  }

  void addBacklogs(Backlogs.All backlogs) {
    backlogs.groups().forEach(this::addGroup);
    backlogs.queues().forEach(this::addQueue);
    backlogs.indexes().forEach(this::addIndex);
  }

  private void addGroup(Backlogs.OfGroup group) {
    String[] labels = {"datastore", group.source().datastore().name(), "group", group.name()};
    flag(GaugeKind.GROUP_PAUSED, group.paused(), labels);
    Lag lag = group.lag();
    if (lag != null) {
      add(GaugeKind.GROUP_LAG_CHANGES, (double) lag.changes(), labels);
      add(GaugeKind.GROUP_LAG_SECONDS, lag.ageMicros() / MICROS, labels);
      add(GaugeKind.GROUP_DEAD_LETTERS, (double) lag.dead(), labels);
    }
  }

  private void addQueue(Backlogs.OfGroup queue) {
    String[] labels = {"queue", queue.name()};
    flag(GaugeKind.QUEUE_PAUSED, queue.paused(), labels);
    Lag lag = queue.lag();
    if (lag != null) {
      add(GaugeKind.QUEUE_DEPTH, (double) lag.changes(), labels);
      add(GaugeKind.QUEUE_LAG_SECONDS, lag.ageMicros() / MICROS, labels);
      add(GaugeKind.QUEUE_DEAD_LETTERS, (double) lag.dead(), labels);
    }
  }

  private void addIndex(Backlogs.OfIndex it) {
    String[] labels = {"datastore", it.index().base().name(), "index", it.index().name()};
    flag(GaugeKind.INDEX_READY, it.index().ready(), labels);
    IndexProgress progress = it.progress();
    if (progress != null && it.index().ready()) {
      add(GaugeKind.INDEX_LAG_SECONDS, progress.lagMicros() / MICROS, labels);
    }
  }

  /** How often each value occurs. Those in {@code always} are listed even if they do not. */
  private void count(GaugeKind kind, String label, Stream<String> values, String... always) {
    Map<String, Integer> counts = new HashMap<>();
    Stream.of(always).forEach(value -> counts.put(value, 0));
    values.forEach(value -> counts.merge(value, 1, Integer::sum));
    counts.forEach((value, count) -> add(kind, count, label, value));
  }
}
