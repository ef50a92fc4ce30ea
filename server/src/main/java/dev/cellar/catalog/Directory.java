package dev.cellar.catalog;

import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Problem;
import dev.cellar.cell.Wire;
import dev.cellar.raft.Attempts;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.DurableFile;
import dev.cellar.raft.Message;
import dev.cellar.raft.Rpc;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What this node knows of the cluster: the newest catalog that it has seen, and who seems to lead.
 * It lets reads and writes go on while the catalog has no leader. Nothing's safety rests on it.
 */
public final class Directory {
  /** Asks any node for its copy of the catalog. */
  public record FetchCatalog() implements Message.Query<Catalog> {}

  /** Asks the catalog's leader for a catalog that has every change acknowledged so far. */
  public record ReadCatalog() implements Message.Query<Catalog> {}

  /** Bytes stored, as of a recent heartbeat. */
  public record Usage(Map<String, Long> byShard, Map<Long, Long> byDatastore) {}

  private final Rpc rpc;
  private final @Nullable Path file;
  private final List<String> seeds;
  private final Map<String, String> leaders = new ConcurrentHashMap<>();
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private final AtomicInteger rotation = new AtomicInteger();
  private final ReentrantLock accepting = new ReentrantLock();
  private volatile Catalog catalog;
  private volatile Usage usage = new Usage(Map.of(), Map.of());
  private volatile Deadline vouchedUntil = Deadline.inMillis(0);

  /** A gateway has no file. {@code seeds} are further addresses to ask. */
  public Directory(Rpc rpc, Catalog catalog, @Nullable Path file, List<String> seeds) {
    this.rpc = rpc;
    this.catalog = catalog;
    this.file = file;
    this.seeds = seeds;
    rpc.serve(FetchCatalog.class, (_, _) -> catalog());
  }

  public Catalog catalog() {
    return catalog;
  }

  /** The listener runs on any thread after the catalog has changed, and must not block. */
  public void onChange(Runnable listener) {
    listeners.add(listener);
  }

  /** Takes a catalog if it is newer. It is on disk before anything acts on it. */
  public void accept(Catalog offered) {
    accepting.lock();
    try {
      if (offered.epoch() <= catalog.epoch() || !offered.cluster().equals(catalog.cluster())) {
        return;
      }
      if (file != null) {
        DurableFile.write(file, Wire.encode(offered));
      }
      catalog = offered;
    } finally {
      accepting.unlock();
    }
    listeners.forEach(Runnable::run);
  }

  /** Notes that the catalog's leader heard this node just now, and so will not soon replace it. */
  public void vouch() {
    vouchedUntil = Deadline.inMillis(Math.max(3000, catalog.settings().deadAfterMicros() / 1000));
  }

  /** Whether this node can be sure that it has not been replaced. */
  public boolean vouched() {
    return !vouchedUntil.passed();
  }

  /** The node that seems to lead a shard or {@link Catalog#GROUP}. */
  public @Nullable String leaderOf(String group) {
    return leaders.get(group);
  }

  public void learnLeader(String group, String node) {
    leaders.put(group, node);
  }

  public Usage usage() {
    return usage;
  }

  public void learnUsage(Usage latest) {
    usage = latest;
  }

  /** Sends a message to a group's likely leader, once, and learns from the answer. */
  public <R> R tryLeader(String group, Message<R> message, Deadline deadline) {
    Catalog known = catalog;
    if (!group.equals(Catalog.GROUP) && !known.shards().containsKey(group)) {
      throw new CellarException(ErrorCode.WRONG_SHARD, "there is no shard " + group);
    }
    List<String> voters = known.votersOf(group).all();
    String believed = leaders.get(group);
    String target =
        believed != null && known.nodes().containsKey(believed)
            ? believed
            : voters.get(Math.floorMod(rotation.getAndIncrement(), voters.size()));
    try {
      R reply =
          rpc.call(
              known.node(target).address(),
              Seats.groupId(known, group).scope(),
              message,
              deadline,
              () -> !leaders.getOrDefault(group, target).equals(target));
      leaders.putIfAbsent(group, target);
      return reply;
    } catch (CellarException e) {
      String hint = e.problem().hint();
      if (e.code() == ErrorCode.NOT_LEADER && hint != null && !hint.equals(target)) {
        leaders.put(group, hint);
      } else if (e.code() == ErrorCode.NOT_LEADER || e.code() == ErrorCode.OUTCOME_UNKNOWN) {
        leaders.remove(group, target);
      }
      if (e.code() == ErrorCode.NOT_LEADER) {
        String name = group.equals(Catalog.GROUP) ? "the catalog" : "shard " + group;
        throw new Problem(
                e.code(),
                name
                    + " has no leader in reach, and needs a majority of its voters ("
                    + e.getMessage()
                    + ")",
                hint)
            .exception();
      }
      throw e;
    }
  }

  /** Sends a message to a group's leader, through elections, until the deadline. */
  public <R> R callLeader(String group, Message<R> message, Deadline deadline) {
    Attempts attempts = new Attempts(message, deadline);
    while (true) {
      try {
        return tryLeader(group, message, deadline);
      } catch (CellarException e) {
        attempts.failed(e);
      }
    }
  }

  /**
   * The catalog with every change acknowledged so far. It fails while the catalog has no leader.
   */
  public Catalog refresh(Deadline deadline) {
    accept(callLeader(Catalog.GROUP, new ReadCatalog(), deadline));
    return catalog;
  }

  /** Asks some other node whether it knows of a newer catalog, as when the voters have changed. */
  public void gossip() {
    List<String> addresses =
        Stream.concat(seeds.stream(), catalog.nodes().values().stream().map(Node::address))
            .filter(address -> !address.equals(rpc.address()))
            .distinct()
            .toList();
    if (!addresses.isEmpty()) {
      String address = addresses.get(ThreadLocalRandom.current().nextInt(addresses.size()));
      accept(rpc.call(address, "", new FetchCatalog(), Deadline.inMillis(500)));
    }
  }
}
