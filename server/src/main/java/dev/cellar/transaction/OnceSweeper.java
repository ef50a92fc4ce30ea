package dev.cellar.transaction;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.consumer.PassedPositions;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.Removal;
import dev.cellar.shard.sequencer.PlannedOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Watchlist;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * On a shard's leader: removes the {@link OnceRecord}s that no delivery needs any more. Each
 * partition notes how far the groups have got. A day later, the records of the changes that they
 * had passed then, and have passed still, get tombstones. A restore brings no note, so it begins a
 * new day.
 */
public final class OnceSweeper implements AutoCloseable {
  private static final String NOTE = "once";
  private static final long KEPT_MICROS = RequestId.Lifetime.DAY.micros();
  private static final long TOMBSTONE_MICROS = 1_000_000;
  private static final long REST_MILLIS = 1000;
  private static final long BUSY_MILLIS = 10;
  private static final int PAGE = 500;

  /**
   * How far the groups had got by a time. The names of the components are stored.
   *
   * @param swept the records up to this position have been looked at
   */
  record Mark(long time, Map<String, Long> passed, long swept) {
    /** A group that is gone has passed everything. */
    boolean frees(OnceRecord record, Map<String, Long> passedNow) {
      return record.position() <= passed.getOrDefault(record.group(), Long.MAX_VALUE)
          && record.position() <= passedNow.getOrDefault(record.group(), Long.MAX_VALUE);
    }
  }

  private final ShardRouter router;
  private final Loop loop;
  private final Watchlist<String, DatastoreDescriptor> stores =
      new Watchlist<>(
          it -> it.usable() && !it.restoring() && DatastoreNames.isOnceRecords(it.name()));

  public OnceSweeper(ShardHost shard, ShardRouter router) {
    this.router = router;
    loop =
        new Loop(
            "sweeping once records",
            new LeaderJob<>(shard::replica, ShardReplica::leading, this::step));
  }

  public void start() {
    loop.start();
  }

  @Override
  public void close() {
    loop.close();
  }

  private long step(ShardReplica replica) {
    long rest = REST_MILLIS;
    for (DatastoreDescriptor store : stores.in(router.directory().catalog().byName())) {
      ShardState state = replica.state();
      List<PartitionState> due =
          state.owned(store.id()).stream().filter(it -> isDue(it, state.clock())).toList();
      try {
        if (!due.isEmpty()) {
          DatastoreDescriptor source =
              router
                  .directory()
                  .refresh(ShardRouter.deadline())
                  .datastore(store.owner())
                  .orElseThrow(ProblemException::datastoreDropped);
          Map<String, Long> passed = PassedPositions.of(router, source);
          due.forEach(it -> sweep(replica, store.id(), it, passed));
          rest = BUSY_MILLIS;
        }
      } catch (ProblemException _) {
        // The records stay. A shard that is down has warnings of its own.
      }
    }
    return rest;
  }

  private static boolean isDue(PartitionState part, long now) {
    return markOf(part)
        .map(it -> now - it.time >= KEPT_MICROS)
        .orElse(part.extent().lastPosition() > 0);
  }

  /** Sweeps one page, and makes a new mark after the last. */
  private static void sweep(
      ShardReplica replica, long store, PartitionState part, Map<String, Long> passed) {
    Bytes token = part.range().from();
    Mark mark = markOf(part).orElse(new Mark(0, Map.of(), 0));
    PartitionChanges page =
        replica.read(
            ReadConsistency.STRONG,
            view ->
                PartitionChanges.outline(
                    view, store, view.owner(store, token), mark.swept, mark.time, PAGE));
    List<CellVersion> free =
        page.cells().stream()
            .filter(it ->
                it.isVersion() && !it.deleted() && mark.frees(OnceRecord.of(it.key()), passed))
            .toList();
    boolean last = page.complete() || page.through() >= mark.time;
    replica.submit(
        new PlannedOperation<>(
            Removal.lookups(store, free),
            512L * (free.size() + 1),
            context -> {
              for (CellVersion record : Removal.heads(context, store, free)) {
                context.append(store, record.key(), record.version() + 1, null, TOMBSTONE_MICROS);
              }
              Mark next =
                  last
                      ? new Mark(context.now(), passed, 0)
                      : new Mark(mark.time, mark.passed, page.through());
              PartitionNote note = new PartitionNote(Long.MAX_VALUE, WireCodec.encode(next));
              context.emit(new Effect.SetNote(store, context.owner(store, token).id(), NOTE, note));
              return true;
            }));
  }

  private static Optional<Mark> markOf(PartitionState part) {
    return Optional.ofNullable(part.notes().get(NOTE))
        .map(it -> WireCodec.decode(it.value(), Mark.class));
  }
}
