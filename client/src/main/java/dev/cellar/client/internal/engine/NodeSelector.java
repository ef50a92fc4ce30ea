package dev.cellar.client.internal.engine;

import dev.cellar.client.ApiRequest;
import dev.cellar.client.Consistency;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.HttpExchanger;
import dev.cellar.client.internal.PackageAccess;
import dev.cellar.client.internal.engine.PartitionMap.Shard;
import java.net.URI;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the node for each attempt. No call ever waits for a map: they are fetched on the side.
 */
public final class NodeSelector {
  /** A doubted map is fetched again at once, and then at gaps that double from here. */
  private static final long FIRST_GAP_NANOS = Duration.ofMillis(5).toNanos();

  private static final long LONGEST_GAP_NANOS = Duration.ofMillis(250).toNanos();
  private static final long MAP_MAX_AGE_NANOS = Duration.ofMinutes(1).toNanos();
  private static final long AVOID_NANOS = Duration.ofSeconds(5).toNanos();
  private static final int MAX_REMEMBERED = 4096;

  /** What a call is about, as far as that decides where it goes. */
  record Target(@Nullable String datastore, @Nullable String row, Consistency consistency) {
    static final Target ANY = new Target(null, null, Consistency.STRONG);
  }

  /** A node's base URL, and the shard that is expected to do the work, or "". */
  record Destination(String node, String shard) {}

  private static final class CachedMap {
    final AtomicBoolean fetching = new AtomicBoolean();
    volatile @Nullable PartitionMap map;
    volatile long fetchedAt = System.nanoTime() - MAP_MAX_AGE_NANOS;
    volatile long gapNanos = FIRST_GAP_NANOS;
  }

  private final List<String> seeds;
  private final boolean direct;
  private final HttpExchanger transport;
  private final Duration fetchTimeout;

  /**
   * Spreads clients over replicas, while each keeps to one so that its reads can share requests.
   */
  private final int affinity = ThreadLocalRandom.current().nextInt(1 << 20);

  private final Map<String, CachedMap> maps = new ConcurrentHashMap<>();
  private final Map<String, Long> failedAt = new ConcurrentHashMap<>();
  private final Set<String> unreachableSeeds = ConcurrentHashMap.newKeySet();
  private volatile List<String> nodes;
  private volatile boolean everReached;

  public NodeSelector(
      List<String> seeds, boolean direct, HttpExchanger transport, Duration fetchTimeout) {
    this.seeds = seeds;
    this.nodes = seeds;
    this.direct = direct;
    this.transport = transport;
    this.fetchTimeout = fetchTimeout;
  }

  /** Prefers the row's leader, then its other replicas, then any node, and {@code avoided} last. */
  Destination route(Target target, @Nullable String avoided) {
    Shard shard = shardOf(target);
    if (shard == null) {
      return new Destination(anyNode(avoided), "");
    }
    String leader = shard.leader();
    if (target.consistency() == Consistency.STRONG && leader != null && usable(leader, avoided)) {
      return new Destination(leader, shard.id());
    }
    refresh(target, target.consistency() == Consistency.STRONG, null);
    List<String> replicas = shard.replicas();
    for (int i = 0; i < replicas.size(); i++) {
      String replica = replicas.get((affinity + i) % replicas.size());
      if (usable(replica, avoided)) {
        return new Destination(replica, shard.id());
      }
    }
    return new Destination(anyNode(avoided), shard.id());
  }

  /** Records how an attempt ended. */
  void observe(String node, @Nullable AttemptFailure problem) {
    if (problem != null && (problem.blamesNode() || problem.sendsElsewhere())) {
      if (failedAt.size() >= MAX_REMEMBERED) {
        failedAt.clear();
      }
      failedAt.put(node, System.nanoTime());
    } else if (!failedAt.isEmpty()) {
      failedAt.remove(node);
    }
    if (everReached) {
      return;
    }
    if (problem != null && problem.code().equals(AttemptFailure.UNREACHABLE)) {
      unreachableSeeds.add(node);
    } else {
      everReached = true;
    }
  }

  /** Whether every given address has refused and none was ever reached, as with a mistyped URL. */
  boolean looksMisaddressed() {
    return !everReached && unreachableSeeds.containsAll(seeds);
  }

  /**
   * Notes that the map may have sent a call to the wrong node.
   *
   * @param forwarder the node that passed the call on, and so knows the leader
   */
  void doubt(Target target, @Nullable String forwarder) {
    refresh(target, true, forwarder);
  }

  private @Nullable Shard shardOf(Target target) {
    PartitionMap map = refresh(target, false, null);
    if (map == null) {
      return null;
    }
    return target.row() == null ? map.someShard(affinity) : map.shardOf(target.row());
  }

  private boolean usable(String node, @Nullable String avoided) {
    Long failed = failedAt.get(node);
    return !node.equals(avoided) && (failed == null || System.nanoTime() - failed > AVOID_NANOS);
  }

  private String anyNode(@Nullable String avoided) {
    List<String> known = nodes;
    for (String node : known) {
      if (usable(node, avoided)) {
        return node;
      }
    }
    long now = System.nanoTime();
    return known.stream()
        .max(
            Comparator.comparingLong(
                node -> node.equals(avoided) ? -1 : now - failedAt.getOrDefault(node, now)))
        .orElseThrow();
  }

  /** Gives the map as it is, and starts to fetch one if that is due. */
  private @Nullable PartitionMap refresh(Target target, boolean doubted, @Nullable String source) {
    String datastore = target.datastore();
    if (!direct || datastore == null) {
      return null;
    }
    if (maps.size() > MAX_REMEMBERED) {
      maps.clear();
    }
    CachedMap cached = maps.computeIfAbsent(datastore, unused -> new CachedMap());
    PartitionMap map = cached.map;
    long age = System.nanoTime() - cached.fetchedAt;
    if (age >= (map == null || doubted ? cached.gapNanos : MAP_MAX_AGE_NANOS)
        && cached.fetching.compareAndSet(false, true)) {
      boolean afterCalm = age > 4 * LONGEST_GAP_NANOS;
      cached.gapNanos =
          afterCalm ? FIRST_GAP_NANOS : Math.min(2 * cached.gapNanos, LONGEST_GAP_NANOS);
      fetch(datastore, cached, source == null ? anyNode(null) : source);
    }
    return map;
  }

  private void fetch(String datastore, CachedMap cached, String node) {
    String scheme = URI.create(node).getScheme();
    ApiRequest request = ApiRequest.of("GET", "datastores", datastore, "map");
    Futures.whenDone(
        transport
            .send(node, request, fetchTimeout)
            .thenApply(
                reply -> PartitionMap.parse(PackageAccess.get().json(reply.body()).tree(), scheme)),
        (map, failure) -> {
          observe(node, failure == null ? null : AttemptFailure.behind(failure));
          PartitionMap known = cached.map;
          if (map != null && (known == null || map.epoch() >= known.epoch())) {
            cached.map = map;
            nodes = Stream.concat(seeds.stream(), map.nodes().stream()).distinct().toList();
          }
          cached.fetchedAt = System.nanoTime();
          cached.fetching.set(false);
        });
  }
}
