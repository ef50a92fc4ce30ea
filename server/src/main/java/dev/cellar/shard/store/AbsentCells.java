package dev.cellar.shard.store;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.ScanReader;
import dev.cellar.util.Environment;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Knows that most new cells are new, so that inserts need no look-up in the database. A datastore
 * gets a filter of its keys once look-ups in vain have cost about as much as reading all the keys.
 *
 * <p>Invariant: a filter that is ready has the key of every version that the store has accepted. It
 * takes new keys first, then the unwritten ones, and then those in the database. A key only ever
 * moves on from one of these to the next, so none slips past.
 */
final class AbsentCells {
  /** A look-up in vain costs about as much as reading the keys of so many bytes of cells. */
  private static final long BYTES_A_MISS = 8192;

  private static final int LEAST_MISSES = 256;
  private static final int KEYS_A_QUERY = 4096;

  private static final class Keys {
    volatile @Nullable KeyFilter filter;
    volatile boolean ready;
    long misses;

    /** Each filter that had to be given up doubles the misses that the next one takes. */
    int failures;

    void giveUp() {
      ready = false;
      filter = null;
      misses = 0;
      failures = Math.min(failures + 1, 20);
    }
  }

  private final Database database;
  private final UnwrittenMap<CellRef, ?> unwritten;
  private final long capacity;
  private final Map<Long, Keys> datastores = new ConcurrentHashMap<>();
  private boolean building;

  /** {@code unwritten} has the cells that the database may still lack. */
  AbsentCells(Database database, UnwrittenMap<CellRef, ?> unwritten, long capacity) {
    this.database = database;
    this.unwritten = unwritten;
    this.capacity = capacity;
  }

  /** Takes a cell that has just become unwritten. */
  void add(CellRef ref, long hash) {
    Keys keys = datastores.get(ref.datastore());
    KeyFilter filter = keys == null ? null : keys.filter;
    if (filter != null) {
      add(filter, hash);
    }
  }

  /** True only if the cell has no version, or has just become unwritten. */
  boolean has(CellRef ref, long hash) {
    Keys keys = datastores.get(ref.datastore());
    KeyFilter filter = keys == null ? null : keys.filter;
    return keys != null && filter != null && isReady(keys, filter) && !filter.mayHave(hash);
  }

  /** Counts cells that the database did not have. One filter is built at a time. */
  synchronized void missed(DatastoreState datastore, int cells) {
    Keys keys = datastores.computeIfAbsent(datastore.definition().id(), _ -> new Keys());
    keys.misses += cells;
    long bytes = datastore.parts().stream().mapToLong(part -> part.extent().bytes()).sum();
    long worth = (LEAST_MISSES + bytes / BYTES_A_MISS) << keys.failures;
    if (keys.filter == null && keys.misses >= worth && !building) {
      KeyFilter filter = new KeyFilter();
      keys.filter = filter;
      building = true;
      Environment.current().start("reading keys", () -> build(datastore.table(), keys, filter));
    }
  }

  /** For when rows have come by another way than the log, or the store has closed. */
  synchronized void clear() {
    datastores.values().forEach(Keys::giveUp);
    datastores.clear();
  }

  synchronized void forget(long datastore) {
    Keys keys = datastores.remove(datastore);
    if (keys != null) {
      keys.giveUp();
    }
  }

  private void build(CellTable table, Keys keys, KeyFilter filter) {
    boolean whole = false;
    try {
      whole = fill(table, keys, filter);
    } catch (ProblemException _) {
      // Look-ups go on as before, and report what is wrong with the database.
    } finally {
      finish(keys, filter, whole);
    }
  }

  private boolean fill(CellTable table, Keys keys, KeyFilter filter) {
    unwritten.forEachKey(ref -> {
      if (ref.datastore() == table.datastore()) {
        add(filter, CellCache.hash(ref));
      }
    });
    for (CellKey last = null; filter.equals(keys.filter); ) {
      CellKey after = last;
      List<CellKey> page =
          database.read(
              sql -> new ScanReader(new CellReader(sql, table)).keys(after, KEYS_A_QUERY));
      page.forEach(key -> add(filter, CellCache.hash(new CellRef(table.datastore(), key))));
      if (page.size() < KEYS_A_QUERY) {
        return true;
      }
      last = page.getLast();
    }
    return false;
  }

  private synchronized void finish(Keys keys, KeyFilter filter, boolean whole) {
    building = false;
    if (filter.equals(keys.filter)) {
      keys.ready = whole;
      if (!whole) {
        keys.giveUp();
      }
    }
  }

  /** The filter is read again, since another may have become ready in its place. */
  private static boolean isReady(Keys keys, KeyFilter filter) {
    return keys.ready && filter.equals(keys.filter);
  }

  private void add(KeyFilter filter, long hash) {
    long before = filter.bytes();
    filter.add(hash);
    if (filter.bytes() > before) {
      dropIfOverCapacity(filter);
    }
  }

  private synchronized void dropIfOverCapacity(KeyFilter grown) {
    long bytes = 0;
    for (Keys keys : datastores.values()) {
      KeyFilter filter = keys.filter;
      bytes += filter == null ? 0 : filter.bytes();
    }
    if (bytes > capacity) {
      datastores.values().stream().filter(keys -> grown.equals(keys.filter)).forEach(Keys::giveUp);
    }
  }
}
