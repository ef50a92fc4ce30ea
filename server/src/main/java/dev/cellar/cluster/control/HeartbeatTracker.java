package dev.cellar.cluster.control;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogDiff;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Location;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.NodeReport;
import dev.cellar.catalog.Shard;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.rpc.Message;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** On the catalog's leader: what the nodes have lately said, and what they are told in return. */
public final class HeartbeatTracker {
  private static final long FORGET_GATEWAY_MICROS = 30_000_000;
  private static final long ASLEEP_MICROS = 10_000_000;

  /**
   * A node's report to the catalog's leader.
   *
   * @param report it lacks the partitions' loads, which {@code loads} gives
   * @param known the version of the sender's catalog
   * @param usageStamp that of the last usage that the sender was told
   * @param wall the sender's wall clock
   * @param moved its location, if it has moved
   * @param level the highest feature level that it has seen the cluster at
   */
  @JsonTypeName("Heartbeat")
  public record Heartbeat(
      NodeReport report,
      LoadsDiff loads,
      Catalog.Version known,
      long usageStamp,
      String rack,
      String zone,
      long wall,
      List<Location> moved,
      int level)
      implements Message<Reply> {}

  /**
   * The answer to a heartbeat.
   *
   * @param heard false if the report did not count, since its loads build on unknown ones
   * @param diff only if the sender's catalog is older
   * @param usage only if the sender has another
   * @param skew the sender's wall clock less the median of {@code witnesses} nodes; null while too
   *     few have been heard
   */
  public record Reply(
      boolean heard,
      @Nullable CatalogDiff diff,
      Map<String, String> leaders,
      @Nullable StampedUsage usage,
      @Nullable Long skew,
      int witnesses) {}

  /** The stamp is a random number that changes with the usage. */
  public record StampedUsage(long stamp, ClusterDirectory.Usage usage) {}

  private final NodeClock clock;
  private final LongSupplier term;

  /** Timed by the monotonic clock, so that setting the time right neither kills nor revives. */
  private final Map<String, ClusterView.Heard> heard = new ConcurrentHashMap<>();

  private final Map<String, Long> offsets = new ConcurrentHashMap<>();
  private final Map<String, LoadsDiff.Stamped> loads = new ConcurrentHashMap<>();
  private volatile Map<String, String> leaders = Map.of();
  private volatile StampedUsage usage =
      new StampedUsage(0, new ClusterDirectory.Usage(Map.of(), Map.of()));
  private long listeningTerm = -1;
  private long listeningSince;
  private long lastAwake;

  /** {@code term} changes whenever this node gains or loses the catalog's lead. */
  HeartbeatTracker(NodeClock clock, LongSupplier term) {
    this.clock = clock;
    this.term = term;
  }

  void hear(NodeReport report) {
    listen();
    heard.put(report.node(), new ClusterView.Heard(report, clock.monotonicMicros()));
  }

  Reply answer(Heartbeat beat, Catalog catalog, @Nullable CatalogDiff diff) {
    NodeReport report = beat.report;
    long offset = beat.wall - clock.micros();
    Optional<LoadsDiff.Stamped> whole =
        beat.loads.applyTo(loads.getOrDefault(report.node(), LoadsDiff.Stamped.NONE));
    if (whole.isPresent() && (report.gateway() || catalog.nodes().containsKey(report.node()))) {
      hear(report.withLoads(whole.get().loads()));
      loads.put(report.node(), whole.get());
    }
    if (catalog.nodes().containsKey(report.node())) {
      offsets.put(report.node(), offset);
    }
    List<Long> sorted = offsets.values().stream().sorted().toList();
    boolean enough =
        !sorted.isEmpty() && sorted.size() >= Math.min(3, catalog.nodes().size() / 2 + 1);
    // Of two middle clocks the earlier counts: a slow clock delays expiry, a fast one loses data.
    Long skew = enough ? Long.valueOf(offset - sorted.get((sorted.size() - 1) / 2)) : null;
    StampedUsage latest = usage;
    return new Reply(
        whole.isPresent(),
        diff,
        leaders,
        latest.stamp == beat.usageStamp ? null : latest,
        skew,
        sorted.size());
  }

  ClusterView view(Catalog catalog) {
    long since = listen();
    long now = clock.micros();
    long shift = now - clock.monotonicMicros();
    Map<String, ClusterView.Heard> dated = new HashMap<>();
    heard.forEach((id, it) -> dated.put(id, new ClusterView.Heard(it.report(), it.at() + shift)));
    return new ClusterView(catalog, dated, since + shift, now);
  }

  /** Works out what replies say, once a round instead of once a heartbeat. */
  void summarize(ClusterView view) {
    Catalog catalog = view.catalog();
    heard
        .values()
        .removeIf(it ->
            !catalog.nodes().containsKey(it.report().node())
                && clock.monotonicMicros() - it.at() > FORGET_GATEWAY_MICROS);
    offsets
        .keySet()
        .removeIf(id -> !catalog.nodes().containsKey(id) || !view.isUp(catalog.node(id)));
    loads.keySet().retainAll(heard.keySet());
    Map<String, String> found = new HashMap<>();
    for (Shard shard : catalog.shards().values()) {
      view.leader(shard).ifPresent(leader -> found.put(shard.id(), leader));
    }
    leaders = found;
  }

  /** Works out the bytes of each shard that has a leader, and of each datastore that has any. */
  void sumUsage(ClusterView view) {
    Catalog catalog = view.catalog();
    Map<String, Long> byShard = new HashMap<>();
    Map<Long, Long> byPartition = new HashMap<>();
    for (Shard shard : catalog.shards().values()) {
      view.leader(shard).ifPresent(_ -> byShard.put(shard.id(), 0L));
      for (NodeReport.PartitionLoad load : view.loads(shard).values()) {
        byShard.merge(shard.id(), load.bytes(), Long::sum);
        byPartition.put(load.partition(), load.bytes());
      }
    }
    Map<Long, Long> byDatastore = new HashMap<>();
    for (DatastoreDescriptor datastore : catalog.datastores().values()) {
      long bytes =
          datastore.partitions().stream()
              .mapToLong(it -> byPartition.getOrDefault(it.id(), 0L))
              .sum();
      if (bytes > 0) {
        byDatastore.put(datastore.id(), bytes);
      }
    }
    var summed = new ClusterDirectory.Usage(byShard, byDatastore);
    if (!summed.equals(usage.usage)) {
      usage = new StampedUsage(ThreadLocalRandom.current().nextLong(), summed);
    }
  }

  /**
   * Returns since when this node has been listening. In a new term or after a long pause it first
   * forgets all silences, since nobody could have broken them.
   */
  private long listen() {
    long present = term.getAsLong();
    synchronized (this) {
      long now = clock.monotonicMicros();
      if (present != listeningTerm || now - lastAwake > ASLEEP_MICROS) {
        listeningSince = now;
        heard.clear();
        offsets.clear();
      }
      listeningTerm = present;
      lastAwake = now;
      return listeningSince;
    }
  }
}
