package dev.cellar.shard.store;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.Hashing;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.RequestRecord;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.RequestTable;
import dev.cellar.sql.StatementGroups;
import dev.cellar.util.BloomFilter;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The latest version of cells, exactly as of the last accepted batch, although the database trails.
 *
 * <p>Invariant: a cell that changed since the last database commit is in {@code unwritten}, and the
 * cache holds nothing older than the last change. A value read from the database enters the cache
 * only if its stripe's counter has not moved since before {@code unwritten} was consulted.
 */
public final class LatestCells {
  private static final int STRIPES = 8192;
  private static final int MAX_CACHED_BODY = 64 << 10;
  private static final int LEAST_SHARE = 4;
  private static final int ENTRY_OVERHEAD_BYTES = 320;

  /** The index tells apart two changes that leave the same value. */
  private record Unwritten(Optional<CellVersion> head, long index) {}

  private final Database database;
  private final Map<CellRef, Unwritten> unwritten = new ConcurrentHashMap<>();
  private final Map<Bytes, RequestRecord> unwrittenRequests = new ConcurrentHashMap<>();
  private final WrittenCellFilter knownCells = new WrittenCellFilter();
  private final RequestIdFilter knownRequests = new RequestIdFilter();
  private final AtomicLongArray changes = new AtomicLongArray(STRIPES);
  private final LongAdder hits = new LongAdder();
  private final LongAdder misses = new LongAdder();
  private final Cache<CellRef, Optional<CellVersion>> cache =
      Caffeine.newBuilder()
          .maximumWeight(Math.min(Runtime.getRuntime().maxMemory() / 3, 1L << 30))
          .weigher(LatestCells::weigh)
          .executor(Runnable::run)
          .build();

  LatestCells(Database database, ShardState stored) {
    this.database = database;
    restart(stored);
  }

  /** Starts afresh from what the database holds. */
  void restart(ShardState stored) {
    knownCells.clear();
    knownRequests.distrust(stored.clock());
    knownRequests.advance(stored.clock());
    forget(_ -> true);
  }

  public RequestIdFilter knownRequests() {
    return knownRequests;
  }

  /** Takes an accepted effect, with the state before its batch. */
  void accept(Effect effect, ShardState before, long index, boolean caching) {
    knownCells.accept(effect, before);
    forEachChange(
        effect,
        (ref, head) -> {
          unwritten.put(ref, new Unwritten(head, index));
          changes.incrementAndGet(stripe(ref));
          if (caching) {
            cache.put(ref, slim(head));
          } else {
            cache.invalidate(ref);
          }
        },
        (digest, request) -> {
          knownRequests.add(request);
          unwrittenRequests.put(digest, request);
        });
  }

  /** Takes an effect that the database has committed, with all others up to the index. */
  void written(Effect effect, long index) {
    forEachChange(
        effect,
        (ref, _) ->
            unwritten.computeIfPresent(ref, (_, latest) -> latest.index <= index ? null : latest),
        unwrittenRequests::remove);
  }

  /** Drops cached cells, as when their partition changes hands. */
  void forget(Predicate<CellRef> chosen) {
    for (int stripe = 0; stripe < STRIPES; stripe++) {
      changes.incrementAndGet(stripe);
    }
    cache.asMap().keySet().removeIf(chosen);
  }

  /** The latest version of each cell that has one. What is not in memory is read together. */
  public Map<CellKey, CellVersion> get(CellTable table, Collection<CellKey> keys) {
    Map<CellKey, CellVersion> found = new HashMap<>();
    Map<CellKey, Long> missing = new HashMap<>();
    for (CellKey key : keys) {
      CellRef ref = new CellRef(table.datastore(), key);
      long counter = changes.get(stripe(ref));
      Unwritten recent = unwritten.get(ref);
      Optional<CellVersion> known = recent == null ? cache.getIfPresent(ref) : recent.head;
      if (known != null) {
        known.ifPresent(head -> found.put(key, head));
      } else if (!knownCells.neverWritten(table.datastore(), key)) {
        missing.put(key, counter);
      }
    }
    hits.add(keys.size() - missing.size());
    if (!missing.isEmpty()) {
      misses.add(missing.size());
      Map<CellKey, CellVersion> stored = fetch(table, List.copyOf(missing.keySet()));
      missing.forEach((key, counter) -> {
        Optional<CellVersion> read = slim(Optional.ofNullable(stored.get(key)));
        CellRef ref = new CellRef(table.datastore(), key);
        cache.asMap().computeIfAbsent(ref, _ -> changes.get(stripe(ref)) == counter ? read : null);
      });
      found.putAll(stored);
    }
    return found;
  }

