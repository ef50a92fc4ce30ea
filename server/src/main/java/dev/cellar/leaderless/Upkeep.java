package dev.cellar.leaderless;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Warning;
import dev.cellar.cell.CellarException;
import dev.cellar.leaderless.Layout.Home;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Loop;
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
final class Upkeep implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Upkeep.class);
  private static final long ROUND_MILLIS = 1000;
  private static final long WARN_AFTER_MILLIS = 3000;

  private final Filler filler;
  private final Purger purger;
  private final Hints hints;
  private final Layouts layouts;
  private final Stores stores;
  private final Directory directory;
  private final NodeClock nodeClock;
  private final String address;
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

  Upkeep(
      Filler filler,
      Purger purger,
      Hints hints,
      Directory directory,
      NodeClock nodeClock,
      String address) {
    this.filler = filler;
    this.purger = purger;
    this.hints = hints;
    this.directory = directory;
    this.nodeClock = nodeClock;
    this.address = address;
    layouts = filler.layouts();
    stores = filler.stores();
    directory.onChange(loops.getFirst()::wake);
  }

  void start() {
    loops.forEach(Loop::start);
  }

  /** What this node held at the last sweep. It never waits for the database. */
  long bytes() {
    return bytes;
  }

  Optional<Warning> warning() {
    return Optional.ofNullable(waiting)
        .filter(_ -> warnAt.passed())
        .map(reason -> new Warning("ring-incomplete", reason))
        .or(() -> Optional.ofNullable(backlog));
  }

  @Override
  public void close() {
    loops.forEach(Loop::stop);
    loops.forEach(Loop::close);
    stores.save();
  }

  private long fill() {
    Collection<Layout> all = layouts.all();
    String reason = null;
    for (Layout layout : all) {
      reason =
          filler
              .fill(layout)
              .map(why ->
                  "its copy of %s is incomplete, as %s".formatted(layout.datastore().name(), why))
              .orElse(reason);
    }
    if (waiting == null) {
      warnAt = Deadline.inMillis(WARN_AFTER_MILLIS);
    }
    waiting = reason;
    RingState ring = all.stream().findAny().map(Layout::ring).orElse(null);
    String self = filler.peers().self();
    if (ring != null
        && ring.next() != null
        && all.stream()
            .flatMap(layout -> filler.unfilled(layout).stream())
            .allMatch(home -> home.isCurrent(self))) {
      directory.tryLeader(
          Catalog.GROUP,
          new RingKeeper.RingFilled(self, ring.version()),
          Deadline.inMillis(Peers.CALL_MILLIS));
    }
    return ROUND_MILLIS;
  }

  private long sweep() {
    stores.save();
    Catalog catalog = directory.catalog();
    Set<Long> present =
        catalog.datastores().values().stream().map(Datastore::id).collect(Collectors.toSet());
    if (catalog.nextId() != nextIdSeen || !present.equals(datastoresSeen)) {
      stores.dropAbsent(catalog);
      nextIdSeen = catalog.nextId();
      datastoresSeen = present;
    }
    Warning late = null;
    long held = 0;
    for (Layout layout : layouts.all()) {
      Store store = stores.of(layout);
      forgetRequests(store);
      long overdue = purger.overdue(layout);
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
          new Sweep(store, home).run();
        }
      }
    }
    bytes = held;
    backlog = late;
    return ROUND_MILLIS;
  }

  /** Follows up the markers that came by hint, repair or streaming, and clears the files. */
  private long erase() {
    for (Layout layout : layouts.all()) {
      Store store = stores.of(layout);
      hints.erase(layout.id(), store.takeMarkers());
      layout.homes().forEach(home -> Clearing.finish(store, home));
      store.scrub();
    }
    return ROUND_MILLIS;
  }

  /** Its read also notices a database that was emptied while nothing was asked of it. */
  private void forgetRequests(Store store) {
    long now = purger.clock().now();
    for (Pace pace = new Pace(store); ; ) {
      int rows = pace.rows();
      List<Long> lapsed = store.read(sql -> store.tables().lapsed(sql, now, rows));
      if (lapsed.isEmpty()) {
        return;
      }
      store.change(
          transaction -> store.tables().deleteReceipts(transaction.sql(), lapsed.getLast()));
    }
  }

  private long purge() {
    for (Layout layout : layouts.all()) {
      try {
        new Strays(layouts, filler.peers(), stores)
            .handOn(layout, new Member(filler.peers().self(), address, ""));
        // A node that is cut off may be on a ring that the others have given up.
        // A floor would shut out the old versions that a restore has yet to add.
        if (directory.vouched()
            && nodeClock.trusted()
            && directory
                .catalog()
                .datastore(layout.id())
                .filter(it -> !it.restoring())
                .isPresent()) {
          purger.purge(layout);
        }
      } catch (CellarException e) {
        LOG.debug("purging {} must wait: {}", layout.datastore().name(), e.getMessage());
      }
    }
    return ROUND_MILLIS;
  }
}
