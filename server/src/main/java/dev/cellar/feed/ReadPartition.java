package dev.cellar.feed;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.Erasure;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.partitions.Lineage;
import dev.cellar.shard.retention.ListingHolds;
import dev.cellar.shard.state.PartitionState;
import java.util.List;

/**
 * Reads one shard's share of the changes that were written to one partition, with their previous
 * bodies. If the partition has split, its descendants have them.
 *
 * @param fromOldest whether to pass over what is gone, where otherwise that is an error
 * @param keptMicros changes that are older than this count as gone
 */
@JsonTypeName("ReadPartition")
public record ReadPartition(
    TokenScope scope,
    long partition,
    long after,
    boolean fromOldest,
    long keptMicros,
    int limit,
    long maxBytes)
    implements Message.Query<TokenScope.Covered<PartitionPage>> {

  TokenScope.Covered<PartitionPage> run(ShardReplica replica) {
    return replica.read(
        ReadConsistency.STRONG,
        view ->
            scope.answer(
                view.state(),
                pieces ->
                    pieces.stream()
                        .map(it -> read(replica, view, it.partition(), pieces.size()))
                        .reduce((a, b) -> a.merge(b, limit, maxBytes))
                        .orElseThrow()));
  }

  private PartitionPage read(ShardReplica replica, ReadView view, PartitionState part, int ways) {
    long datastore = scope.datastore();
    long clock = view.state().clock();
    long end =
        part.id() == partition
            ? PartitionPage.OPEN
            : Lineage.of(part).find(partition).orElseThrow(ReadPartition::gone).end();
    long from = fromOldest ? Math.max(after, Math.max(horizon(part, clock), purged(part))) : after;
    if (from >= end) {
      return new PartitionPage(List.of(), end, end, clock);
    }
    long bytes = maxBytes / ways;
    PartitionChanges found =
        PartitionChanges.read(
            view,
            datastore,
            part,
            from,
            it -> !Erasure.isRecord(it),
            Math.ceilDiv(limit, ways),
            bytes);
    ShownChanges changes =
        ShownChanges.of(view, datastore, found.shown()).withPrevious(view, datastore, part, bytes);
    PartitionPage page = new PartitionPage(changes.list(), changes.through(), end, clock).upTo(end);

    // Rows can be newer than the view, so the marks are taken after they have been read.
    PartitionState latest = replica.state().partition(datastore, part.id()).orElse(null);
    if (latest == null || !latest.owned()) {
      throw ProblemException.unavailable("the partition was split or moved during the read");
    }
    boolean overtaken =
        purged(latest) > from
            || (!page.changes().isEmpty()
                && page.changes().getFirst().position() <= horizon(latest, clock));
    if (overtaken) {
      throw fromOldest ? ProblemException.unavailable("purging overtook the read") : gone();
    }
    return page;
  }

  /** A change up to this position is too old, or may have lost its previous body. */
  private long horizon(PartitionState part, long clock) {
    return Math.max(clock - keptMicros, ListingHolds.of(part).purged().aged());
  }

  private static long purged(PartitionState part) {
    return part.extent().purgedThrough();
  }

  private static ProblemException gone() {
    return new ProblemException(ErrorCode.PURGED, "the next changes are no longer kept");
  }
}
