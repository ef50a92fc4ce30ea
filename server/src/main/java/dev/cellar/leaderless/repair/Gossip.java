package dev.cellar.leaderless.repair;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicaMessages.News;
import dev.cellar.leaderless.ReplicaMessages.RingGossip;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.coordinator.Hints;
import dev.cellar.leaderless.coordinator.QuorumCall;
import dev.cellar.leaderless.replica.CopyState;
import dev.cellar.leaderless.replica.LocalStores;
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
public final class Gossip implements AutoCloseable {
  public static final long ROUND_MILLIS = 500;

  private static final int NODES_A_ROUND = 3;
  private static final long CALL_MILLIS = 2000;

  /** Writes in flight make digests differ too, so repairs rest in between to leave them time. */
  private static final int REST_FACTOR = 4;

  private static final long LONGEST_REST_MILLIS = 5000;

  /** What only a node with a database has. */
  public record LocalData(LocalStores stores, MerkleSync sync, Hints hints) {}

  private final RingLayouts layouts;
  private final PeerCalls peers;
  private final ClusterDirectory directory;
  private final HybridClock clock;

  private final @Nullable LocalData local;
  private final Loop loop = new Loop("ring-gossip", this::round);
  private final BackgroundTasks tasks = new BackgroundTasks();
  private final Semaphore repairs = new Semaphore(2, true);
  private final Deque<RingMember> turns = new ArrayDeque<>();

  public Gossip(
      RingLayouts layouts, PeerCalls peers, HybridClock clock, @Nullable LocalData local) {
    this.layouts = layouts;
    this.peers = peers;
    directory = peers.directory();
    this.clock = clock;

    this.local = local;
    peers.serve(RingGossip.class, this::hear);
  }

  public void start() {
    loop.start();
  }

  /** Brings this node's catalog to the live nodes among these, waiting a moment at most. */
  public void spread(List<RingMember> members) {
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
    turns.removeIf(member -> !ids.contains(member.id()));
    if (turns.isEmpty()) {
      Collections.shuffle(others);
      turns.addAll(others);
    }
    for (int i = 0; i < NODES_A_ROUND && !turns.isEmpty(); i++) {
      RingMember member = turns.remove();
      tasks.ensure("gossip with " + member.id(), () -> talk(member));
    }
    if (local != null) {
      local.hints.retain(ids);
      members.stream()
          .filter(member -> local.hints.any(member.id()) && !peers.suspected(member))
          .forEach(member ->
              tasks.ensure("hints for " + member.id(), () -> handOff(local.hints, member)));
    }
    return ROUND_MILLIS;
  }

  private void talk(RingMember member) {
    Map<Long, Long> roots = new HashMap<>();
    layouts
        .all()
        .forEach(
            layout -> root(layout, member.id()).ifPresent(root -> roots.put(layout.id(), root)));
    List<Long> differing = exchange(member, roots).differing();
    if (local != null && !differing.isEmpty()) {
      tasks.ensure("repair from " + member.id(), () -> repair(local, member, differing));
    }
  }

  private News exchange(RingMember member, Map<Long, Long> roots) {
    long askedAt = clock.ownMicros();
    News news =
        peers.call(
            member,
            new RingGossip(
                peers.self(), peers.address(), directory.catalog().epoch(), peers.beats(), roots),
            CALL_MILLIS);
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
    List<Long> differing =
        gossip.roots().entrySet().stream()
            .filter(theirs ->
                layouts
                    .find(theirs.getKey())
                    .flatMap(layout -> root(layout, gossip.node()))
                    .filter(mine -> !mine.equals(theirs.getValue()))
                    .isPresent())
            .map(Map.Entry::getKey)
            .toList();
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
            "repair from " + member.id(),
            () -> {
              RingLayout layout = layouts.get(datastore);
              List<CopyState> copies = own.stores.of(layout).copies();
              own.sync.pull(
                  layout,
                  member,
                  shared(layout, member.id())
                      .filter(partition -> copies.get(partition).filled() > 0)
                      .toList());
            });
      }
    } finally {
      repairs.release();
    }
    long rest =
        Math.min(LONGEST_REST_MILLIS, REST_FACTOR * (System.nanoTime() - start) / 1_000_000);
    Deadline.inMillis(rest).pause(rest);
  }

  private void handOff(Hints hints, RingMember member) {
    for (boolean failed = false; !failed && !tasks.closed() && hints.any(member.id()); ) {
      for (var batch : hints.take(member.id()).entrySet()) {
        RingLayout layout = layouts.find(batch.getKey()).orElse(null);
        failed |= layout != null && !deliver(hints, member, layout, batch.getValue());
      }
    }
  }

  /** Returns false, and keeps the hints, if the member did not take them. */
  private boolean deliver(
      Hints hints, RingMember member, RingLayout layout, List<ReplicatedVersion> entries) {
    List<ReplicatedVersion> own =
        entries.stream()
            .filter(entry -> layout.home(entry.cell().partition()).includes(member.id()))
            .toList();
    try {
      peers.call(member, new ReplicaMessages.RingStore(peers.header(layout), own));
      return true;
    } catch (ProblemException _) {
      hints.keep(member, layout.id(), own);
      return false;
    }
  }
}
