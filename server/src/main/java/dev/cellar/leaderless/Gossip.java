package dev.cellar.leaderless;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.ReplicaMessages.News;
import dev.cellar.leaderless.ReplicaMessages.RingGossip;
import dev.cellar.leaderless.coordinator.Hints;
import dev.cellar.leaderless.coordinator.QuorumCall;
import dev.cellar.leaderless.coordinator.QuorumWrites;
import dev.cellar.leaderless.replica.CopyState;
import dev.cellar.leaderless.replica.LocalStores;
import dev.cellar.leaderless.replica.MerkleSync;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.Deadline;
import dev.cellar.util.Loop;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Exchanges heartbeats, catalogs, clocks and digests with a few nodes each round, and follows up
 * with hints and repairs. It needs no leader.
 */
final class Gossip implements AutoCloseable {
  static final long ROUND_MILLIS = 500;

  private static final int NODES_A_ROUND = 3;
  private static final long CALL_MILLIS = 2000;

  /** Writes in flight make digests differ too, so repairs rest in between to leave them time. */
  private static final int REST_FACTOR = 4;

  private static final long LONGEST_REST_MILLIS = 5000;

  /** What only a node with a database has. */
  record LocalData(LocalStores stores, MerkleSync sync) {}

  private final QuorumWrites writes;
  private final RingLayouts layouts;
  private final PeerCalls peers;
  private final ClusterDirectory directory;
  private final HybridClock clock;

  private final @Nullable LocalData local;
  private final Loop loop = new Loop("ring-gossip", this::round);
  private final BackgroundTasks tasks = new BackgroundTasks();
  private final Semaphore repairs = new Semaphore(2, true);
  private final Deque<RingMember> unvisited = new ArrayDeque<>();

  Gossip(QuorumWrites writes, @Nullable LocalData local) {
    this.writes = writes;
    layouts = writes.layouts();
    peers = writes.peers();
    directory = peers.directory();
    clock = writes.clock();

    this.local = local;
    peers.serve(RingGossip.class, this::hear);
  }

  void start() {
    loop.start();
  }

  /** Brings this node's catalog to the live nodes among these, waiting a moment at most. */
  void spread(List<RingMember> members) {
    QuorumCall<News> poll = new QuorumCall<>(peers, member -> exchange(member, Map.of()));
    poll.gather(members, members, _ -> true);
    poll.linger(CALL_MILLIS);
  }

  @Override
  public void close() {
    tasks.close();
    loop.close();
  }

  private long round() {
    List<RingMember> members =
        layouts.all().stream().findAny().map(layout -> layout.ring().members()).orElse(List.of());
    Set<String> ids = members.stream().map(RingMember::id).collect(Collectors.toSet());
    List<RingMember> others =
        new ArrayList<>(members.stream().filter(member -> !peers.isSelf(member)).toList());
    peers.beat(ids);
    clock.retain(
        others.stream()
            .filter(member -> !peers.suspected(member))
            .map(RingMember::id)
            .collect(Collectors.toSet()));
    unvisited.removeIf(member -> !ids.contains(member.id()));
    if (unvisited.isEmpty()) {
      Collections.shuffle(others);
      unvisited.addAll(others);
    }
    for (int i = 0; i < NODES_A_ROUND && !unvisited.isEmpty(); i++) {
      RingMember member = unvisited.remove();
      tasks.ensure("gossip with " + member.id(), () -> talk(member));
    }
    writes.hints().retain(ids);
    members.stream()
        .filter(member -> writes.hints().any(member.id()) && !peers.suspected(member))
        .forEach(member -> tasks.ensure("hints for " + member.id(), () -> handOff(member)));
    return ROUND_MILLIS;
  }

  private void talk(RingMember member) {
    Map<Long, Long> roots = new HashMap<>();
    for (RingLayout layout : layouts.all()) {
      root(layout, member.id()).ifPresent(root -> roots.put(layout.id(), root));
    }
    List<Long> differing = exchange(member, roots).differing();
    if (local != null && !differing.isEmpty()) {
      tasks.ensure("repair from " + member.id(), () -> repair(local, member, differing));
    }
  }

