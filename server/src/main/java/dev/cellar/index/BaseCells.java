package dev.cellar.index;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.Partitioner;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.ShardState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Fetches base cells from their leaders, in one message for each shard. */
record BaseCells(ShardRouter router, DatastoreDescriptor base) {
  /** The bodies in one call's answer, which the shards share equally. */
  private static final long ANSWER_BYTES = 32 << 20;

  /** Reads cells at a fixed snapshot, or at {@link Snapshot#NONE}. */
  @JsonTypeName("ReadHits")
  record ReadHits(long datastore, List<CellKey> keys, Snapshot snapshot, long maxBytes)
      implements Message.Query<Fetched> {
    Fetched run(ShardReplica replica) {
      Fetched fetched =
          replica.read(ReadConsistency.STRONG, datastore, KeyRange.ALL, snapshot, this::read);
      ShardState state = replica.state();
      keys.forEach(key -> replica.traffic().record(state, datastore, key));
      return fetched;
    }

    private Fetched read(ReadView view) {
      Map<CellKey, CellVersion> visible = view.visible(datastore, keys);
      Fetched fetched = new Fetched(new ArrayList<>(visible.size()), new ArrayList<>());
      long bytes = 0;
      for (CellKey key : keys) {
        CellVersion cell = visible.get(key);
        bytes += cell == null ? 0 : cell.size();
        if (cell != null && (bytes <= maxBytes || fetched.live.isEmpty())) {
          fetched.live.add(view.load(datastore, cell));
        } else if (cell != null) {
          fetched.left.add(key);
        }
      }
      return fetched;
    }
  }

  /**
   * Large bodies leave some keys for another call, but never the first, or a page could make no
   * progress. Other keys have no live cell.
   */
  record Fetched(List<CellVersion> live, List<CellKey> left) {}

  /** The keys must be distinct. One without a token, under lookup partitioning, is looked up. */
  Fetched fetchSome(List<CellKey> keys, Snapshot snapshot) {
    Fetched all = new Fetched(new ArrayList<>(keys.size()), new ArrayList<>());
    if (!keys.isEmpty()) {
      long share = ANSWER_BYTES / base.shardCount();
      for (Fetched part :
          new FanOut(router, router.latest(base))
              .keys(
                  placed(keys),
                  CellKey::token,
                  some -> new ReadHits(base.id(), some, snapshot, share))) {
        all.live.addAll(part.live);
        all.left.addAll(part.left);
      }
    }
    return all;
  }

  /** Shows the action each of the cells that is live now, with one batch in memory at a time. */
  void forEachLive(Collection<CellKey> keys, Consumer<CellVersion> action) {
    for (List<CellKey> left = List.copyOf(keys); !left.isEmpty(); ) {
      Fetched fetched = fetchSome(left, Snapshot.NONE);
      fetched.live.forEach(action);
      left = fetched.left;
    }
  }

  private List<CellKey> placed(List<CellKey> keys) {
    if (base.settings().partitioning() != Partitioning.LOOKUP
        || keys.stream().allMatch(key -> key.token().length() > 0)) {
      return keys;
    }
    List<CellOp> gets =
        keys.stream().filter(key -> key.token().length() == 0).map(CellOp::get).toList();
    Iterator<CellOp> found =
        new Partitioner(router).place(base, gets, ReadConsistency.STRONG).iterator();
    List<CellKey> placed = new ArrayList<>(keys.size());
    keys.forEach(key -> placed.add(key.token().length() > 0 ? key : found.next().key()));
    return placed;
  }
}
