package dev.cellar.routing;

import com.fasterxml.jackson.annotation.JsonTypeName;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.error.ProblemException;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.ListingHolds;
import dev.cellar.shard.retention.ListingHolds.Hold;
import dev.cellar.shard.retention.ListingHolds.Purged;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;
import java.util.List;

/**
 * Places the holds of listings, and remembers them. A hold serves every later snapshot too, so a
 * node asks for one only once in some minutes, however many listings it serves.
 */
public final class SnapshotHolds {
  private static final long CURSOR_MICROS = 3_600_000_000L;

  /** How long one hold serves new pages. */
  private static final long SHARED_MICROS = 150_000_000;

  private static final long PAUSE_MICROS = 5_000_000;

  /** A stale listing goes on without a leader, when nothing is purged either. */
  private static final long STALE_WAIT_MILLIS = 500;

  private static final long STALE_RETRY_MILLIS = 5000;

  private record Key(long datastore, long partition) {}

  private record Placed(long from, Purged purged, Deadline renewal) {}

  private final Cache<Key, Placed> placed =
      Caffeine.newBuilder().maximumSize(20_000).executor(Runnable::run).build();

  /**
   * Holds the snapshots from a time on, and answers how far purging had got. The end is rounded up
   * to a step, so that all nodes ask for the same hold.
   */
  @JsonTypeName("PlaceHold")
  record PlaceHold(TokenScope scope, long from, long micros, long step)
      implements Message.Query<TokenScope.Covered<Purged>> {
    TokenScope.Covered<Purged> run(ShardReplica replica) {
      ShardState known = replica.read(ReadConsistency.STRONG, view -> view.state());
      long now = Math.max(known.clock(), replica.estimatedClock());
      Hold hold = new Hold(Math.min(from, now), ((now + micros) / step + 1) * step);
      if (scope.owned(known).stream()
          .allMatch(it -> ListingHolds.of(it.partition()).covers(hold))) {
        return purged(known);
      }
      return replica.submit(context -> {
        scope.owned(context.state()).stream()
            .map(TokenScope.Piece::partition)
            .distinct()
            .forEach(partition -> ListingHolds.hold(context, scope.datastore(), partition, hold));
        return purged(context.state());
      });
    }

    private TokenScope.Covered<Purged> purged(ShardState state) {
      return scope.answer(
          state,
          pieces ->
              pieces.stream()
                  .map(it -> ListingHolds.of(it.partition()).purged())
                  .reduce(Purged.NOTHING, Purged::and));
    }
  }

  boolean hold(
      ShardRouter router,
      DatastoreDescriptor datastore,
      TokenRange tokens,
      Snapshot snapshot,
      ReadConsistency consistency) {
    List<Partition> partitions = tokens.overlapping(datastore.partitions(), Partition::range);
    List<Key> keys = partitions.stream().map(it -> new Key(datastore.id(), it.id())).toList();
    if (keys.stream().allMatch(key -> serves(key, snapshot))) {
      return true;
    }
    TokenRange whole =
        new TokenRange(partitions.getFirst().range().from(), partitions.getLast().range().to());
    Deadline renewal = Deadline.inMillis(SHARED_MICROS / 1000);
    Placed answer;
    try {
      long micros = CURSOR_MICROS + SHARED_MICROS;
      Purged purged =
          leaders(router, datastore, consistency)
              .range(whole, scope -> new PlaceHold(scope, snapshot.time(), micros, SHARED_MICROS))
              .stream()
              .reduce(Purged.NOTHING, Purged::and);
      answer = new Placed(snapshot.time(), purged, renewal);
    } catch (ProblemException e) {
      if (consistency == ReadConsistency.STRONG) {
        throw e;
      }
      answer = new Placed(0, Purged.NOTHING, Deadline.inMillis(STALE_RETRY_MILLIS));
    }
    for (Key key : keys) {
      placed.put(key, answer);
    }
    return answer.purged.spares(snapshot);
  }

  /** Stops purging at the present for some seconds, so that a page can be read before it passes. */
  void pause(
      ShardRouter router,
      DatastoreDescriptor datastore,
      TokenRange tokens,
      ReadConsistency consistency) {
    leaders(router, datastore, consistency)
        .range(tokens, scope -> new PlaceHold(scope, Long.MAX_VALUE, PAUSE_MICROS, PAUSE_MICROS));
  }

  private boolean serves(Key key, Snapshot snapshot) {
    Placed known = placed.getIfPresent(key);
    return known != null
        && known.from <= snapshot.time()
        && known.purged.spares(snapshot)
        && !known.renewal.passed();
  }

  private static FanOut leaders(
      ShardRouter router, DatastoreDescriptor datastore, ReadConsistency consistency) {
    Deadline deadline =
        consistency == ReadConsistency.STRONG
            ? ShardRouter.deadline()
            : Deadline.inMillis(STALE_WAIT_MILLIS);
    return new FanOut(router, datastore, ReadConsistency.STRONG, deadline);
  }
}
