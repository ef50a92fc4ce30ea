package dev.cellar.leaderless.replica;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Warning;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.coordinator.Hints;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingState;
import dev.cellar.leaderless.ring.RingUpdater;
import dev.cellar.leaderless.ring.RingView;
import dev.cellar.util.Deadline;
import dev.cellar.util.Loop;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's background work on its copies. Sweeping has a thread of its own, as the rest waits for
 * it.
 */
public final class ReplicaMaintenance implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaMaintenance.class);
  private static final long ROUND_MILLIS = 1000;
  private static final long WARN_AFTER_MILLIS = 3000;

  private final CopyMover mover;
  private final FloorAdvancer floors;
  private final Hints hints;
  private final RingLayouts layouts;
  private final LocalStores stores;
  private final ClusterDirectory directory;
  private final NodeClock nodeClock;
  private final PeerCalls peers;
  private final List<Loop> loops =
      List.of(
          new Loop("ring-fill", this::fill),
          new Loop("ring-sweep", this::sweep),
          new Loop("ring-erase", this::erase),
          new Loop("ring-purge", this::purge));
  private long nextIdSeen;
  private Set<Long> datastoresSeen = Set.of();
  private volatile Deadline warnAt = Deadline.inMillis(0);
  private volatile @Nullable String waiting;
  private volatile @Nullable Warning backlog;
  private volatile long bytes;

  public ReplicaMaintenance(FloorAdvancer floors, Hints hints, NodeClock nodeClock) {
    this.floors = floors;
    this.hints = hints;

    this.nodeClock = nodeClock;
    peers = floors.peers();
    directory = peers.directory();
    layouts = floors.layouts();
    stores = floors.stores();
    mover = new CopyMover(layouts, peers, stores, floors.sync());
    directory.onChange(loops.getFirst()::wake);
  }

  public void start() {
    loops.forEach(Loop::start);
  }

  /** What this node held at the last sweep. It never waits for the database. */
  public long bytes() {
    return bytes;
  }

  public Optional<Warning> warning() {
    return Optional.ofNullable(waiting)
        .filter(_ -> warnAt.passed())
        .map(reason -> new Warning("ring-incomplete", reason))
        .or(() -> Optional.ofNullable(backlog));
  }

  /** What this node holds of a datastore. */
  public RingView.Local view(RingLayout layout) {
    List<CopyState> copies = stores.of(layout).copies();
    MerkleSync.Taken taken = mover.sync().taken(layout.id());
    return new RingView.Local(
        copies.stream().mapToLong(copy -> copy.contents().versions()).sum(),
        copies.stream().mapToLong(copy -> copy.contents().bytes()).sum(),
        mover.unfilled(layout).size(),
        hints.count(layout.id()),
        taken.versions(),
        taken.bytes());
  }

  @Override
  public void close() {
    loops.forEach(Loop::stop);
    loops.forEach(Loop::close);
    stores.save();
  }

  private long fill() {
    Collection<RingLayout> all = layouts.all();
    String reason = null;
    for (RingLayout layout : all) {
      reason =
          mover
              .fill(layout)
              .map(why ->
                  "its copy of %s is incomplete, as %s".formatted(layout.datastore().name(), why))
              .orElse(reason);
    }
    if (waiting == null) {
      warnAt = Deadline.inMillis(WARN_AFTER_MILLIS);
    }
    waiting = reason;
    RingState ring = all.stream().findAny().map(RingLayout::ring).orElse(null);
    String self = peers.self();
    if (ring != null
        && ring.next() != null
        && all.stream()
            .flatMap(layout -> mover.unfilled(layout).stream())
            .allMatch(home -> home.isCurrent(self))) {
      directory.tryLeader(
          Catalog.GROUP,
          new RingUpdater.RingFilled(self, ring.version()),
          Deadline.inMillis(PeerCalls.CALL_MILLIS));
    }
    return ROUND_MILLIS;
  }

  private long sweep() {
    stores.save();
    Catalog catalog = directory.catalog();
    Set<Long> present =
        catalog.datastores().values().stream()
            .map(DatastoreDescriptor::id)
            .collect(Collectors.toSet());
    if (catalog.nextId() != nextIdSeen || !present.equals(datastoresSeen)) {
      stores.dropAbsent(catalog);
      nextIdSeen = catalog.nextId();
      datastoresSeen = present;
    }
    Warning late = null;
    long held = 0;
    for (RingLayout layout : layouts.all()) {
      LocalStore store = stores.of(layout);
      forgetRequests(store);
      long overdue = floors.overdue(layout);
      if (overdue > 0) {
        late =
            new Warning(
                "purge-behind",
                "purging of %s is overdue in %d partitions; it needs every replica, and a ring at rest"
                    .formatted(layout.datastore().name(), overdue));
      }
      held += store.copies().stream().mapToLong(copy -> copy.contents().bytes()).sum();
      for (Home home : layout.homes()) {
        if (!store.copy(home.partition()).purging().swept()) {
          new FloorSweep(store, home).run();
        }
      }
    }
    bytes = held;
    backlog = late;
    return ROUND_MILLIS;
  }

  /** Follows up the markers that came by hint, repair or streaming, and clears the files. */
  private long erase() {
    for (RingLayout layout : layouts.all()) {
      LocalStore store = stores.of(layout);
      hints.erase(layout.id(), store.takeMarkers());
      layout.homes().forEach(store::finishErasures);
      store.scrub();
    }
    return ROUND_MILLIS;
  }

  /** Its read also notices a database that was emptied while nothing was asked of it. */
  private void forgetRequests(LocalStore store) {
    long now = floors.clock().now();
    for (RemovalBatchSize batchSize = new RemovalBatchSize(store); ; ) {
      int rows = batchSize.rows();
      List<Long> lapsed = store.read(sql -> store.tables().lapsed(sql, now, rows));
      if (lapsed.isEmpty()) {
        return;
      }
      store.change(
          transaction -> store.tables().deleteReceipts(transaction.sql(), lapsed.getLast()));
    }
  }

  private long purge() {
    for (RingLayout layout : layouts.all()) {
      try {
        mover.handOn(layout);
        // A node that is cut off may be on a ring that the others have given up.
        // A floor would shut out the old versions that a restore has yet to add.
        if (directory.vouched()
            && nodeClock.trusted()
            && directory
                .catalog()
                .datastore(layout.id())
                .filter(it -> !it.restoring())
                .isPresent()) {
          floors.purge(layout);
        }
      } catch (ProblemException e) {
        LOG.debug("purging {} must wait: {}", layout.datastore().name(), e.getMessage());
      }
    }
    return ROUND_MILLIS;
  }
}
