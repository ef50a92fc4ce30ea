package dev.cellar.catalog;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Attempts;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What this node knows of the cluster: the newest catalog that it has seen, and who seems to lead.
 * It lets reads and writes go on while the catalog has no leader.
 *
 * <p>A wrong guess at a leader or an owner costs only a retry. The catalog matters to safety. It is
 * on disk before anything acts on it, and its epoch and level never fall, because this node starts
 * and discards replicas by it and checks API tokens against it. {@link #vouched} bounds how long a
 * node that is cut off goes on trusting it.
 */
public final class ClusterDirectory {
  /** How many seeds, and how many known nodes, one round of gossip calls. */
  private static final int GOSSIP_FANOUT = 4;

  /** A node that is further behind than this many versions is sent the whole catalog. */
  private static final int KEPT_VERSIONS = 256;

  /** Tells a node what the sender knows. */
  @JsonTypeName("Greet")
  record Greet(String cluster, Catalog.Version known, List<Location> locations)
      implements Message.Query<Greeting> {}

  /** The diff comes only if the sender's catalog is older. */
  record Greeting(@Nullable CatalogDiff diff, List<Location> locations) {}

  /** Asks any node for its copy of the catalog. */
  @JsonTypeName("FetchCatalog")
  public record FetchCatalog() implements Message.Query<Catalog> {}

  /** Asks the catalog's leader for every change that has been acknowledged since a version. */
  @JsonTypeName("ReadCatalog")
  public record ReadCatalog(Catalog.Version known) implements Message.Query<CatalogDiff> {}

  /** Bytes stored, as of a recent heartbeat. A shard without a leader is left out. */
  public record Usage(Map<String, Long> byShard, Map<Long, Long> byDatastore) {
    /** Null while the size of one of its shards is unknown. */
    public @Nullable Long bytesOf(DatastoreDescriptor datastore) {
      boolean known =
          datastore.partitions().stream().allMatch(it -> byShard.containsKey(it.shard()));
      return known ? byDatastore.getOrDefault(datastore.id(), 0L) : null;
    }
  }

  private final Rpc rpc;
  private final @Nullable CatalogFile file;
  private final ConcurrentNavigableMap<Long, Catalog> recent = new ConcurrentSkipListMap<>();
  private final Supplier<List<String>> seeds;
  private final Map<String, String> leaders = new ConcurrentHashMap<>();
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private final AtomicInteger rotation = new AtomicInteger();
  private final ReentrantLock accepting = new ReentrantLock();
  private volatile Catalog catalog;
  private volatile Usage usage = new Usage(Map.of(), Map.of());
  private volatile Deadline vouchedUntil = Deadline.inMillis(0);

  /** A gateway has no file. {@code seeds} are further addresses to ask, looked up each time. */
  public ClusterDirectory(
      Rpc rpc, Catalog catalog, @Nullable Path file, Supplier<List<String>> seeds) {
    this.rpc = rpc;
    this.catalog = catalog;
    this.file = file == null ? null : new CatalogFile(file);
    recent.put(catalog.epoch(), catalog);
    this.seeds = seeds;
    rpc.serve(FetchCatalog.class, (_, _) -> catalog());
    rpc.serve(Greet.class, (_, greet) -> answer(greet));
  }

  public Catalog catalog() {
    return catalog;
  }

  /** The listener runs on any thread after the catalog has changed, and must not block. */
  public void onChange(Runnable listener) {
    listeners.add(listener);
  }

  /**
   * Takes a catalog if it is newer, and the later address of each node either way. The level stays
   * up even if a recovery has rebuilt the catalog from a copy that missed its rise.
   */
  public void accept(Catalog offered) {
    Catalog known = catalog;
    // Built on the known one, it shares memory with the recent versions, and compares quickly.
    adopt(
        offered.epoch() > known.epoch()
            ? CatalogDiff.between(known, offered).applyTo(known)
            : offered);
  }

  /** The same for a voter's own values, each of which is built on its last already. */
  void adopt(Catalog offered) {
    if (offered.cluster().equals(catalog.cluster())) {
      change(known ->
          offered.epoch() > known.epoch()
              ? Location.merge(offered, Location.in(known)).atLeastLevel(known.level())
              : Location.merge(known, Location.in(offered)));
    }
  }

  /** What takes another node from the version that it knows to a later one. */
  public CatalogDiff diff(Catalog.@Nullable Version known, Catalog later) {
    Catalog base = known == null ? null : recent.get(known.epoch());
    return base != null && base.version().equals(known)
        ? CatalogDiff.between(base, later)
        : CatalogDiff.whole(later);
  }

  /** Takes those of the locations that are news. */
  public void learn(List<Location> locations) {
    Catalog seen = catalog;
    // Heartbeats come this way, and must not wait behind the writing of a catalog.
    if (!Location.merge(seen, locations).equals(seen)) {
      change(known -> Location.merge(known, locations));
    }
  }

  /**
   * Where a node is now, or the address in its place on the ring if the catalog has forgotten it.
   */
  public String addressOf(String node, String placeOnRing) {
    Node known = catalog.nodes().get(node);
    return known == null ? placeOnRing.replaceFirst("#.*", "") : known.address();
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
      throw new ProblemException(ErrorCode.WRONG_SHARD, "there is no shard " + group);
    }

    String believed = leaders.get(group);
    String target =
        believed != null && known.nodes().containsKey(believed)
            ? believed
            : nextOf(known.votersOf(group).all());
    try {
      R reply =
          rpc.call(
              known.node(target).address(),
              GroupAssignments.groupId(known, group).scope(),
              message,
              deadline,
              () -> !leaders.getOrDefault(group, target).equals(target));
      if (believed == null) {
        leaders.putIfAbsent(group, target);
      }
      return reply;
    } catch (ProblemException e) {
      String hint = e.problem().hint();
      if (e.code() == ErrorCode.NOT_LEADER && hint != null && !hint.equals(target)) {
        leaders.put(group, hint);
      } else if (e.code() == ErrorCode.NOT_LEADER || e.code() == ErrorCode.OUTCOME_UNKNOWN) {
        leaders.remove(group, target);
      }
      if (e.code() == ErrorCode.NOT_LEADER) {
        String name = group.equals(Catalog.GROUP) ? "the catalog" : "shard " + group;
        String detail = name + " has no leader in reach, and needs a majority of its voters";
        throw new Problem(e.code(), detail + " (" + e.getMessage() + ")", hint).exception();
      }
      throw e;
    }
  }

  private String nextOf(List<String> voters) {
    return voters.get(Math.floorMod(rotation.getAndIncrement(), voters.size()));
  }

  /** Sends a message to a group's leader, through elections, until the deadline. */
  public <R> R callLeader(String group, Message<R> message, Deadline deadline) {
    Attempts attempts = new Attempts(message, deadline);
    while (true) {
      try {
        return tryLeader(group, message, deadline);
      } catch (ProblemException e) {
        attempts.failed(e);
      }
    }
  }

  /**
   * The catalog with every change acknowledged so far. It fails while the catalog has no leader.
   */
  public Catalog refresh(Deadline deadline) {
    Catalog known = catalog;
    accept(callLeader(Catalog.GROUP, new ReadCatalog(known.version()), deadline).applyTo(known));
    return catalog;
  }

  /** The same with one try, at the likely leader. */
  public void tryRefresh(Deadline deadline) {
    Catalog known = catalog;
    accept(tryLeader(Catalog.GROUP, new ReadCatalog(known.version()), deadline).applyTo(known));
  }

  /**
   * Swaps news with a few other nodes. That is how a node finds the others when the voters, or the
   * addresses, have changed.
   */
  public void gossip() {
    Catalog known = catalog;
    Greet greet = new Greet(known.cluster(), known.version(), Location.in(known));
    Stream<String> nodes = known.nodes().values().stream().map(Node::address);
    List<String> addresses =
        Stream.concat(few(seeds.get().stream()), few(nodes)).distinct().toList();
    // Each answer is taken as it comes, so that a frozen node delays none.
    Parallel.map(addresses, address -> rpc.ask(address, greet, 1000).map(it -> take(known, it)));
  }

  private Stream<String> few(Stream<String> addresses) {
    List<String> others =
        new ArrayList<>(addresses.filter(it -> !it.equals(rpc.address())).toList());
    Collections.shuffle(others, ThreadLocalRandom.current());
    return others.stream().limit(GOSSIP_FANOUT);
  }

  private Greeting take(Catalog known, Greeting greeting) {
    if (greeting.diff != null) {
      accept(greeting.diff.applyTo(known));
    }
    learn(greeting.locations);
    return greeting;
  }

  private Greeting answer(Greet greet) {
    if (!greet.cluster.equals(catalog.cluster())) {
      return new Greeting(null, List.of());
    }
    learn(greet.locations);
    Catalog known = catalog;
    boolean newer = known.epoch() > greet.known.epoch();
    return new Greeting(newer ? diff(greet.known, known) : null, Location.in(known));
  }

  /** A change is on disk before anything acts on it. */
  private void change(UnaryOperator<Catalog> change) {
    accepting.lock();
    try {
      Catalog next = change.apply(catalog);
      if (next.equals(catalog)) {
        return;
      }
      if (file != null) {
        file.advance(catalog, next);
      }
      recent.put(next.epoch(), next);
      if (recent.size() > KEPT_VERSIONS) {
        recent.pollFirstEntry();
      }
      catalog = next;
    } finally {
      accepting.unlock();
    }
    listeners.forEach(Runnable::run);
  }
}
