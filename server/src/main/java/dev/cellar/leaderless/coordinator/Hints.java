package dev.cellar.leaderless.coordinator;

import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Caches;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Writes that a replica missed, kept in memory until it is back. A hint never counts towards W, and
 * comparing digests finds whatever did not fit here or was lost in a restart.
 */
public final class Hints {
  private static final long BATCH_BYTES = 1 << 20;

  /** What an entry costs in memory beyond its weight. */
  private static final int OVERHEAD_BYTES = 256;

  private record Hint(long datastore, ReplicatedVersion entry) {
    long bytes() {
      return (long) OVERHEAD_BYTES + entry.cell().weight();
    }
  }

  private record Row(long datastore, CellKey markerKey) {}

  /** The latest erasures, since a call that fails slowly leaves its hint after them. */
  private final Map<Row, Long> erased = Caches.expiring(60);

  private final long maxBytes;
  private final Map<String, Deque<Hint>> byNode = new HashMap<>();
  private long bytes;

  public Hints(long maxBytes) {
    this.maxBytes = maxBytes;
  }

  public synchronized void keep(
      RingMember member, long datastore, List<ReplicatedVersion> entries) {
    for (ReplicatedVersion entry : entries) {
      Hint hint = new Hint(datastore, entry);
      if (bytes + hint.bytes() <= maxBytes && !isErased(hint)) {
        bytes += hint.bytes();
        byNode.computeIfAbsent(member.id(), _ -> new ArrayDeque<>()).add(hint);
      }
    }
  }

  /** Removes a node's oldest hints, and returns them by datastore. */
  public synchronized Map<Long, List<ReplicatedVersion>> take(String node) {
    Map<Long, List<ReplicatedVersion>> taken = new HashMap<>();
    Deque<Hint> hints = byNode.getOrDefault(node, new ArrayDeque<>());
    for (long size = 0; size < BATCH_BYTES && !hints.isEmpty(); ) {
      Hint hint = hints.remove();
      size += hint.bytes();
      bytes -= hint.bytes();
      taken.computeIfAbsent(hint.datastore, _ -> new ArrayList<>()).add(hint.entry);
    }
    return taken;
  }

  /** Drops the hints for all nodes but these. */
  public synchronized void retain(Set<String> nodes) {
    if (byNode.keySet().retainAll(nodes)) {
      recount();
    }
  }

  /** Drops the hints that these markers cover. */
  public synchronized void erase(long datastore, List<CellVersion> markers) {
    if (!markers.isEmpty()) {
      markers.forEach(it -> erased.merge(new Row(datastore, it.key()), it.version(), Math::max));
      byNode.values().forEach(hints -> hints.removeIf(this::isErased));
      recount();
    }
  }

  public synchronized boolean any(String node) {
    return !byNode.getOrDefault(node, new ArrayDeque<>()).isEmpty();
  }

  public synchronized long count(long datastore) {
    return byNode.values().stream()
        .flatMap(Deque::stream)
        .filter(hint -> hint.datastore == datastore)
        .count();
  }

  private boolean isErased(Hint hint) {
    CellVersion cell = hint.entry.cell();
    Long through = erased.get(new Row(hint.datastore, ErasedRows.markerKey(cell.key())));
    return through != null && !ErasedRows.isMarker(cell) && cell.version() <= through;
  }

  private void recount() {
    bytes = byNode.values().stream().flatMap(Deque::stream).mapToLong(Hint::bytes).sum();
  }
}
