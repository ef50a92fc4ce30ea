package dev.cellar.shard.store;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.RequestRecord;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.FewCellsReader;
import dev.cellar.util.Blocking;
import dev.cellar.util.Environment;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The latest version of cells, exactly as of the last accepted batch, although the database trails.
 * Every replica keeps it, so a new leader is warm.
 *
 * <p>Invariant: a cell that changed since the last database commit is in {@code unwritten}, and the
 * cache holds nothing older than the last change. A value read from the database enters the cache
 * only if its stripe's counter has not moved since before {@code unwritten} was consulted.
 */
public final class LatestCells {
  private static final int STRIPES = 1 << 16;
  private static final int LEAST_SHARE = 32;

  /** A read of more cells has a query to itself. */
  private static final int FEW_KEYS = 4;

  /** The cache gives copies, so one look-up takes only so much, and the rest without bodies. */
  private static final long COPIED_BYTES = 8 << 20;

  private final Database database;
  private final LazyTables tables;
  private final Supplier<ShardState> stored;
  private final UnwrittenMap<CellRef, Optional<CellVersion>> unwritten = new UnwrittenMap<>();
  private final AtomicIntegerArray changes = new AtomicIntegerArray(STRIPES);
  private final LongAdder hits = new LongAdder();
  private final LongAdder misses = new LongAdder();
  private final CellCache cache = new CellCache(Runtime.getRuntime().maxMemory() / 3);

  private final SharedLookups shared =
      new SharedLookups(this::queryFew, it -> Environment.current().execute("look-ups", it));
  private final FewCellsReader fewCells = new FewCellsReader();
  private final AbsentCells absent;

  /** {@code stored} gives the state that the database holds. It is new before {@link #written}. */
  LatestCells(Database database, LazyTables tables, Supplier<ShardState> stored) {
    this.tables = tables;
    this.database = database;
    this.stored = stored;
    absent = new AbsentCells(database, unwritten, Runtime.getRuntime().maxMemory() / 16);
  }

  /** Takes an accepted change. Empty means that no version is left. */
  void accept(CellRef ref, Optional<CellVersion> latest) {
    long hash = CellCache.hash(ref);
    unwritten.put(ref, latest);
    absent.add(ref, hash);
    changes.incrementAndGet(stripe(hash));
    cache.putIf(() -> true, ref, hash, latest);
  }

  /** Gives the changes so far to a transaction. */
  void cut() {
    unwritten.cut();
  }

  /** Leaves those changes to the database, which has committed them. */
  void written() {
    unwritten.written();
  }

  /** Drops cached cells, as when their partition changes hands. */
  void forget(Predicate<CellRef> chosen) {
    for (int stripe = 0; stripe < STRIPES; stripe++) {
      changes.incrementAndGet(stripe);
    }
    cache.forget(chosen);
  }

  /** Forgets everything, for when the database has been replaced. */
  void clear() {
    absent.clear();
    forget(_ -> true);
  }

  /**
   * Frees what is kept for a dropped datastore. Its id is never used again, so its cells can age
   * out.
   */
  void dropped(long datastore) {
    absent.forget(datastore);
  }

  /** Ends its background work. */
  void close() {
    absent.clear();
  }

  /** The latest version of each cell that has one. What is not in memory is read together. */
  public Map<CellKey, CellVersion> get(CellTable table, Collection<CellKey> keys) {
    return get(table, keys, true);
  }

  /** The same, but it never waits for another caller's query, as the sequencer must not. */
  public Map<CellKey, CellVersion> getUnshared(CellTable table, Collection<CellKey> keys) {
    return get(table, keys, false);
  }

  private Map<CellKey, CellVersion> get(
      CellTable table, Collection<CellKey> keys, boolean mayShare) {
    Map<CellKey, CellVersion> found = HashMap.newHashMap(keys.size());
    int read = collect(table, keys, found, mayShare);
    if (!Blocking.repeating()) { // Its prefetch has counted these.
      hits.add(keys.size() - read);
    }
    return found;
  }

  /** True only if the cell has no version. It is far quicker than {@link #get} for a new one. */
  public boolean surelyAbsent(CellRef ref) {
    boolean sure = absent.has(ref, CellCache.hash(ref)) && unwritten.get(ref) == null;
    if (sure) {
      hits.increment();
    }
    return sure;
  }

  /** Whether {@link #get} would need no database. */
  public boolean inMemory(CellRef ref) {
    long hash = CellCache.hash(ref);
    return absent.has(ref, hash) || unwritten.get(ref) != null || cache.contains(ref, hash);
  }

  /** Reads cells into the cache. A change that came meanwhile may have kept one out. */
  public void prefetch(List<CellRef> cells) {
    List<CellRef> missing = cells;
    for (int attempt = 0; attempt < 2 && !missing.isEmpty(); attempt++) {
      Map<Long, List<CellKey>> byDatastore = new HashMap<>();
      for (CellRef ref : missing) {
        byDatastore.computeIfAbsent(ref.datastore(), _ -> new ArrayList<>()).add(ref.key());
      }
      byDatastore.forEach((id, keys) -> {
        DatastoreState datastore = stored.get().datastores().get(id);
        if (datastore != null) {
          // A first write waits for its tables here, so that many cannot pile up for the writer.
          tables.require(datastore, stored.get());
          collect(datastore.table(), keys, new HashMap<>(), false);
        }
      });
      missing = missing.stream().filter(ref -> !inMemory(ref)).toList();
    }
  }