  /** A query waits for one page of the disk at a time, so idle connections share the work. */
  private Map<CellKey, CellVersion> fetch(CellTable table, List<CellKey> keys) {
    List<List<CellKey>> shares =
        keys.size() > LEAST_SHARE && database.mostlyIdle()
            ? StatementGroups.exact(keys, Math.max(LEAST_SHARE, keys.size() / 2))
            : List.of(keys);
    Map<CellKey, CellVersion> stored = new HashMap<>();
    Parallel.map(shares, share -> database.read(sql -> new CellReader(sql, table).latest(share)))
        .forEach(stored::putAll);
    return stored;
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
    return cache.policy().eviction().orElseThrow().weightedSize().orElseThrow();
  }

  /** The remembered result for each digest that has one. */
  public Map<Bytes, RequestRecord> requests(Collection<Bytes> digests) {
    Map<Bytes, RequestRecord> found = new HashMap<>();
    List<Bytes> missing = new ArrayList<>();
    for (Bytes digest : digests) {
      RequestRecord recent = unwrittenRequests.get(digest);
      if (recent == null) {
        missing.add(digest);
      } else {
        found.put(digest, recent);
      }
    }
    if (!missing.isEmpty()) {
      found.putAll(database.read(sql -> RequestTable.find(sql, missing)));
    }
    return found;
  }

  /** Names each cell whose latest version an effect changes, and each request that it records. */
  public static void forEachChange(
      Effect effect,
      BiConsumer<CellRef, Optional<CellVersion>> cells,
      BiConsumer<Bytes, RequestRecord> requests) {
    switch (effect) {
      case Effect.Append(var datastore, var cell) when cell.isVersion() ->
          cells.accept(new CellRef(datastore, cell.key()), Optional.of(cell));
      case Effect.Remove remove ->
          remove
              .emptied()
              .forEach(key -> cells.accept(new CellRef(remove.datastore(), key), Optional.empty()));
      case Effect.Remember(var request) -> requests.accept(request.digest(), request);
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
          Effect.ForgetPart _,
          Effect.EndMove _ -> {}
    }
  }

  private static Optional<CellVersion> slim(Optional<CellVersion> head) {
    return head.map(cell -> cell.size() > MAX_CACHED_BODY ? cell.withBody(null) : cell);
  }

  private static int weigh(CellRef ref, Optional<CellVersion> head) {
    CellKey key = ref.key();
    int body = head.filter(CellVersion::loaded).map(CellVersion::size).orElse(0);
    int names = key.token().length() + key.row().length() + key.column().length();
    return ENTRY_OVERHEAD_BYTES + names + body;
  }

  private static int stripe(CellRef ref) {
    return Math.floorMod(ref.hashCode(), STRIPES);
  }

  /**
   * Tells that a cell was never written, which spares a first load its look-ups. It speaks only of
   * datastores that it has followed from their start, and gives up on them once it is full.
   */
  private static final class WrittenCellFilter {
    private static final int SCALE = 20;
    private static final long CAPACITY = 8L << SCALE;

    private final Map<Long, BloomFilter> followed = new ConcurrentHashMap<>();
    private @Nullable BloomFilter shared;
    private long added;

    /** Takes an accepted effect with the state before its batch. One caller at a time. */
    void accept(Effect effect, ShardState before) {
      switch (effect) {
        case Effect.Define(var definition)
            when !before.datastores().containsKey(definition.id()) -> {
          shared = shared == null ? new BloomFilter(SCALE) : shared;
          followed.put(definition.id(), shared);
        }
        case Effect.Append(var datastore, var cell) when neverWritten(datastore, cell.key()) -> {
          requireNonNull(shared).add(hash(datastore, cell.key()));
          if (++added > CAPACITY) {
            clear();
          }
        }
        case Effect.Drop(var datastore) -> followed.remove(datastore);
        case Effect.Append _,
            Effect.Remember _,
            Effect.Reach _,
            Effect.Remove _,
            Effect.Rewrite _,
            Effect.SetHiding _,
            Effect.SetNote _,
            Effect.Define _,
            Effect.SetPart _,
            Effect.PutEntries _,
            Effect.PurgeEntries _,
            Effect.ForgetPart _,
            Effect.EndMove _ -> {}
      }
    }

    /** For when rows arrive other than through the log. */
    void clear() {
      followed.clear();
      shared = null;
      added = 0;
    }

    boolean neverWritten(long datastore, CellKey key) {
      BloomFilter filter = followed.get(datastore);
      return filter != null && !filter.mayHave(hash(datastore, key));
    }

    private static long hash(long datastore, CellKey key) {
      long row = Hashing.xxh3_64().hashBytesToLong(key.row().array());
      long column = Hashing.xxh3_64().hashBytesToLong(key.column().array());
      return Hashing.xxh3_64().hashLongLongLongToLong(datastore, row, column);
    }
  }
}
