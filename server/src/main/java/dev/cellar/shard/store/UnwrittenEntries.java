package dev.cellar.shard.store;

import dev.cellar.model.CellKey;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.shard.state.Effect;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * The accepted changes to indexes that the database does not have yet, so that no query waits for
 * its commits. The store's own limit on unwritten effects bounds them.
 */
public final class UnwrittenEntries {
  private record Run(List<IndexEntry> sorted, long index) {}

  private final Map<Long, Queue<Run>> byIndex = new ConcurrentHashMap<>();

  /** Takes an accepted effect, before any read can see the state that it leads to. */
  void accept(Effect effect, long index) {
    switch (effect) {
      case Effect.PutEntries put ->
          byIndex
              .computeIfAbsent(put.datastore(), _ -> new ConcurrentLinkedQueue<>())
              .add(new Run(put.entries().list(), index));
      case Effect.Drop(var datastore) -> byIndex.remove(datastore);
      case Effect.Append _,
          Effect.Remember _,
          Effect.Reach _,
          Effect.Remove _,
          Effect.Rewrite _,
          Effect.PurgeEntries _,
          Effect.SetHiding _,
          Effect.SetNote _,
          Effect.Lock _,
          Effect.Unlock _,
          Effect.Define _,
          Effect.SetPart _,
          Effect.ForgetPart _,
          Effect.EndMove _ -> {}
    }
  }

  /** Forgets the changes up to a log index. The store's stored state must show them already. */
  void written(long index) {
    byIndex.values().forEach(runs -> runs.removeIf(run -> run.index <= index));
  }

  /** The changes within a range, in no order. A key may come more than once. */
  public List<IndexEntry> within(long datastore, KeyRange range) {
    List<IndexEntry> found = new ArrayList<>();
    Queue<Run> runs = byIndex.get(datastore);
    if (runs != null && !range.isEmpty()) {
      CellKey to = range.to();
      for (Run run : runs) {
        int end = to == null ? run.sorted.size() : countBelow(run.sorted, to);
        found.addAll(run.sorted.subList(countBelow(run.sorted, range.from()), end));
      }
    }
    return found;
  }

  private static int countBelow(List<IndexEntry> sorted, CellKey key) {
    int low = 0;
    for (int high = sorted.size(); low < high; ) {
      int middle = (low + high) >>> 1;
      if (sorted.get(middle).key().compareTo(key) < 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}
