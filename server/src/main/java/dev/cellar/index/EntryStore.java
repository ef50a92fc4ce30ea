package dev.cellar.index;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Writes and looks up entries by key, with one message to each of the index's shards. */
record EntryStore(ShardRouter router, DatastoreDescriptor entries) {
  /** {@code elsewhere} numbers the items that the shard does not serve just now. */
  record Handled(List<Integer> elsewhere, List<CellVersion> found) {}

  /** It can be repeated, and can arrive late, since only higher versions count. */
  @JsonTypeName("WriteEntries")
  record WriteEntries(long index, List<IndexEntry> entries)
      implements Message<Handled>, ShardOperation<Handled> {
    @Override
    public List<Lookup> lookups() {
      return entries.stream()
          .map(entry -> new Lookup(new CellRef(index, entry.key()), null))
          .toList();
    }

    @Override
    public long bytes() {
      return entries.stream().mapToLong(IndexEntry::bytes).sum();
    }

    @Override
    public Handled decide(DecisionContext draft) {
      List<Integer> elsewhere = new ArrayList<>();
      for (IndexEntry entry : served(draft.state(), index, entries, IndexEntry::key, elsewhere)) {
        if (draft.head(index, entry.key()).map(CellVersion::version).orElse(0L) < entry.version()) {
          long ttl =
              entry.expires() == 0
                  ? 0
                  : Math.max(1, entry.expires() + IndexEntry.GRACE_MICROS - draft.now() - 1);
          draft.append(index, entry.key(), entry.version(), entry.body(), ttl);
        }
      }
      return new Handled(elsewhere, List.of());
    }
  }

  /** Reads the table, as queries do, and not the leader's cache. */
  @JsonTypeName("FindEntries")
  record FindEntries(long index, List<CellKey> keys) implements Message.Query<Handled> {
    Handled run(ShardReplica replica) {
      return replica.read(
          ReadConsistency.STRONG,
          view -> {
            List<Integer> elsewhere = new ArrayList<>();
            List<CellKey> here = served(view.state(), index, keys, key -> key, elsewhere);
            Map<CellKey, CellVersion> heads = view.query(index, reader -> reader.heads(here));
            return new Handled(elsewhere, heads.values().stream().filter(view::live).toList());
          });
    }
  }

  void write(Collection<IndexEntry> written) {
    scatter(written, IndexEntry::key, some -> new WriteEntries(entries.id(), some));
  }

  /** The live ones among these entries. */
  Map<CellKey, CellVersion> find(Collection<CellKey> keys) {
    Map<CellKey, CellVersion> found = new HashMap<>();
    scatter(keys, key -> key, some -> new FindEntries(entries.id(), some))
        .forEach(cell -> found.put(cell.key(), cell));
    return found;
  }

  /** Each message is routed by its first item, so every round settles some. */
  private <T> List<CellVersion> scatter(
      Collection<T> items,
      Function<T, CellKey> keyOf,
      Function<List<T>, Message<Handled>> message) {
    List<CellVersion> found = new ArrayList<>();
    for (List<T> left = new ArrayList<>(items); !left.isEmpty(); ) {
      DatastoreDescriptor map = router.latest(entries);
      List<List<T>> groups =
          List.copyOf(
              left.stream()
                  .collect(
                      Collectors.groupingBy(
                          item -> map.partitionOf(keyOf.apply(item).token()).shard()))
                  .values());
      List<Handled> replies =
          Parallel.map(
              groups,
              group ->
                  router.call(
                      map,
                      keyOf.apply(group.getFirst()).token(),
                      message.apply(group),
                      ReadConsistency.STRONG));
      left.clear();
      for (int i = 0; i < groups.size(); i++) {
        replies.get(i).elsewhere().stream().map(groups.get(i)::get).forEach(left::add);
        found.addAll(replies.get(i).found());
      }
    }
    return found;
  }

  /** Turns the message away unless the shard serves its first item. */
  private static <T> List<T> served(
      ShardState state,
      long index,
      List<T> items,
      Function<T, CellKey> keyOf,
      List<Integer> elsewhere) {
    state.owner(index, keyOf.apply(items.getFirst()).token(), ReadConsistency.STRONG);
    DatastoreState holding = state.holding(index);
    List<T> here = new ArrayList<>();
    for (int i = 0; i < items.size(); i++) {
      PartitionState part = holding.partAt(keyOf.apply(items.get(i)).token());
      if (part != null && part.status() == PartitionState.Status.OWNED) {
        here.add(items.get(i));
      } else {
        elsewhere.add(i);
      }
    }
    return here;
  }
}
