package dev.cellar.shard.store;

import com.sun.management.OperatingSystemMXBean;
import dev.cellar.model.CellVersion;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.ScanReader;
import dev.cellar.util.Deadline;
import java.lang.management.ManagementFactory;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The rows that scans have lately read, so that a count or a report that is run again asks the
 * database only for what has been written since. Rows are added only at higher positions, so a page
 * stays right until some are removed or rewritten, or a partition comes or goes.
 *
 * <p>When it is full it keeps what it has. Replacing the oldest pages would leave nothing of use to
 * a scan that is larger than the cache.
 */
public final class ScanCache {
  private static final long IDLE_MILLIS = 10 * 60_000;

  /** When room is short, a datastore that has not been scanned for this long gives its own up. */
  private static final long IN_USE_MILLIS = 5000;

  /** Fewer new rows are read again, so that scans between writes leave no heap of tiny pages. */
  private static final int LEAST_ROWS = 32;

  /**
   * Rows of one partition, newest first.
   *
   * @param from none is left out, down to this position
   */
  public record Stretch(List<CellVersion> rows, long from) {}

  /** It changes whenever a datastore's rows do, other than by additions. */
  private record Stamp(long handovers, long lastChange) {}

  private static final class Held {
    final ScanPages pages = new ScanPages();
    final Stamp stamp;
    Deadline used = Deadline.inMillis(0);

    Held(Stamp stamp) {
      this.stamp = stamp;
    }

    boolean unusedFor(long millis) {
      return -used.nanosLeft() > millis * 1_000_000;
    }
  }

  private final ShardStore store;
  private final long capacity;
  private final Executor packer;
  private final Map<Long, Held> datastores = new HashMap<>();
  private final Semaphore packing = new Semaphore(2);

  ScanCache(ShardStore store, long capacity, Executor packer) {
    this.packer = packer;
    this.store = store;
    this.capacity = capacity;
  }

  /** A quarter of the heap's size, or of the memory beside the heap if that is less. */
  static long defaultCapacity() {
    long heap = Runtime.getRuntime().maxMemory();
    long all =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
    return Math.clamp(all - heap, 0, heap) / 4;
  }

  /** The rows just below a position, if it has them. */
  public Optional<Stretch> find(long datastore, long partition, long below, int limit) {
    ScanPages.Copy page;
    synchronized (this) {
      page = held(datastore).pages.find(partition, below);
    }
    return Optional.ofNullable(page).map(it -> it.unpack(below, limit));
  }

  /**
   * Reads what is filed under a partition between two positions, down to what it has, and keeps it.
   *
   * @param owner the partition that is being scanned: this one, or one that was split from it
   */
  public Stretch read(
      CellReader reader, long owner, long partition, long after, long below, int limit)
      throws SQLException {
    long datastore = reader.table().datastore();
    Stamp stamp = stamp(datastore);
    long settled = Math.min(below, storedBelow(datastore, owner, stamp));
    long floor;
    synchronized (this) {
      floor = Math.max(after, held(datastore).pages.endBelow(partition, below) - 1);
    }
    List<CellVersion> rows = new ScanReader(reader).newestFirst(partition, floor, below, limit);
    Stretch stretch =
        new Stretch(rows, rows.size() < limit ? floor + 1 : rows.getLast().position());
    if (stretch.from < settled && (rows.size() >= LEAST_ROWS || floor == after)) {
      keep(datastore, stamp, partition, settled, stretch);
    }
    return stretch;
  }

  public synchronized long bytes() {
    return datastores.values().stream().mapToLong(it -> it.pages.bytes()).sum();
  }

  /** Frees what is out of date or idle. */
  synchronized void tidy() {
    drop(it ->
        it.getValue().unusedFor(IDLE_MILLIS) || !it.getValue().stamp.equals(stamp(it.getKey())));
  }

  synchronized void clear() {
    drop(_ -> true);
  }

  /** Fresh memory is slow to touch, so another thread packs the rows while the scan reads on. */
  private void keep(long datastore, Stamp stamp, long partition, long below, Stretch stretch) {
    ScanPages pages = pagesWithRoom(datastore, stamp);
    if (pages == null) {
      return;
    }
    // Its own size is read first, so that what another thread adds meanwhile lowers the limit.
    Runnable add = () -> pages.add(partition, below, stretch, pages.bytes() + capacity - bytes());
    if (!packing.tryAcquire()) {
      add.run();
      return;
    }
    packer.execute(() -> {
      try {
        add.run();
      } finally {
        packing.release();
      }
    });
  }

  /** Null if the rows of that stamp are out of date, or the cache is full. */
  private synchronized @Nullable ScanPages pagesWithRoom(long datastore, Stamp stamp) {
    Held held = held(datastore);
    if (bytes() > capacity - capacity / 16) {
      drop(it -> it.getValue().unusedFor(IN_USE_MILLIS));
    }
    boolean room = capacity - bytes() >= ScanPages.PAGE_BYTES;
    return room && held.stamp.equals(stamp) && store.failure() == null ? held.pages : null;
  }

  /** The position below which the database has a partition's rows as they are under the stamp. */
  private long storedBelow(long datastore, long partition, Stamp stamp) {
    return store.durable().index() < stamp.lastChange
        ? 0
        : store
            .storedState()
            .partition(datastore, partition)
            .map(it -> it.extent().lastPosition() + 1)
            .orElse(0L);
  }

  private Held held(long datastore) {
    Stamp stamp = stamp(datastore);
    Held held = datastores.get(datastore);
    if (held == null || !held.stamp.equals(stamp)) {
      drop(it -> it.getKey() == datastore);
      held = new Held(stamp);
      datastores.put(datastore, held);
    }
    held.used = Deadline.inMillis(0);
    return held;
  }

  private Stamp stamp(long datastore) {
    return new Stamp(
        store.latest().handovers(), store.memory().rowChanges().lastUnknown(datastore));
  }

  private void drop(Predicate<Map.Entry<Long, Held>> chosen) {
    for (var entries = datastores.entrySet().iterator(); entries.hasNext(); ) {
      Map.Entry<Long, Held> entry = entries.next();
      if (chosen.test(entry)) {
        entry.getValue().pages.close();
        entries.remove();
      }
    }
  }
}
