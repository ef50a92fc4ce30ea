package dev.cellar.routing;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.GroupAssignments;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Partition;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.shard.scan.WalkRequest;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Scans a datastore in leader mode, shard after shard. */
public record ShardReads(ShardRouter router) {
  private static final long FOLLOWER_MILLIS = 1500;

  /**
   * One page of a listing, whose pages all show one snapshot. A listing of only one page is in key
   * order, however its cells were read.
   */
  public Scan.Page page(DatastoreDescriptor datastore, WalkRequest walk, int limit) {
    Scan.Page page =
        router
            .snapshots()
            .page(
                datastore,
                walk.place().rest(),
                walk.snapshot(),
                walk.consistency(),
                snapshot ->
                    new Listed(gather(datastore, walk.at(walk.place(), snapshot), limit), true))
            .page;
    if (walk.order() != WalkRequest.Order.ANY || walk.snapshot().fixed() || page.next() != null) {
      return page;
    }
    List<CellVersion> sorted =
        page.cells().stream().sorted(Comparator.comparing(CellVersion::key)).toList();
    return new Scan.Page(sorted, null, page.snapshot(), page.rows());
  }

  /** One page in key order, of whatever each shard has when it is asked. It holds nothing. */
  public Scan.Page scan(DatastoreDescriptor datastore, KeyRange range, int limit) {
    return gather(
        datastore,
        new WalkRequest(
            datastore.id(),
            ScanPlace.at(range),
            WalkRequest.Order.ASCENDING,
            Snapshot.NONE,
            ReadConsistency.STRONG,
            false),
        limit);
  }

  /** One step in key order, on one shard and at its latest moment. It holds nothing. */
  public Scan.Page latest(
      DatastoreDescriptor datastore,
      KeyRange range,
      boolean descending,
      boolean bulk,
      int limit,
      long maxBytes) {
    Bytes token = range.anchor(descending);
    return router
        .snapshots()
        .page(
            datastore,
            KeyRange.of(new TokenRange(token, token.successor())),
            Snapshot.LATEST,
            ReadConsistency.STRONG,
            snapshot -> {
              WalkRequest walk =
                  new WalkRequest(
                      datastore.id(),
                      ScanPlace.at(range),
                      descending ? WalkRequest.Order.DESCENDING : WalkRequest.Order.ASCENDING,
                      snapshot,
                      ReadConsistency.STRONG,
                      bulk);
              return new Listed(step(datastore, walk, new Scan(walk, limit, maxBytes)), false);
            })
        .page;
  }

  /**
   * Sends one step of a walk to its shard. A long stale one goes to a follower, and to the same one
   * each time, since that remembers the walk.
   */
  public <R> R step(DatastoreDescriptor datastore, WalkRequest walk, Message.Query<R> message) {
    Bytes token = walk.place().rest().anchor(walk.descending());
    if (walk.consistency() == ReadConsistency.STALE && !walk.place().rest().withinOneToken()) {
      Partition partition = router.latest(datastore).partitionOf(token);
      Catalog catalog = router.directory().catalog();
      Node follower = follower(catalog, partition);
      if (follower != null) {
        try {
          String scope = GroupAssignments.groupId(catalog, partition.shard()).scope();
          return router
              .rpc()
              .call(follower.address(), scope, message, Deadline.inMillis(FOLLOWER_MILLIS));
        } catch (ProblemException _) {
          // Any replica may answer, or give the same error.
        }
      }
    }
    return router.call(datastore, token, message, walk.consistency());
  }

  private record Listed(Scan.Page page, boolean held) implements Snapshots.Page {
    @Override
    public Snapshot snapshot() {
      return page.snapshot();
    }

    @Override
    public boolean more() {
      return held && page.next() != null;
    }
  }

  private Scan.Page gather(DatastoreDescriptor datastore, WalkRequest first, int limit) {
    return Scan.gather(
        first.place(),
        first.snapshot(),
        limit,
        (place, snapshot, cells, bytes) -> {
          WalkRequest walk = first.at(place, snapshot);
          return step(datastore, walk, new Scan(walk, cells, bytes));
        });
  }

  private @Nullable Node follower(Catalog catalog, Partition partition) {
    String leader = router.directory().leaderOf(partition.shard());
    List<Node> followers =
        catalog.nodesOf(partition.shard()).stream().filter(it -> !it.id().equals(leader)).toList();
    return followers.isEmpty()
        ? null
        : followers.stream()
            .filter(it -> it.id().equals(router.self()))
            .findAny()
            .orElse(followers.get(Math.floorMod(partition.id(), followers.size())));
  }
}
