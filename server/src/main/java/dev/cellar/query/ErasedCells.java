package dev.cellar.query;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.CellService;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.retention.ListingHolds;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Takes out of a page the cells that were erased after a long sort had read them. */
record ErasedCells(CellService cells, DatastoreDescriptor datastore, ReadConsistency consistency) {
  /** Each answer of a ring has a body. */
  private static final int RING_GETS = 100;

  /**
   * Asks a shard which of some cells of a snapshot are gone.
   *
   * @param held whether a cursor has held the snapshot. If purging has passed it all the same, an
   *     erasure may have found nothing left, and made no note.
   */
  @JsonTypeName("FindErased")
  record FindErased(
      long datastore,
      List<CellKey> keys,
      Snapshot snapshot,
      boolean held,
      ReadConsistency consistency)
      implements Message.Query<List<CellKey>> {
    List<CellKey> run(ShardReplica replica) {
      List<CellKey> gone = new ArrayList<>();
      inErasedPartitions(replica)
          .forEach((range, some) -> {
            Set<CellKey> kept =
                replica.read(
                    consistency,
                    datastore,
                    KeyRange.of(range),
                    snapshot,
                    view -> view.visible(datastore, some).keySet());
            some.stream().filter(key -> !kept.contains(key)).forEach(gone::add);
          });
      return gone;
    }

    /** Mostly there are none, and then nothing is read. */
    private Map<TokenRange, List<CellKey>> inErasedPartitions(ShardReplica replica) {
      return replica.read(
          consistency,
          view -> {
            Map<TokenRange, List<CellKey>> found = new HashMap<>();
            for (CellKey key : keys) {
              PartitionState partition = view.owner(datastore, key.token());
              if (held) {
                ListingHolds.check(partition, snapshot);
              }
              if (EraseRow.lastErasure(partition) > snapshot.time()) {
                found.computeIfAbsent(partition.range(), _ -> new ArrayList<>()).add(key);
              }
            }
            return found;
          });
    }
  }

  List<CellVersion> leftOutOf(List<CellVersion> page, Snapshot snapshot, boolean held) {
    Set<CellKey> gone = new HashSet<>();
    if (datastore.settings().leaderless()) {
      for (int from = 0; from < page.size(); from += RING_GETS) {
        onRing(page.subList(from, Math.min(page.size(), from + RING_GETS)), gone);
      }
    } else if (!page.isEmpty()) {
      ShardRouter router = cells.router();
      new FanOut(router, router.latest(datastore), consistency, ShardRouter.deadline())
          .keys(
              page.stream().map(CellVersion::key).toList(),
              CellKey::token,
              some -> new FindErased(datastore.id(), some, snapshot, held, consistency))
          .forEach(gone::addAll);
    }
    return page.stream().filter(it -> !gone.contains(it.key())).toList();
  }

  /**
   * A ring has no snapshots, so a cell that has changed is looked for among its versions. That asks
   * every replica, since one may only be behind.
   */
  private void onRing(List<CellVersion> some, Set<CellKey> gone) {
    List<CellOp> gets = some.stream().map(it -> CellOp.get(it.key())).toList();
    List<Outcome> latest = cells.run(datastore, gets, false, consistency).outcomes();
    CellService everyReplica =
        cells.withQuorum(datastore, requireNonNull(datastore.settings().quorum()).n(), 0);
    for (int i = 0; i < some.size(); i++) {
      CellVersion cell = some.get(i);
      if (latest.get(i) instanceof Outcome.Found(var now) && now.version() == cell.version()) {
        continue;
      }
      ReadVersion read =
          new ReadVersion(datastore.id(), cell.key(), cell.version(), 0, ReadConsistency.STRONG);
      if (everyReplica.version(datastore, read) instanceof Outcome.Failed(var problem)) {
        if (problem.code() != ErrorCode.CELL_NOT_FOUND) {
          throw problem.exception();
        }
        gone.add(cell.key());
      }
    }
  }
}
