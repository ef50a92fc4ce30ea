package dev.cellar.shard.scan;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.raft.GroupId;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What a walk in stored order remembers: where it met the cells that may have older versions
 * further on. It only gains facts, so a page that is asked for again can use it too.
 */
final class ReplacedCells {
  private static final int ENTRY_BYTES = 112;

  /** Key order is cheaper once most rows are old versions, or another partition's. */
  private static final int ROWS_PER_CELL = 4;

  private static final int TRIAL_ROWS = 4096;

  /** Which rows are walked over. */
  record Key(GroupId replica, long datastore, TokenRange range, Snapshot snapshot) {}

  /** The memories of one node. Those that were used longest ago go first. */
  static final class Cache {
    private static final int MAX_WALKS = 256;
    private static final long IDLE_MILLIS = 60_000;

    private final Map<Key, ReplacedCells> all = new LinkedHashMap<>(16, 0.75f, true);
    private final long maxBytes;

    Cache(long maxBytes) {
      this.maxBytes = maxBytes;
    }

    synchronized ReplacedCells of(Key key) {
      long bytes = 0;
      for (ReplacedCells walk : all.values()) {
        bytes += walk.bytes;
      }
      for (Iterator<ReplacedCells> oldest = all.values().iterator(); oldest.hasNext(); ) {
        ReplacedCells next = oldest.next();
        if (bytes <= maxBytes && all.size() < MAX_WALKS && !next.keptUntil.passed()) {
          break;
        }
        bytes -= next.bytes;
        oldest.remove();
      }
      ReplacedCells found = all.computeIfAbsent(key, _ -> new ReplacedCells(key, maxBytes / 3));
      found.keptUntil = Deadline.inMillis(IDLE_MILLIS);
      return found;
    }
  }

  private final Key key;
  private final long maxBytes;
  private final Map<Bytes, Long> positions = new HashMap<>();
  private Deadline keptUntil = Deadline.inMillis(0);
  private volatile long bytes;

  /** Every row from this position up has been seen. */
  private long seenFrom = Long.MAX_VALUE;

  private long rowsSeen;
  private long cellsSeen;

  ReplacedCells(Key key, long maxBytes) {
    this.key = key;
    this.maxBytes = maxBytes;
  }

  /** Whether a walk can go on below a position, and should. */
  synchronized boolean serves(long below) {
    return seenFrom <= below
        && bytes < maxBytes
        && rowsSeen < TRIAL_ROWS + ROWS_PER_CELL * cellsSeen;
  }

  /**
   * The rows that are the latest versions of the range's cells at the snapshot.
   *
   * @param rows newest first: all from a position that it {@link #serves} down to {@code from}
   */
  synchronized List<CellVersion> latestAmong(List<CellVersion> rows, long from) {
    List<CellVersion> latest = new ArrayList<>(rows.size());
    for (CellVersion row : rows) {
      if (row.isVersion()
          && key.snapshot.includes(row)
          && key.range.contains(row.key().token())
          && isLatest(row)) {
        latest.add(row);
      }
    }
    rowsSeen += rows.size();
    cellsSeen += latest.size();
    seenFrom = Math.min(seenFrom, from);
    return latest;
  }

  private boolean isLatest(CellVersion row) {
    boolean hides = row.version() > 1;
    if (!hides && positions.isEmpty()) {
      return true;
    }
    Bytes name = name(row.key());
    Long latest = hides ? positions.putIfAbsent(name, row.position()) : positions.get(name);
    if (hides && latest == null) {
      grow(name);
    }
    return latest == null || latest <= row.position();
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Under this object's lock. The cache only reads.
  private void grow(Bytes name) {
    bytes += ENTRY_BYTES + name.length();
  }

  /** Takes half the memory of a key. The row decides the token. */
  private static Bytes name(CellKey key) {
    return Bytes.wrap(
        ByteBuffer.allocate(Short.BYTES + key.row().length() + key.column().length())
            .putShort((short) key.row().length())
            .put(key.row().array())
            .put(key.column().array())
            .array());
  }
}
