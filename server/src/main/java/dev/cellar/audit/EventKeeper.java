package dev.cellar.audit;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import dev.cellar.util.Loop;
import dev.cellar.util.Parallel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * On a node with a disk: stores the events that it is sent, and passes all that it has on to the
 * keepers. So a keeper that was down catches up, a new one fills, and an event that another node
 * took in an outage comes home.
 */
public final class EventKeeper implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(EventKeeper.class);

  private static final long RETENTION_MICROS = TimeUnit.DAYS.toMicros(400);

  private static final int COPIES = 3;
  private static final int BATCH = 1000;
  private static final long ROUND_MILLIS = 1000;
  private static final long PURGE_MILLIS = 3_600_000;

  @JsonTypeName("KeepEvents")
  record Keep(List<AuditEvent> events) implements Message<Boolean> {}

  /** The answer is the arrival number up to which the keeper has the sender's events. */
  @JsonTypeName("OfferEvents")
  record Offer(EventStore.Stretch stretch) implements Message<Long> {}

  @JsonTypeName("FindEvents")
  record Find(EventFilter filter) implements Message.Query<List<AuditEvent>> {}

  private final String self;
  private final Rpc rpc;
  private final ClusterDirectory directory;
  private final NodeClock clock;
  private final EventStore store;
  private final Loop loop = new Loop("keeping events", this::round);

  /** How far each keeper is known to have this node's events. */
  private final Map<String, Long> passed = new ConcurrentHashMap<>();

  private Deadline nextPurge = Deadline.inMillis(0);

  public EventKeeper(String self, Path file, Rpc rpc, ClusterDirectory directory, NodeClock clock) {
    this.self = self;
    this.rpc = rpc;
    this.directory = directory;
    this.clock = clock;
    store = new EventStore(file);
    rpc.serve(
        Keep.class,
        (scope, keep) -> {
          storeOf(scope).add(keep.events);
          return true;
        });
    rpc.serve(Offer.class, (scope, offer) -> storeOf(scope).take(offer.stretch));
    rpc.serve(Find.class, (scope, find) -> storeOf(scope).find(find.filter));
  }

  /** The catalog's voters, and in a cluster that has too few of those, other nodes too. */
  static List<Node> keepers(Catalog catalog) {
    List<String> voters = catalog.voters().all();
    Stream<Node> others =
        catalog.nodesWhere(it -> !voters.contains(it.id()) && !catalog.retired(it.id())).stream();
    return Stream.concat(catalog.nodesWhere(it -> voters.contains(it.id())).stream(), others)
        .limit(Math.max(COPIES, voters.size()))
        .toList();
  }

  public void start() {
    loop.start();
  }

  @Override
  public void close() {
    loop.close();
    store.close();
  }

  /** A message names its node, since the address may have passed to another. */
  private EventStore storeOf(String node) {
    if (!node.equals(self)) {
      throw ProblemException.unavailable(rpc.address() + " is not " + node);
    }
    return store;
  }

  private long round() {
    List<Node> others =
        keepers(directory.catalog()).stream().filter(it -> !it.id().equals(self)).toList();
    passed.keySet().retainAll(others.stream().map(Node::id).toList());
    boolean more = Parallel.map(others, this::passOn).contains(true);
    return purge() || more ? 0 : ROUND_MILLIS;
  }

  /** Returns whether there is more to send at once. */
  private boolean passOn(Node keeper) {
    EventStore.Stretch stretch = store.after(passed.getOrDefault(keeper.id(), 0L), BATCH);
    if (stretch.events().isEmpty()) {
      return false;
    }
    try {
      long taken =
          rpc.call(keeper.address(), keeper.id(), new Offer(stretch), Deadline.inMillis(2000));
      passed.put(keeper.id(), taken);
      return taken != stretch.through() || stretch.events().size() == BATCH;
    } catch (ProblemException e) {
      LOG.debug("{} took no events: {}", keeper.id(), e.getMessage());
      return false;
    }
  }

  /** A wrong clock must not destroy events, so it waits for one that the other nodes confirm. */
  private boolean purge() {
    if (!nextPurge.passed() || !clock.trusted()) {
      return false;
    }
    boolean more = store.purge(clock.micros() - RETENTION_MICROS, BATCH) == BATCH;
    nextPurge = Deadline.inMillis(more ? 0 : PURGE_MILLIS);
    return more;
  }
}
