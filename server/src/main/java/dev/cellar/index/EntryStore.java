package dev.cellar.index;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Writes and looks up an index's entries by key. */
record EntryStore(ShardRouter router, DatastoreDescriptor entries) {
  /** It can be repeated, and can arrive late, since only higher versions count. */
  @JsonTypeName("WriteEntries")
  record WriteEntries(long index, List<EntryChange> entries)
      implements Message<Boolean>, ShardOperation<Boolean> {
    @Override
    public List<Lookup> lookups() {
      return entries.stream()
          .map(entry -> new Lookup(new CellRef(index, entry.key()), null))
          .toList();
    }

    @Override
    public long bytes() {
      return entries.stream().mapToLong(EntryChange::bytes).sum();
    }

    @Override
    public Boolean decide(DecisionContext context) {
      for (EntryChange entry : entries) {
        if (context.head(index, entry.key()).map(CellVersion::version).orElse(0L)
            < entry.version()) {
          long ttl =
              entry.expires() == 0
                  ? 0
                  : Math.max(1, entry.expires() + EntryChange.GRACE_MICROS - context.now() - 1);
          context.append(index, entry.key(), entry.version(), entry.body(), ttl);
        }
      }
      return true;
    }
  }

  /** Finds live entries. It reads the table, as queries do, and not the leader's cache. */
  @JsonTypeName("FindEntries")
  record FindEntries(long index, List<CellKey> keys) implements Message.Query<List<CellVersion>> {
    List<CellVersion> run(ShardReplica replica) {
      return replica.read(
          ReadConsistency.STRONG,
          view -> {
            keys.forEach(key -> view.owner(index, key.token()));
            Map<CellKey, CellVersion> found = view.query(index, reader -> reader.latest(keys));
            return found.values().stream().filter(view::live).toList();
          });
    }
  }

  void write(Collection<EntryChange> written) {
    new FanOut(router, entries)
        .keys(written, entry -> entry.key().token(), some -> new WriteEntries(entries.id(), some));
  }

  /** The live ones among these entries. */
  Map<CellKey, CellVersion> find(Collection<CellKey> keys) {
    return new FanOut(router, entries)
        .keys(keys, CellKey::token, some -> new FindEntries(entries.id(), some)).stream()
            .flatMap(List::stream)
            .collect(Collectors.toMap(CellVersion::key, cell -> cell));
  }
}
