package dev.cellar.metrics;

import dev.cellar.api.admin.ClusterReport;
import dev.cellar.auth.Grant;
import dev.cellar.http.meters.Meters;
import dev.cellar.leaderless.ring.RingView;
import dev.cellar.level.Build;
import dev.cellar.shard.ReplicaStats;
import dev.cellar.util.Deadline;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.binder.jvm.JvmGcMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.core.instrument.binder.system.DiskSpaceMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;

/**
 * Writes the page that Prometheus scrapes. Each node reports on itself, and the catalog's leader on
 * the whole cluster too, so those series exist once however many nodes there are.
 */
public final class Exposition implements AutoCloseable {
  private static final long DATABASE_MILLIS = 3000;

  private final PrometheusMeterRegistry registry;
  private final Meters meters;
  private final MonitoredNode node;
  private final Backlogs backlogs;
  private final Map<GaugeKind, MultiGauge> gauges = new EnumMap<>(GaugeKind.class);
  private final Probes<String, Boolean> pings = new Probes<>();
  private final Probes<String, Map<String, RingView.Local>> rings = new Probes<>();
  private final JvmGcMetrics collections = new JvmGcMetrics();

  public Exposition(Meters meters, MonitoredNode node, Backlogs backlogs) {
    this.meters = meters;
    registry = meters.registry();
    this.node = node;
    this.backlogs = backlogs;
    for (GaugeKind kind : GaugeKind.values()) {
      gauges.put(kind, kind.register(registry));
    }
    countLookups("hit", ReplicaStats::cacheHits);
    countLookups("miss", ReplicaStats::cacheMisses);
    List.<MeterBinder>of(
            collections,
            new JvmMemoryMetrics(),
            new JvmThreadMetrics(),
            new ProcessorMetrics(),
            new FileDescriptorMetrics(),
            new UptimeMetrics())
        .forEach(binder -> binder.bindTo(registry));
    node.storage().ifPresent(it -> new DiskSpaceMetrics(it.data().toFile()).bindTo(registry));
  }

  /** Without {@code named} it leaves out every series that names a datastore, group or queue. */
  String scrape(boolean named) {
    GaugeValues values = new GaugeValues();
    Deadline deadline = Deadline.inMillis(DATABASE_MILLIS);
    var ping =
        node.storage().map(it -> pings.start("database", () -> it.database().owner().isPresent()));
    var copies = rings.start("copies", node::ringCopies);
    Optional<ClusterReport> status = node.statusAsLeader();
    values.flag(GaugeKind.CATALOG_LEADER, status.isPresent());
    addNode(values);
    status.ifPresent(values::addStatus);
    if (status.isPresent() && named) {
      values.addBacklogs(backlogs.measure(Grant.EVERYTHING));
    }
    ping.ifPresent(it -> values.flag(GaugeKind.DATABASE_UP, it.apply(deadline).orElse(false)));
    if (named) {
      copies.apply(deadline).orElse(Map.of()).forEach((name, it) -> addCopy(values, name, it));
    }
    meters.retain(node.directory().catalog().datastores()::containsKey);
    return named ? write(values) : Meters.withoutDatastores(write(values));
  }

  @Override
  public void close() {
    collections.close();
    registry.close();
  }

  private synchronized String write(GaugeValues values) {
    gauges.forEach((kind, gauge) -> gauge.register(values.of(kind), true));
    return registry.scrape();
  }

  private void addNode(GaugeValues values) {
    String engine = node.storage().map(it -> it.database().engine()).orElse("none");
    values.add(
        GaugeKind.NODE, 1, "node", node.id(), "version", Build.CURRENT.version(), "engine", engine);
    values.add(GaugeKind.FEATURE_LEVEL, node.directory().catalog().level());
    values.add(GaugeKind.FEATURE_LEVEL_LOWEST, Build.CURRENT.lowestLevel());
    values.add(GaugeKind.FEATURE_LEVEL_HIGHEST, Build.CURRENT.highestLevel());
    values.flag(GaugeKind.READY, node.ready().getAsBoolean());
    long purgeLag = node.storage().map(it -> it.purger().lagMicros()).orElse(0L);
    long unresolved = node.storage().map(it -> it.transactions().unresolvedMicros()).orElse(0L);
    node.replica()
        .ifPresent(it -> {
          String[] labels = {"shard", it.shard()};
          values.flag(GaugeKind.REPLICA_LEADER, it.leading(), labels);
          values.add(GaugeKind.REPLICA_TERM, (double) it.applied().term(), labels);
          values.add(GaugeKind.REPLICA_APPLIED_INDEX, (double) it.applied().index(), labels);
          values.add(GaugeKind.REPLICA_DURABLE_INDEX, (double) it.durable().index(), labels);
          values.flag(GaugeKind.DATABASE_STALLED, it.stalled());
          values.add(GaugeKind.DATABASE_UNWRITTEN_BYTES, (double) it.unwrittenBytes());
          values.add(GaugeKind.PURGE_LAG_SECONDS, purgeLag / 1e6, labels);
          values.add(GaugeKind.TRANSACTION_UNRESOLVED_SECONDS, unresolved / 1e6, labels);
          values.add(GaugeKind.CACHE_BYTES, (double) it.cacheBytes());
        });
  }

  private static void addCopy(GaugeValues values, String datastore, RingView.Local copy) {
    String[] labels = {"datastore", datastore};
    values.add(GaugeKind.LEADERLESS_BYTES, (double) copy.bytes(), labels);
    values.add(GaugeKind.LEADERLESS_HINTS, (double) copy.hints(), labels);
    values.add(GaugeKind.LEADERLESS_UNFILLED_PARTITIONS, copy.unfilled(), labels);
  }

  /** They start again with each replica, which Prometheus takes as it takes a restart. */
  private void countLookups(String result, ToLongFunction<ReplicaStats> count) {
    FunctionCounter.builder(
            "cellar.cache.lookups",
            node,
            it -> (double) it.replica().stream().mapToLong(count).sum())
        .description("Looks for a cell's latest version, which on a miss go to the database")
        .tag("result", result)
        .register(registry);
  }
}
