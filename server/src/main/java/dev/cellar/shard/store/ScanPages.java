package dev.cellar.shard.store;

import dev.cellar.model.CellVersion;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Some of one datastore's rows in their stored order, packed outside the heap, where they neither
 * crowd the cache of cells nor make the garbage collector run. Reads may overlap with {@link #add},
 * but not with {@link #close}.
 */
final class ScanPages implements AutoCloseable {
  static final int PAGE_BYTES = 128 << 10;
  private static final int OVERHEAD_BYTES = 256;

  /** The threads of long scans each reuse one array, which stays in the processor's cache. */
  private static final ThreadLocal<byte[]> COPIES =
      ThreadLocal.withInitial(() -> new byte[PAGE_BYTES]);

  /** Every row that is filed under a partition from one position and below another. */
  private record Page(long from, long below, MemorySegment rows) {}

  /**
   * A page's rows on the heap, so that they can be unpacked without a lock. Use it before the next.
   */
  record Copy(long from, ByteBuffer rows) {
    /** At most so many of the rows below a position. */
    ScanCache.Stretch unpack(long below, int limit) {
      List<CellVersion> found = new ArrayList<>();
      while (rows.hasRemaining() && found.size() < limit) {
        CellVersion row = PackedVersions.version(rows, PackedVersions.key(rows));
        if (row.position() < below) {
          found.add(row);
        }
      }
      return new ScanCache.Stretch(found, rows.hasRemaining() ? found.getLast().position() : from);
    }
  }

  private final Arena arena = Arena.ofShared();

  /** For each partition, its pages by where they end. They do not overlap. */
  private final Map<Long, NavigableMap<Long, Page>> partitions = new ConcurrentHashMap<>();

  private final AtomicLong bytes = new AtomicLong();

  long bytes() {
    return bytes.get();
  }

  /** The page with the rows just below a position. */
  @Nullable Copy find(long partition, long below) {
    Map.Entry<Long, Page> entry = pages(partition).ceilingEntry(below);
    Page page = entry == null ? null : entry.getValue();
    if (page == null || page.from >= below) {
      return null;
    }
    int length = (int) page.rows.byteSize();
    byte[] copy = Thread.currentThread().isVirtual() ? new byte[length] : COPIES.get();
    MemorySegment.copy(page.rows, ValueLayout.JAVA_BYTE, 0, copy, 0, length);
    return new Copy(page.from, ByteBuffer.wrap(copy, 0, length));
  }

  /** Where the nearest page that ends below a position ends, or 0. */
  long endBelow(long partition, long below) {
    Long end = pages(partition).lowerKey(below);
    return end == null ? 0 : end;
  }

  /** Takes all the rows below a position, unless it has some of them, as far as there is room. */
  synchronized void add(long partition, long below, ScanCache.Stretch stretch, long maxBytes) {
    Map.Entry<Long, Page> next = pages(partition).higherEntry(stretch.from());
    if (!arena.scope().isAlive() || (next != null && next.getValue().from < below)) {
      return;
    }
    ByteBuffer out = ByteBuffer.allocate(PAGE_BYTES);
    long end = below;
    for (CellVersion row : stretch.rows()) {
      if (out.remaining() < PackedVersions.room(row.key(), row.loaded() ? row.size() : 0)) {
        if (!keep(partition, row.position() + 1, end, out, maxBytes)) {
          return;
        }
        end = row.position() + 1;
      }
      if (row.position() < below) {
        PackedVersions.put(out, row.key());
        PackedVersions.put(out, row);
      }
    }
    var _ = keep(partition, stretch.from(), end, out, maxBytes);
  }

  @Override
  public synchronized void close() {
    arena.close();
  }

  private boolean keep(long partition, long from, long below, ByteBuffer rows, long maxBytes) {
    if (bytes() + OVERHEAD_BYTES + rows.position() > maxBytes) {
      return false;
    }
    MemorySegment packed = MemorySegment.ofBuffer(rows.flip());
    pages(partition)
        .put(below, new Page(from, below, arena.allocate(packed.byteSize()).copyFrom(packed)));
    bytes.addAndGet(OVERHEAD_BYTES + packed.byteSize());
    rows.clear();
    return true;
  }

  private NavigableMap<Long, Page> pages(long partition) {
    return partitions.computeIfAbsent(partition, _ -> new ConcurrentSkipListMap<>());
  }
}