  /** The version with its body. */
  public CellVersion load(CellTable table, CellVersion cell) {
    return cell.loaded() ? cell : database.read(sql -> new CellReader(sql, table).load(cell));
  }

  public long hits() {
    return hits.sum();
  }

  public long misses() {
    return misses.sum();
  }

  public long cachedBytes() {
    return cache.bytes();
  }

  /** Names each cell whose latest version an effect changes, and each request that it records. */
  public static void forEachChange(
      Effect effect,
      BiConsumer<CellRef, Optional<CellVersion>> cells,
      Consumer<RequestRecord> requests) {
    switch (effect) {
      case Effect.Append(var datastore, var cell) when cell.isVersion() ->
          cells.accept(new CellRef(datastore, cell.key()), Optional.of(cell));
      case Effect.Remove remove ->
          remove
              .emptied()
              .forEach(key -> cells.accept(new CellRef(remove.datastore(), key), Optional.empty()));
      case Effect.Remember(var request) -> requests.accept(request);
      case Effect.Append _,
          Effect.Reach _,
          Effect.Rewrite _,
          Effect.SetHiding _,
          Effect.SetNote _,
          Effect.Define _,
          Effect.Drop _,
          Effect.SetPart _,
          Effect.PutEntries _,
          Effect.PurgeEntries _,
          Effect.Lock _,
          Effect.Unlock _,
          Effect.ForgetPart _,
          Effect.EndMove _ -> {}
    }
  }

  /** Returns how many of the cells it had to ask the database for. */
  private int collect(
      CellTable table,
      Collection<CellKey> keys,
      Map<CellKey, CellVersion> found,
      boolean mayShare) {
    List<CellKey> missing = new ArrayList<>();
    int[] counters = new int[keys.size()];
    long copied = 0;
    for (CellKey key : keys) {
      CellRef ref = new CellRef(table.datastore(), key);
      long hash = CellCache.hash(ref);
      counters[missing.size()] = changes.get(stripe(hash));
      Optional<CellVersion> recent = unwritten.get(ref);
      Optional<CellVersion> known = recent == null ? cache.get(ref, hash) : recent;
      if (known == null) {
        if (!absent.has(ref, hash)) {
          missing.add(key);
        }
      } else if (known.isPresent()) {
        CellVersion cell = known.get();
        boolean copy = recent == null && cell.loaded();
        copied += copy ? cell.size() : 0;
        found.put(key, copy && copied > COPIED_BYTES ? cell.withBody(null) : cell);
      }
    }
    // A datastore without rows in the database may have no table, and all its cells are unwritten.
    DatastoreState datastore =
        missing.isEmpty() ? null : stored.get().datastores().get(table.datastore());
    if (datastore == null || !datastore.needsTables()) {
      return 0;
    }
    // The embedded database runs a statement for less than a change of thread costs.
    boolean sharing = mayShare && missing.size() <= FEW_KEYS && !database.isEmbedded();
    if (sharing) {
      Consumer<Map<CellKey, CellVersion>> take =
          read -> {
            hits.add(keys.size() - missing.size());
            keep(datastore, missing, counters, read);
          };
      Blocking.expectUnlessPrefetched(() -> shared.findLater(table, missing, take));
    }
    Blocking.expect();
    Map<CellKey, CellVersion> read = sharing ? shared.find(table, missing) : fetch(table, missing);
    keep(datastore, missing, counters, read);
    found.putAll(read);
    return missing.size();
  }

  /**
   * Caches what the database has said of the keys, given their counters from before it was asked.
   */
  private void keep(
      DatastoreState datastore,
      List<CellKey> keys,
      int[] counters,
      Map<CellKey, CellVersion> read) {
    int lacking = 0;
    for (int i = 0; i < keys.size(); i++) {
      CellRef ref = new CellRef(datastore.definition().id(), keys.get(i));
      long hash = CellCache.hash(ref);
      int counter = counters[i];
      Optional<CellVersion> latest = Optional.ofNullable(read.get(ref.key()));
      cache.putIf(() -> changes.get(stripe(hash)) == counter, ref, hash, latest);
      lacking += latest.isEmpty() ? 1 : 0;
    }
    misses.add(keys.size());
    if (lacking > 0) {
      absent.missed(datastore, lacking);
    }
  }

  /** A query waits for one page of the disk at a time, so idle connections share the work. */
  private Map<CellKey, CellVersion> fetch(CellTable table, List<CellKey> keys) {
    int half = keys.size() / 2;
    List<List<CellKey>> shares =
        half >= LEAST_SHARE && database.mostlyIdle()
            ? List.of(keys.subList(0, half), keys.subList(half, keys.size()))
            : List.of(keys);
    Map<CellKey, CellVersion> read = new HashMap<>();
    Parallel.map(shares, share -> database.read(sql -> new CellReader(sql, table).latest(share)))
        .forEach(read::putAll);
    return read;
  }

  private Map<CellKey, CellVersion> queryFew(CellTable table, List<CellKey> keys) {
    return database.read(sql -> fewCells.latest(new CellReader(sql, table), keys));
  }

  private static int stripe(long hash) {
    return (int) hash & (STRIPES - 1);
  }
}
