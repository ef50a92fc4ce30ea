package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellKey;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.ListingHolds;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.sql.EntryTable;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads the entries of some ranges that may have been live at a snapshot, as far as one shard has
 * them. It does not wait for the database: what that lacks comes from memory.
 *
 * <p>An entry that comes back live, with a version up to the snapshot's time, is exactly as it was
 * then. Any other only names a cell to look at.
 *
 * @param ranges in the order of the scan, and none empty
 */
@JsonTypeName("ReadEntries")
record ReadEntries(
    long index, List<KeyRange> ranges, boolean descending, int limit, Snapshot snapshot)
    implements Message.Query<ReadEntries.Found> {
  /** Bounds the work of one call. */
  static final int MAX_RANGES = 64;

  /** The version of an entry that a later removal, in the database, may already have undone. */
  static final long UNCONFIRMED = Long.MAX_VALUE;

  /** {@code boundary} divides the keys that were read from the rest, and is null if all were. */
  record Found(IndexEntries entries, @Nullable CellKey boundary) {}

  /** What a scan of some ranges has left once it has got to a boundary. */
  static List<KeyRange> rest(List<KeyRange> ranges, CellKey boundary, boolean descending) {
    return ranges.stream()
        .map(range -> descending ? range.endingBefore(boundary) : range.startingAt(boundary))
        .filter(range -> !range.isEmpty())
        .toList();
  }

  /** The boundary at which a range is all still to do. */
  static CellKey start(KeyRange range, boolean descending) {
    return descending ? requireNonNull(range.to()) : range.from();
  }

  Found run(ShardReplica replica) {
    return replica.read(ReadConsistency.STRONG, view -> read(view, replica.store()));
  }

  Found read(ReadView view, ShardStore store) {
    List<IndexEntry> found = new ArrayList<>();
    List<KeyRange> rest = ranges;
    for (int reads = 0; !rest.isEmpty(); reads++) {
      KeyRange range = rest.getFirst();
      Bytes token = range.anchor(descending);
      PartitionState next = view.state().partitionAt(index, token);
      if (reads > 0
          && (found.size() >= limit
              || reads == MAX_RANGES
              || next == null
              || next.status() != PartitionState.Status.OWNED)) {
        return new Found(new IndexEntries(found), start(range, descending));
      }
      KeyRange here = range.intersect(KeyRange.of(view.owner(index, token).range()));
      KeyRange done = read(view, store, here, found);
      CellKey boundary = descending ? done.from() : done.to();
      rest = boundary == null ? List.of() : rest(rest, boundary, descending);
      if (!rest.isEmpty() && !done.equals(here)) {
        return new Found(new IndexEntries(found), boundary);
      }
    }
    return new Found(new IndexEntries(found), null);
  }

  /** Adds the first entries of a range within one partition, and returns the keys that it read. */
  private KeyRange read(ReadView view, ShardStore store, KeyRange range, List<IndexEntry> found) {
    EntryTable table = view.state().datastore(index).entries();
    int room = limit - found.size();
    // A change is in memory until after its commit. So the first look has each addition that the
    // query can miss, and a removal that the query sees is in the second or in the stored state.
    List<IndexEntry> others = store.memory().unwrittenEntries().within(index, range);
    Supplier<List<IndexEntry>> fromTable =
        () -> view.query(index, it -> table.read(it.sql(), false, range, descending, room));
    // Verifying, which has no snapshot, is there to check the table itself.
    List<IndexEntry> live =
        snapshot.fixed()
            ? store.memory().entryCache().first(index, range, descending, room, fromTable)
            : fromTable.get();
    KeyRange done = upTo(range, live, room);
    others.addAll(store.memory().unwrittenEntries().within(index, done));
    PartitionState stored = store.storedState().partitionAt(index, range.from().token());
    if (stored != null && stored.extent().purgedVersion() > snapshot.time()) {
      KeyRange asked = done;
      List<IndexEntry> dead =
          view.query(
              index, it -> table.removedAfter(it.sql(), snapshot.time(), asked, descending, room));
      done = upTo(done, dead, room);
      others.addAll(dead);
    }
    if (snapshot.fixed()) {
      ReadView.partitions(store.state(), index, range.tokens())
          .forEach(partition -> ListingHolds.check(partition, snapshot));
    }
    List<IndexEntry> merged = others.isEmpty() ? live : merge(live, others, done);
    done = merged.size() > room ? upTo(done, merged.subList(0, room), room) : done;
    for (IndexEntry entry : merged.subList(0, Math.min(room, merged.size()))) {
      boolean expired =
          !entry.dead()
              && entry.version() <= snapshot.time()
              && entry.expires() != 0
              && entry.expires() <= snapshot.now();
      if (!expired) {
        found.add(entry);
      }
    }
    return done;
  }

  /** The part of a range that some first entries of it account for. */
  private KeyRange upTo(KeyRange range, List<IndexEntry> first, int asked) {
    if (first.size() < asked) {
      return range;
    }
    CellKey last = first.getLast().key();
    return descending ? range.startingAt(last) : range.endingBefore(last.successor());
  }

  private List<IndexEntry> merge(List<IndexEntry> live, List<IndexEntry> others, KeyRange range) {
    NavigableMap<CellKey, IndexEntry> standing = new TreeMap<>();
    live.forEach(entry -> standing.put(entry.key(), entry));
    Map<CellKey, IndexEntry> stored = new HashMap<>(standing);
    others.forEach(change -> standing.merge(change.key(), change, IndexEntry::later));
    List<IndexEntry> merged = new ArrayList<>();
    for (IndexEntry entry : (descending ? standing.descendingMap() : standing).values()) {
      if (range.contains(entry.key()) && (!entry.dead() || entry.version() > snapshot.time())) {
        boolean confirmed = entry.dead() || entry.equals(stored.get(entry.key()));
        merged.add(confirmed ? entry : IndexEntry.of(entry.key(), UNCONFIRMED, 0, entry.body()));
      }
    }
    return merged;
  }
}
