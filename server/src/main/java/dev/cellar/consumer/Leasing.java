package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.AwaitFeed;
import dev.cellar.feed.Change;
import dev.cellar.feed.Changes;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Serves polls on a shard's leader. Waiting polls are offered partitions that have work. That reads
 * only memory, so waiting costs neither SQL nor log entries.
 *
 * <p>An offer is only a hint: taking it checks again, reads a batch and leases it. The read needs
 * no proof of leadership, since the lease is committed only if the group's progress is still the
 * one that was read.
 */
final class Leasing {
  /** Bounds the work of one call where few changes are wanted. */
  private static final int MAX_PARTITIONS = 32;

  /** Bounds it in one partition, after many dead letters have been discarded. */
  private static final int MAX_ROWS = 128;

  /** An offer is not repeated for this long, so one commit wakes one poll. */
  private static final long RESERVED_MILLIS = 100;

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

  /**
   * A leased batch.
   *
   * @param attempts for each change, the number of this delivery
   * @param visibilityMicros how long the lease lasts
   */
  record LeasedBatch(
      Receipt receipt, List<Change> changes, List<Integer> attempts, long visibilityMicros) {}

  /** Waits, for a few seconds at most, for up to {@code max} partitions that have work. */
  @JsonTypeName("AwaitWork")
  record AwaitWork(long datastore, GroupDescriptor group, int max)
      implements Message.Query<List<Long>> {}

  /** Asks whether there is work right now, offered to others or not. */
  @JsonTypeName("ProbeWork")
  record ProbeWork(long datastore, GroupDescriptor group) implements Message.Query<Readiness> {}

  /** What a probe found. */
  enum Readiness {
    WORK,
    NOTHING,
    /** Some partition does not know the group, so the asker's catalog may be out of date. */
    UNKNOWN_GROUP
  }

  /** What was read in one partition, and the progress that it was read for. */
  private record PartitionRead(
      PartitionState partition,
      GroupProgress before,
      GroupProgress ready,
      @Nullable Bytes row,
      Changes changes) {}

  private record Claim(long partition, String group) {}

  /** A partition in one state. Once it has been served, it can be offered again at once. */
  private record Reservation(long partition, String group, GroupNotes.Summary summary) {}

  private final Cache<Reservation, Deadline> reserved =
      Caffeine.newBuilder().expireAfterWrite(Duration.ofSeconds(1)).build();

  /** What polls are reading right now. Others pass it over, which spares them a wasted read. */
  private final Set<Claim> claims = ConcurrentHashMap.newKeySet();

  Taken take(TakeBatch take, ShardReplica replica) {
    replica.requireLeading();
    List<PartitionState> ready =
        ready(replica.state(), take.datastore, take.group, replica.estimatedClock()).stream()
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
    PartitionState partition = current(view.state(), take, id).orElse(null);
    if (partition == null || due(partition, take.group) > view.now()) {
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
    GroupProgress ready = before;
    if (lapsed != null) {
      CellVersion first = reader.at(lapsed.first()).orElse(null);
      long room = GroupNotes.room(partition.notes(), take.group.name());
      ready = before.lapsed(lapsed, id, first, settings.maxAttempts(), room, view.now());
    }
    for (int rows = 1; ; rows++) {
      BlockedRow blocked = ready.catchingUp().orElse(null);
      Changes changes = reader.next(ready, blocked, settings, take.max);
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
        read.changes.list(),
        cells.stream().map(cell -> lane.attempt(cell.position())).toList(),
        take.visibility);
  }

  private static Optional<PartitionState> current(ShardState state, TakeBatch take, long id) {
    return state
        .partition(take.datastore, id)
        .filter(partition -> partition.status() == PartitionState.Status.OWNED);
  }

  /** The partitions that have work, beginning with the one that has waited longest. */
  private static List<PartitionState> ready(
      ShardState state, long datastore, GroupDescriptor group, long now) {
    return state.owned(datastore).stream()
        .filter(partition -> due(partition, group) <= now)
        .sorted(Comparator.comparingLong(partition -> summary(partition, group).next().servedAt()))
        .toList();
  }

  Readiness probe(ProbeWork probe, ShardReplica replica) {
    replica.requireLeading();
    ShardState state = replica.state();
    if (!ready(state, probe.datastore, probe.group, replica.estimatedClock()).isEmpty()) {
      return Readiness.WORK;
    }
    boolean known =
        state.datastores().containsKey(probe.datastore)
            && state.owned(probe.datastore).stream()
                .allMatch(partition -> GroupNotes.summary(partition, probe.group).isPresent());
    return known ? Readiness.NOTHING : Readiness.UNKNOWN_GROUP;
  }

  List<Long> await(AwaitWork wanted, ShardReplica replica) {
    replica.requireLeading();
    for (Deadline end = Deadline.inMillis(AwaitFeed.HOLD_MILLIS); !end.passed(); ) {
      ShardState state = replica.state();
      long now = replica.estimatedClock();
      List<PartitionState> ready = ready(state, wanted.datastore, wanted.group, now);
      List<Long> offered = new ArrayList<>();
      for (PartitionState partition : ready) {
        if (offered.size() < wanted.max && reserve(partition, wanted.group)) {
          offered.add(partition.id());
        }
      }
      if (!offered.isEmpty()) {
        return offered;
      }
      long millis =
          state.owned(wanted.datastore).stream()
              .mapToLong(partition -> due(partition, wanted.group))
              .map(due -> due <= now ? RESERVED_MILLIS : (due - now) / 1000 + 1)
              .reduce(end.nanosLeft() / 1_000_000 + 1, Math::min);
      AwaitFeed.awaitAny(replica, state, wanted.datastore, Deadline.inMillis(millis));
    }
    return List.of();
  }

  private boolean reserve(PartitionState partition, GroupDescriptor group) {
    Deadline mine = Deadline.inMillis(RESERVED_MILLIS);
    return mine.equals(
        reserved
            .asMap()
            .merge(
                new Reservation(partition.id(), group.name(), summary(partition, group)),
                mine,
                (held, _) -> held.passed() ? mine : held));
  }

  private static GroupNotes.Summary summary(PartitionState partition, GroupDescriptor group) {
    return GroupNotes.summary(partition, group).orElseThrow();
  }

  /** From when a poll has something to do in the partition, if ever. */
  private static long due(PartitionState partition, GroupDescriptor group) {
    return GroupNotes.summary(partition, group).map(it -> it.due(partition)).orElse(Long.MAX_VALUE);
  }
}
