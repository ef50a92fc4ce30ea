package dev.cellar.routing;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.error.ProblemException;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ClockAlignment;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Gives a listing of a datastore in leader mode one moment, across its shards and its pages. */
public record Snapshots(ShardRouter router) {
  private static final int ATTEMPTS = 4;

  /** A page of a listing. */
  public interface Page {
    /** The moment that it shows, fixed. */
    Snapshot snapshot();

    /** Whether it ends in a cursor. */
    boolean more();
  }

  /**
   * What a shard tells of its time.
   *
   * @param settled no later write falls at or before it
   * @param changed the last time at which a cell may have been written or have expired
   * @param now by when it takes cells for expired
   * @param present see {@link ShardReplica#present}
   */
  record Clock(long settled, long changed, long now, long present) {}

  /** {@code least} is another shard's clock that this one must reach first, or 0. */
  @JsonTypeName("ReadClock")
  record ReadClock(TokenScope scope, ReadConsistency consistency, long least)
      implements Message.Query<TokenScope.Covered<Clock>> {
    TokenScope.Covered<Clock> run(ShardReplica replica) {
      ClockAlignment.reach(replica, least);
      return replica.read(consistency, view -> read(view, replica.present()));
    }

    private TokenScope.Covered<Clock> read(ReadView view, long present) {
      long datastore = scope.datastore();
      view.owner(datastore, scope.firstToken());
      List<TokenRange> covered = new ArrayList<>();
      long settled = view.state().clock();
      long changed = 0;
      for (TokenRange range : scope.ranges()) {
        view.awaitIntents(datastore, range);
        settled = Math.min(settled, view.settledThrough(datastore, range));
        for (PartitionState part : ReadView.partitions(view.state(), datastore, range)) {
          if (consistency == ReadConsistency.STALE
              || part.status() == PartitionState.Status.OWNED) {
            PartitionState.Extent extent = part.extent();
            view.requireClock(extent.latestExpiry());
            changed = Math.max(changed, extent.lastPosition());
            changed = Math.max(changed, Math.min(extent.latestExpiry(), view.now()));
            covered.add(part.range().intersect(range));
          }
        }
      }
      return new TokenScope.Covered<>(covered, new Clock(settled, changed, view.now(), present));
    }
  }

  public static void serve(ShardHost host) {
    host.serve(ReadClock.class, ReadClock::run);
    host.serve(SnapshotHolds.PlaceHold.class, SnapshotHolds.PlaceHold::run);
  }

  /**
   * Reads one page, and holds its moment if a cursor follows it.
   *
   * @param range what is left of the listing
   * @param wanted a cursor's snapshot, or one that is not fixed yet for a first page
   * @param read may be called again. It gets an open snapshot only if one shard seems to have the
   *     whole range, and that shard then fixes it.
   */
  public <P extends Page> P page(
      DatastoreDescriptor datastore,
      KeyRange range,
      Snapshot wanted,
      ReadConsistency consistency,
      Function<Snapshot, P> read) {
    if (range.isEmpty()) {
      return read.apply(wanted);
    }
    for (int attempt = 1; ; attempt++) {
      boolean last = wanted.fixed() || attempt == ATTEMPTS;
      try {
        boolean open = attempt == 1 && onOneShard(datastore, range.tokens());
        P page = read.apply(open ? wanted : fix(datastore, range, wanted, consistency));
        if (!page.more() || hold(datastore, range, page.snapshot(), consistency) || last) {
          return page;
        }
      } catch (ProblemException e) {
        if (last || (e.code() != ErrorCode.PURGED && e.code() != ErrorCode.REFUSED)) {
          throw e;
        }
        // A named time may be long gone, which is no reason to stop purging.
        if (e.code() == ErrorCode.PURGED && !wanted.named()) {
          router.holds().pause(router, datastore, range.tokens(), consistency);
        }
      }
    }
  }

  /**
   * Fixes a snapshot by the shards' clocks. A strong one includes every write acknowledged so far,
   * and is no later than it must be, so that idle shards need commit nothing. A stale one is a time
   * that the replicas asked have all reached.
   */
  public Snapshot fix(
      DatastoreDescriptor datastore, KeyRange range, Snapshot wanted, ReadConsistency consistency) {
    if (wanted.fixed()) {
      return wanted;
    }
    FanOut shards = new FanOut(router, datastore, consistency, ShardRouter.deadline());
    List<Clock> clocks =
        shards.range(range.tokens(), scope -> new ReadClock(scope, consistency, 0));
    long reached = clocks.stream().mapToLong(Clock::settled).min().orElseThrow();
    if (consistency == ReadConsistency.STALE) {
      return wanted.fixedAt(reached, clocks.stream().mapToLong(Clock::now).max().orElseThrow());
    }
    long time = Math.max(reached, clocks.stream().mapToLong(Clock::changed).max().orElseThrow());
    if (clocks.stream().anyMatch(it -> it.present < time)) {
      // The shards' clocks differ. A read would wait that out, since anyone can forge a cursor.
      shards.range(range.tokens(), scope -> new ReadClock(scope, consistency, time));
    }
    return wanted.fixedAt(time, time);
  }

  /** Keeps a fixed snapshot whole for another hour. False if purging has passed it already. */
  public boolean hold(
      DatastoreDescriptor datastore,
      KeyRange range,
      Snapshot snapshot,
      ReadConsistency consistency) {
    return router.holds().hold(router, datastore, range.tokens(), snapshot, consistency);
  }

  private static boolean onOneShard(DatastoreDescriptor datastore, TokenRange tokens) {
    List<Partition> partitions = tokens.overlapping(datastore.partitions(), Partition::range);
    return partitions.stream().allMatch(it -> it.shard().equals(partitions.getFirst().shard()));
  }
}