  private News exchange(RingMember member, Map<Long, Long> roots) {
    long askedAt = clock.ownMicros();
    long epoch = directory.catalog().epoch();
    RingGossip gossip = new RingGossip(peers.self(), peers.address(), epoch, peers.beats(), roots);
    News news = peers.call(member, gossip, CALL_MILLIS);
    peers.merge(news.beats());
    if (!peers.isSelf(member)) {
      clock.compare(member.id(), news.clock(), askedAt);
    }
    if (news.epoch() > directory.catalog().epoch()) {
      peers.learnCatalog(peers.addressOf(member));
    }
    return news;
  }

  private News hear(RingGossip gossip) {
    peers.merge(gossip.beats());
    peers.heardFrom(gossip.node());
    if (gossip.epoch() > directory.catalog().epoch()) {
      peers.learnCatalog(gossip.address());
    }
    List<Long> differing = new ArrayList<>();
    gossip
        .roots()
        .forEach((datastore, theirs) ->
            layouts
                .find(datastore)
                .flatMap(layout -> root(layout, gossip.node()))
                .filter(mine -> !mine.equals(theirs))
                .ifPresent(_ -> differing.add(datastore)));
    return new News(directory.catalog().epoch(), peers.beats(), differing, clock.ownMicros());
  }

  /** One digest of the partitions that both nodes hold; empty while the database is down. */
  private Optional<Long> root(RingLayout layout, String other) {
    if (local == null) {
      return Optional.empty();
    }
    try {
      List<CopyState> copies = local.stores.of(layout).copies();
      HashStream64 hash = Hashing.xxh3_64().hashStream();
      shared(layout, other)
          .map(copies::get)
          .forEach(copy -> hash.putLong(copy.contents().digest()).putLong(copy.floor().version()));
      return Optional.of(hash.getAsLong());
    } catch (ProblemException _) {
      return Optional.empty();
    }
  }

  /** Newcomers are left out, since they stream their partitions anyway. */
  private Stream<Integer> shared(RingLayout layout, String other) {
    return layout.homes().stream()
        .filter(home -> home.isCurrent(peers.self()) && home.isCurrent(other))
        .map(Home::partition);
  }

  private void repair(LocalData own, RingMember member, List<Long> datastores) {
    repairs.acquireUninterruptibly();
    long start = System.nanoTime();
    try {
      for (long datastore : datastores) {
        if (tasks.closed()) {
          return;
        }
        tasks.attempt(
            "repair from " + member.id(), () -> pull(own, member, layouts.get(datastore)));
      }
    } finally {
      repairs.release();
    }
    long rest =
        Math.min(LONGEST_REST_MILLIS, REST_FACTOR * (System.nanoTime() - start) / 1_000_000);
    Deadline.inMillis(rest).pause(rest);
  }

  private void pull(LocalData own, RingMember member, RingLayout layout) {
    List<CopyState> copies = own.stores.of(layout).copies();
    Stream<Integer> filled = shared(layout, member.id()).filter(it -> copies.get(it).filled() > 0);
    own.sync.pull(layout, member, filled.toList());
  }

  private void handOff(RingMember member) {
    Hints hints = writes.hints();
    for (boolean failed = false; !failed && !tasks.closed() && hints.any(member.id()); ) {
      for (var batch : hints.take(member.id()).entrySet()) {
        RingLayout layout = layouts.find(batch.getKey()).orElse(null);
        failed |= layout != null && !deliver(member, layout, batch.getValue());
      }
    }
  }

  /** Returns false, and keeps the hints, if the member did not take them. */
  private boolean deliver(RingMember member, RingLayout layout, List<ReplicatedVersion> entries) {
    List<ReplicatedVersion> own =
        entries.stream()
            .filter(entry -> layout.home(entry.cell().partition()).includes(member.id()))
            .toList();
    try {
      writes.send(layout, member, own);
      return true;
    } catch (ProblemException _) {
      return false;
    }
  }
}
