package dev.cellar.orchestrator;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Report;
import dev.cellar.catalog.Shard;
import dev.cellar.raft.Message;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** On the catalog's leader: what the nodes have lately said, and what they are told in return. */
final class Heartbeats {
  private static final long FORGET_GATEWAY_MICROS = 30_000_000;

  /** {@code wall} is the sender's wall clock. */
  record Heartbeat(Report report, String rack, String zone, long wall) implements Message<Reply> {}

  /**
   * The answer to a heartbeat.
   *
   * @param catalog only if the sender's is older
   * @param skew the sender's wall clock less the median of {@code witnesses} nodes; null while too
   *     few have been heard
   */
  record Reply(
      @Nullable Catalog catalog,
      Map<String, String> leaders,
      Directory.Usage usage,
      @Nullable Long skew,
      int witnesses) {}

  private record Summary(Map<String, String> leaders, Directory.Usage usage) {}

  private final NodeClock clock;
  private final Map<String, ClusterView.Heard> heard = new ConcurrentHashMap<>();
  private final Map<String, Long> offsets = new ConcurrentHashMap<>();
  private volatile Summary summary = new Summary(Map.of(), new Directory.Usage(Map.of(), Map.of()));
  private volatile long listeningSince;

  Heartbeats(NodeClock clock) {
    this.clock = clock;
    listeningSince = clock.micros();
  }

  /** Forgets all silences, since this node was not listening. */
  void restart() {
    listeningSince = clock.micros();
    heard.clear();
    offsets.clear();
  }

  void hear(Report report) {
    heard.put(report.node(), new ClusterView.Heard(report, clock.micros()));
  }

  Reply answer(Heartbeat beat, Catalog catalog) {
    Report report = beat.report;
    long offset = beat.wall - clock.micros();
    if (report.gateway() || catalog.nodes().containsKey(report.node())) {
      hear(report);
    }
    if (catalog.nodes().containsKey(report.node())) {
      offsets.put(report.node(), offset);
    }
    List<Long> sorted = offsets.values().stream().sorted().toList();
    boolean enough =
        !sorted.isEmpty() && sorted.size() >= Math.min(3, catalog.nodes().size() / 2 + 1);
    // Of two middle clocks the earlier counts: a slow clock delays expiry, a fast one loses data.
    Long skew = enough ? Long.valueOf(offset - sorted.get((sorted.size() - 1) / 2)) : null;
    Summary latest = summary;
    return new Reply(
        report.epoch() < catalog.epoch() ? catalog : null,
        latest.leaders,
        latest.usage,
        skew,
        sorted.size());
  }

  ClusterView view(Catalog catalog) {
    return new ClusterView(catalog, Map.copyOf(heard), listeningSince, clock.micros());
  }

  /** Works out what replies say, once a round instead of once a heartbeat. */
  void summarize(ClusterView view) {
    Catalog catalog = view.catalog();
    heard
        .values()
        .removeIf(it ->
            !catalog.nodes().containsKey(it.report().node())
                && view.now() - it.at() > FORGET_GATEWAY_MICROS);
    offsets
        .keySet()
        .removeIf(id -> !catalog.nodes().containsKey(id) || !view.isUp(catalog.node(id)));
    Map<String, String> leaders = new HashMap<>();
    Map<String, Long> byShard = new HashMap<>();
    Map<Long, Long> byPartition = new HashMap<>();
    for (Shard shard : catalog.shards().values()) {
      view.leader(shard)
          .ifPresent(leader -> {
            leaders.put(shard.id(), leader);
            for (Report.PartitionLoad load :
                view.replica(shard, leader).orElseThrow().partitions()) {
              byShard.merge(shard.id(), load.bytes(), Long::sum);
              byPartition.put(load.partition(), load.bytes());
            }
          });
    }
    Map<Long, Long> byDatastore =
        catalog.datastores().values().stream()
            .collect(
                Collectors.toMap(
                    Datastore::id,
                    it ->
                        it.partitions().stream()
                            .mapToLong(partition -> byPartition.getOrDefault(partition.id(), 0L))
                            .sum()));
    summary = new Summary(leaders, new Directory.Usage(byShard, byDatastore));
  }
}
