package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * On a shard's leader: reads a batch and leases it. The read needs no proof of leadership, since
 * the lease is committed only if the group's progress is still the one that was read.
 */
final class Leasing {
  /** Bounds the work of one call where few changes are wanted. */
  private static final int MAX_PARTITIONS = 32;

  /** Bounds it in one partition, after many dead letters have been discarded. */
  private static final int MAX_ROWS = 128;

  /**
   * Asks for one batch.
   *
   * @param partition the one that was offered, or 0 for any
   * @param nonce the asker's, so that it can give back a lease whose answer was lost
   */
  @JsonTypeName("TakeBatch")
  record TakeBatch(
      long datastore, GroupDescriptor group, long partition, int max, long visibility, long nonce)
      implements Message<Taken> {
    @Override
    public boolean tookEffect(Taken reply) {
      return reply.delivery != null;
    }

    @Override
    public boolean repeatable() {
      return false;
    }
  }

  /** {@code more} says that there was no batch yet, but that asking again may bring one. */
  record Taken(@Nullable LeasedBatch delivery, boolean more) {}

  /** What was read in one partition, and the progress that it was read for. */
  private record PartitionRead(
      PartitionState partition,
      GroupProgress before,
      GroupProgress ready,
      @Nullable Bytes row,
      PartitionChanges changes) {}

  private record Claim(long partition, String group) {}

  /** What polls are reading right now. Others pass it over, which spares them a wasted read. */
  private final Set<Claim> claims = ConcurrentHashMap.newKeySet();

  Taken take(TakeBatch take, ShardReplica replica) {
    replica.requireLeading();
    List<PartitionState> ready =
        ReadyPartitions.ready(replica.state(), take.datastore, take.group, replica.estimatedClock())
            .stream()
            .filter(partition -> take.partition == 0 || partition.id() == take.partition)
            .toList();
    List<Claim> mine = new ArrayList<>();
    List<PartitionRead> reads = new ArrayList<>();
    try {
      for (PartitionState partition : ready) {
        Claim claim = new Claim(partition.id(), take.group.name());
        if (claims.add(claim)) {
          mine.add(claim);
          replica
              .read(ReadConsistency.STALE, view -> read(view, take, partition.id()))
              .ifPresent(reads::add);
          if (mine.size() == MAX_PARTITIONS
              || (!reads.isEmpty() && !reads.getLast().changes.cells().isEmpty())) {
            break;
          }
        }
      }
      return reads.isEmpty()
          ? new Taken(null, false)
          : replica.submit(context -> decide(context, take, reads, ready.size() > mine.size()));
    } finally {
      mine.forEach(claims::remove);
    }
  }

  private static Optional<PartitionRead> read(ReadView view, TakeBatch take, long id) {
    PartitionState partition =
        current(view.state(), take, id)
            .filter(it ->
                GroupNotes.summary(it, take.group)
                    .filter(summary -> summary.due(it) <= view.now())
                    .isPresent())
            .orElse(null);
    if (partition == null) {
      return Optional.empty();
    }
    GroupProgress before = GroupNotes.progress(partition, take.group).orElseThrow();
    if (before.terms().purged()) {
      throw new ProblemException(
          ErrorCode.PURGED, "changes after this group's start have been purged; rewind the group");
    }
    GroupReader reader = new GroupReader(view, take.datastore, partition);
    GroupSettings settings = take.group.settings();
    Lease lapsed = before.next().lease();
    GroupProgress ready =
        lapsed == null
            ? before
            : before.lapsed(
                lapsed,
                id,
                reader.at(lapsed.first()).orElse(null),
                settings.maxAttempts(),
                GroupNotes.room(partition.notes(), take.group.name()),
                view.now());
    for (int rows = 1; ; rows++) {
      BlockedRow blocked = ready.catchingUp().orElse(null);
      PartitionChanges changes = reader.next(ready, blocked, settings, take.max);
      if (blocked == null
          || !changes.cells().isEmpty()
          || !changes.complete()
          || rows == MAX_ROWS) {
        return Optional.of(
            new PartitionRead(
                partition, before, ready, blocked == null ? null : blocked.row(), changes));
      }
      ready = ready.done(blocked.row(), changes.through()); // Nothing had waited in this row.
    }
  }

  /** Only the last read can have changes. The others passed over what the group does not want. */
  private static Taken decide(
      DecisionContext context, TakeBatch take, List<PartitionRead> reads, boolean othersReady) {
    boolean more = othersReady;
    for (PartitionRead read : reads) {
      PartitionState partition = current(context.state(), take, read.partition.id()).orElse(null);
      if (partition == null
          || !GroupNotes.progress(partition, take.group).equals(Optional.of(read.before))
          || read.before.next().due() > context.now()) {
        more = true;
      } else if (read.changes.cells().isEmpty()) {
        GroupProgress passed = read.ready.done(read.row, read.changes.through());
        GroupNotes.save(context, take.datastore, partition, take.group.name(), passed);
        more |= !read.changes.complete() || read.row != null;
      } else {
        return new Taken(lease(context, take, partition, read), false);
      }
    }
    return new Taken(null, more);
  }

  private static LeasedBatch lease(
      DecisionContext context, TakeBatch take, PartitionState partition, PartitionRead read) {
    List<CellVersion> cells = read.changes.cells();
    Lease lease =
        new Lease(
            take.nonce,
            partition.id(),
            context.now() + take.visibility,
            read.row,
            cells.getFirst().position(),
            read.changes.through(),
            cells.size());
    GroupProgress leased = read.ready.with(read.ready.next().leased(lease, context.now()));
    GroupNotes.save(context, take.datastore, partition, take.group.name(), leased);
    DeliveryCursor lane = leased.lane(read.row);
    return new LeasedBatch(
        new Receipt(
            take.datastore, take.group.edition().created(), partition.range().from(), take.nonce),
        cells,
        cells.stream().map(cell -> lane.attempt(cell.position())).toList(),
        take.visibility);
  }

  private static Optional<PartitionState> current(ShardState state, TakeBatch take, long id) {
    return Optional.ofNullable(state.holdings().get(take.datastore))
        .flatMap(datastore -> datastore.part(id))
        .filter(partition -> partition.status() == PartitionState.Status.OWNED);
  }
}
