package dev.cellar.shard.sequencer;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.model.RequestRecords;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.shard.store.LatestCells;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.shard.store.StoredRequests;
import dev.cellar.shard.store.StoredRequests.Wanted;
import dev.cellar.sql.CellTable;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the sequencer looks cells and requests up in: its own batches that are not accepted yet,
 * over what the store has. Only the sequencer's thread uses it.
 */
public final class PendingWrites {
  /** What one batch changes. */
  private record Batch(
      long number, Map<CellRef, Optional<CellVersion>> cells, RequestRecords requests) {}

  private final LatestCells stored;
  private final StoredRequests storedRequests;

  /** The latest comes first. */
  private final List<Batch> batches = new ArrayList<>();

  private Map<CellRef, Optional<CellVersion>> fetchedCells = new HashMap<>();
  private Map<Wanted, Optional<RequestRecord>> fetchedRequests = new HashMap<>();

  public PendingWrites(ShardStore store) {
    stored = store.memory().latestCells();
    storedRequests = store.memory().requests();
  }

  LatestCells stored() {
    return stored;
  }

  /** Begins a round: leaves the accepted batches to the store, and fetches what will be needed. */
  void prepare(long acceptedBatch, ShardState state, List<ShardOperation.Lookup> lookups) {
    batches.removeIf(batch -> batch.number <= acceptedBatch);
    // Clearing would take as long in each round as the largest round has made these maps.
    fetchedCells = HashMap.newHashMap(lookups.size());
    fetchedRequests = new HashMap<>();
    Map<Long, Set<CellKey>> wanted = new HashMap<>();
    List<ShardOperation.Lookup> owned = new ArrayList<>();
    for (ShardOperation.Lookup lookup : lookups) {
      CellRef ref = lookup.cell();
      PartitionState part = state.partitionAt(ref.datastore(), ref.key().token());
      if (part != null && part.status() == PartitionState.Status.OWNED) {
        boolean unread = decided(ref) == null && part.extent().lastPosition() > 0;
        if (unread && stored.surelyAbsent(ref)) {
          fetchedCells.put(ref, Optional.empty());
          if (!mayHaveRemoved(state, part, RequestId.Lifetime.DAY)) {
            continue;
          }
        } else if (unread) {
          wanted.computeIfAbsent(ref.datastore(), _ -> new HashSet<>()).add(ref.key());
        }
        owned.add(lookup);
      }
    }
    wanted.forEach((datastore, keys) -> fetch(state.table(datastore), keys));
    List<Wanted> known = new ArrayList<>();
    for (ShardOperation.Lookup lookup : owned) {
      RequestId id = lookup.id();
      if (id != null && changedWithin(state, lookup.cell(), id.lifetime())) {
        Bytes digest = id.digest(lookup.cell().datastore(), lookup.cell().key());
        Wanted request = new Wanted(digest, id.lifetime());
        if (storedRequests.mayHave(request)) {
          known.add(request);
        }
      }
    }
    fetchRequests(known);
  }

  Optional<CellVersion> head(ShardState state, CellRef ref) {
    Optional<CellVersion> decided = decided(ref);
    Optional<CellVersion> known = decided != null ? decided : fetchedCells.get(ref);
    if (known != null) {
      return known;
    }
    if (partOf(state, ref).extent().lastPosition() == 0) {
      return Optional.empty(); // Nothing was ever written here, and the table may not exist yet.
    }
    fetch(state.table(ref.datastore()), Set.of(ref.key()));
    return requireNonNull(fetchedCells.get(ref));
  }

  @SuppressWarnings(
      "NullableOptional") // Null if no batch has changed it, and empty if one has emptied it.
  private @Nullable Optional<CellVersion> decided(CellRef ref) {
    for (Batch batch : batches) {
      Optional<CellVersion> head = batch.cells.get(ref);
      if (head != null) {
        return head;
      }
    }
    return null;
  }

  /**
   * Whether the cell changed recently enough that this request could be a retry. An earlier write
   * would have left a recent version, unless that has been purged. An earlier refusal matters only
   * if the cell has changed or expired since.
   */
  boolean changedWithin(ShardState state, CellRef ref, RequestId.Lifetime lifetime) {
    return head(state, ref)
        .map(head -> state.clock() - Math.max(head.position(), head.expires()) < lifetime.micros())
        .orElseGet(() -> mayHaveRemoved(state, partOf(state, ref), lifetime));
  }

  /** Whether a cell that has no version in the partition may lately have had one. */
  private static boolean mayHaveRemoved(
      ShardState state, PartitionState part, RequestId.Lifetime lifetime) {
    return part.extent().purgedVersion() > 0
        || state.clock() - EraseRow.lastErasure(part) < lifetime.micros();
  }

  Optional<RequestRecord> request(Bytes digest, RequestId.Lifetime lifetime) {
    RequestRecord decided = null;
    for (Batch batch : batches) {
      RequestRecord earlier = batch.requests.get(digest);
      if (earlier != null) {
        decided = decided == null ? earlier : earlier.orLater(decided);
      }
    }
    if (decided != null && !decided.refused()) {
      return Optional.of(decided);
    }
    // A move can bring a refusal that is older than what the store has.
    Optional<RequestRecord> known = storedRequest(new Wanted(digest, lifetime));
    return decided == null ? known : Optional.of(known.orElse(decided).orLater(decided));
  }

  private Optional<RequestRecord> storedRequest(Wanted request) {
    if (!fetchedRequests.containsKey(request)) {
      if (!storedRequests.mayHave(request)) {
        return Optional.empty();
      }
      fetchRequests(List.of(request));
    }
    return requireNonNull(fetchedRequests.get(request));
  }

  CellVersion load(CellTable table, CellVersion cell) {
    return stored.load(table, cell);
  }

  /** Takes the effects of an operation that has been decided into a batch. */
  void add(List<Effect> effects, long batch) {
    if (batches.isEmpty() || batches.getFirst().number != batch) {
      batches.addFirst(new Batch(batch, new HashMap<>(), new RequestRecords()));
    }
    Batch latest = batches.getFirst();
    BiConsumer<CellRef, Optional<CellVersion>> cells = latest.cells::put;
    Consumer<RequestRecord> requests = latest.requests::add;
    effects.forEach(effect -> LatestCells.forEachChange(effect, cells, requests));
  }

  private static PartitionState partOf(ShardState state, CellRef ref) {
    return state.owner(ref.datastore(), ref.key().token(), ReadConsistency.STRONG);
  }

  private void fetch(CellTable table, Set<CellKey> keys) {
    Map<CellKey, CellVersion> found = stored.getUnshared(table, keys);
    keys.forEach(key ->
        fetchedCells.put(new CellRef(table.datastore(), key), Optional.ofNullable(found.get(key))));
  }

  private void fetchRequests(List<Wanted> wanted) {
    Map<Bytes, RequestRecord> found = storedRequests.find(wanted);
    wanted.forEach(it -> fetchedRequests.put(it, Optional.ofNullable(found.get(it.digest()))));
  }
}
