package dev.cellar.leaderless.replica;

import static dev.cellar.leaderless.ReplicatedVersion.fingerprintOf;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.KeyRange;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Database;
import dev.cellar.sql.Sql;
import dev.cellar.util.Deadline;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This node's copies of one leaderless datastore.
 *
 * <p>Invariant: a copy is {@code filled} only while it holds all that this node has acknowledged.
 * Every commit is counted in the database, in memory and now and then in the data directory, so a
 * database that was emptied or rewound shows too low a count, and its copies must be filled again.
 */
public final class LocalStore {
  private static final Logger LOG = LoggerFactory.getLogger(LocalStore.class);
  private static final int RECOUNT_ROWS = 1000;

  /** Work inside a transaction. */
  public interface Change {
    void run(StoreTransaction transaction) throws SQLException;
  }

  private final Database database;
  private final LocalTables tables;
  private final DatastoreSettings settings;
  private final LongSupplier clock;
  private final ReentrantLock writing = new ReentrantLock(true);

  /** Null until loaded, and after any failure of the database. */
  private volatile @Nullable List<CopyState> copies;

  private volatile long commits;
  private final AtomicInteger losses = new AtomicInteger();
  private final AtomicLong added = new AtomicLong();
  private final Queue<CellVersion> newMarkers = new ConcurrentLinkedQueue<>();

  /** Whether the database's files may hold erased bodies, as it may after any restart. */
  private final AtomicBoolean unscrubbed = new AtomicBoolean(true);

  private volatile Deadline quietUntil = Deadline.inMillis(0);

  /** {@code commits} is how many this node knows that it made; 0 if it never had the datastore. */
  public LocalStore(
      Database database, DatastoreDescriptor datastore, long commits, LongSupplier clock) {
    this.database = database;
    this.commits = commits;
    this.clock = clock;
    tables = LocalTables.of(datastore.id());
    settings = datastore.settings();
  }

  public LocalTables tables() {
    return tables;
  }

  long commits() {
    return commits;
  }

  /** How many versions it has taken since the node started. */
  long added() {
    return added.get();
  }

  /** The markers that have come since the last call. */
  public List<CellVersion> takeMarkers() {
    return Stream.generate(newMarkers::poll).takeWhile(Objects::nonNull).toList();
  }

  /** Has the database clear its files, if they may hold erased bodies. */
  public void scrub() {
    locked(() -> {
      if (unscrubbed.getAndSet(false)) {
        database.scrub();
      }
      return true;
    });
  }

  /** How often the database has been found emptied or rewound. */
  public int losses() {
    return losses.get();
  }

  /**
   * Whether writes that the lost data had acknowledged may still be on their way to other nodes.
   */
  public boolean justLost() {
    return !quietUntil.passed();
  }

  public List<CopyState> copies() {
    List<CopyState> known = copies;
    return known != null ? known : locked(this::load);
  }

  public CopyState copy(long partition) {
    return copies().get((int) partition);
  }

  /** The copies once every change that has begun is committed. */
  List<CopyState> settledCopies() {
    return locked(this::copies);
  }

  public <T> T read(Database.Query<T> query) {
    copies();
    long least = commits;
    return guarded(() ->
        database.read(sql -> {
          checkCount(sql, least);
          return query.run(sql);
        }));
  }

  /** Commits a change. There is one at a time. */
  public void change(Change change) {
    locked(() -> guarded(() -> commit(copies(), commits, change)));
  }

  /** Takes the floors that are higher than this node's. */
  public void raise(Map<Integer, PurgeFloor> floors) {
    Map<Integer, PurgeFloor> higher = new HashMap<>(floors);
    higher
        .entrySet()
        .removeIf(it -> it.getValue().version() <= copy(it.getKey()).floor().version());
    if (!higher.isEmpty()) {
      change(transaction ->
          higher.forEach(
              (partition, floor) -> transaction.update(partition, copy -> copy.raisedTo(floor))));
    }
  }

  /** Removes what markers cover from a range of one copy, a commit at a time. */
  void clear(KeyRange range) {
    AtomicReference<@Nullable CellVersion> after = new AtomicReference<>();
    do {
      change(transaction -> after.set(transaction.clear(range, after.get()).orElse(null)));
    } while (after.get() != null);
  }

  /** Ends the erasures that were too large for the commits that brought their markers. */
  void finishErasures(RingLayout.Home home) {
    long begun = copy(home.partition()).uncleared();
    if (begun > 0) {
      clear(KeyRange.of(home.range()));
      change(transaction ->
          transaction.update(
              home.partition(), it -> it.uncleared() == begun ? it.withUncleared(0) : it));
    }
  }

  private List<CopyState> commit(List<CopyState> before, long expected, Change change) {
    List<CopyState> after = new ArrayList<>(before);
    long count = commits + 1;
    database.write(sql -> {
      checkCount(sql, expected);
      StoreTransaction transaction = new StoreTransaction(sql, tables, before, clock.getAsLong());
      change.run(transaction);
      tables.writeCopies(sql, transaction.changed(), count);
      transaction.changed().forEach(after::set);
      added.addAndGet(transaction.inserted());
      newMarkers.addAll(transaction.markers());
      if (transaction.erased()) {
        unscrubbed.set(true);
      }
    });
    commits = count;
    copies = after;
    return after;
  }

  private List<CopyState> load() {
    List<CopyState> known = copies;
    if (known != null) {
      return known;
    }
    database.write(tables::create);
    long found = database.read(tables::commits);
    List<CopyState> stored =
        found == 0
            ? Collections.nCopies(settings.partitions(), CopyState.EMPTY)
            : database.read(tables::readCopies);
    if (found > 0 && found >= commits) {
      commits = found;
      copies = stored;
      return stored;
    }
    boolean lost = commits > 0;
    if (lost) {
      LOG.warn(
          "{} was emptied or rewound, so this node fills it from the other replicas",
          tables.table().cells());
      losses.incrementAndGet();
      quietUntil = Deadline.inMillis(PeerCalls.CALL_MILLIS);
    }
    return commit(
        stored,
        found,
        transaction -> {
          for (int partition = 0; partition < stored.size(); partition++) {
            // A node that never had the datastore has acknowledged nothing, so it lacks nothing.
            transaction.update(partition, copy -> lost ? copy.distrusted() : copy.filledUnder(1));
          }
          if (found == 0) {
            recount(transaction);
          }
        });
  }

  private void recount(StoreTransaction transaction) throws SQLException {
    CellReader reader = tables.reader(transaction.sql());
    List<CellVersion> page = reader.stored(-1, 0, RECOUNT_ROWS);
    while (!page.isEmpty()) {
      transaction.count(page, settings.keepVersions());
      page.stream()
          .filter(ErasedRows::isMarker)
          .forEach(marker -> transaction.update(marker.partition(), copy -> copy.withUncleared(1)));
      page = reader.stored(page.getLast().partition(), fingerprintOf(page.getLast()), RECOUNT_ROWS);
    }
  }

  private void checkCount(Sql sql, long least) throws SQLException {
    if (tables.commits(sql) < least) {
      throw new SQLException("it was emptied or rewound while in use");
    }
  }

  /** A commit that reports an error may have landed, so memory is read again from the tables. */
  private <T> T guarded(Supplier<T> work) {
    try {
      return work.get();
    } catch (ProblemException e) {
      if (e.code() == ErrorCode.UNAVAILABLE) {
        copies = null;
      }
      throw e;
    }
  }

  private <T> T locked(Supplier<T> work) {
    writing.lock();
    try {
      return work.get();
    } finally {
      writing.unlock();
    }
  }
}
