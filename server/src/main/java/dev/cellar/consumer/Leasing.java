package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.AwaitFeed;
import dev.cellar.feed.FeedChange;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Serves polls on a shard's leader. Waiting polls are offered partitions that have work. That reads
 * only memory, so waiting costs neither SQL nor log entries.
 *
 * <p>An offer is only a hint: taking it checks again, reads a batch and leases it. The read needs
 * no proof of leadership, since the lease is committed only if no other poll has changed the
 * group's progress since.
 */
final class Leasing {
  /** Bounds the work of one call where few changes are wanted. */
  private static final int MAX_PARTITIONS = 32;

  /** Bounds the lapsed leases that one poll ends. */
  private static final int MAX_LAPSED = 16;

  /** How long a poll waits for another that is reading the only partition with work. */
  private static final long CLAIM_MILLIS = 20;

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
      Receipt receipt, List<FeedChange> changes, List<Integer> attempts, long visibilityMicros) {}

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
  private record PartitionRead(long partition, GroupProgress progress, BatchSearch.Found found) {}

  private record Claim(long partition, String group) {}

  /** A partition in one state. Once it has been served, it can be offered again at once. */
  private record Reservation(long partition, String group, GroupNotes.Summary summary) {}

  private final Cache<Reservation, Deadline> reserved =
      Caffeine.newBuilder().expireAfterWrite(Duration.ofSeconds(1)).build();

  /** What polls are reading right now. Others pass it over, which spares them a wasted read. */
  private final Set<Claim> claims = ConcurrentHashMap.newKeySet();

  Taken take(TakeBatch take, ShardReplica replica) {
    replica.requireLeading();
    ShardState seen = replica.state();
    List<PartitionState> ready =
        ready(seen, take.datastore, take.group, replica.estimatedClock()).stream()
            .filter(partition -> take.partition == 0 || partition.id() == take.partition)
            .toList();
    List<Claim> mine = new ArrayList<>();
    List<PartitionRead> reads = new ArrayList<>();
    try {
      for (PartitionState partition : ready) {
        Claim claim = new Claim(partition.id(), take.group.name());
        if (claims.add(claim)) {
          mine.add(claim);
          wake(replica, take, partition);
          replica
              .read(ReadConsistency.STALE, view -> read(view, take, partition.id()))
              .ifPresent(reads::add);
          if (mine.size() == MAX_PARTITIONS
              || (!reads.isEmpty() && !reads.getLast().found.changes().cells().isEmpty())) {
            break;
          }
        }
      }
      boolean othersReady = ready.size() > mine.size();
      if (!reads.isEmpty()) {
        return replica.submit(context -> decide(context, take, reads, othersReady));
      }
      if (othersReady) {
        AwaitFeed.awaitAny(replica, seen, take.datastore, Deadline.inMillis(CLAIM_MILLIS));
      }
      return new Taken(null, othersReady);
    } finally {
      mine.forEach(claims::remove);
    }
  }

  /** Ends lapsed leases and rests, in an entry of its own, if there are any. */
  private static void wake(ShardReplica replica, TakeBatch take, PartitionState known) {
    GroupProgress seen = GroupNotes.progress(known, take.group).orElseThrow();
    long now = replica.estimatedClock();
    List<Lease> lapsed =
        seen.lanes().leases().filter(it -> it.deadline() <= now).limit(MAX_LAPSED).toList();
    String group = take.group.name();
    if (lapsed.isEmpty()
        && seen.woken(now, GroupNotes.laneRoom(known.notes(), group)).equals(seen)) {
      return;
    }
    Map<Long, CellVersion> blamed = new HashMap<>();
    for (Lease lease : lapsed) {
      if (lease.count() == 1) {
        replica
            .read(
                ReadConsistency.STALE,
                view -> new GroupReader(view, take.datastore, known).at(lease.first()))
            .ifPresent(cell -> blamed.put(lease.nonce(), cell));
      }
    }
    replica.submit(context -> {
      PartitionState partition = current(context.state(), take, known.id()).orElse(null);
      GroupProgress progress =
          partition == null ? null : GroupNotes.progress(partition, take.group).orElse(null);
      if (partition == null || progress == null) {
        return false;
      }
      var failure =
          GroupProgress.Failure.lapse(
              take.group.settings().maxAttempts(),
              GroupNotes.room(partition.notes(), group),
              context.now());
      for (Lease lease : lapsed) {
        if (lease.deadline() <= context.now()
            && progress.lease(lease.nonce()).equals(Optional.of(lease))) {
          progress =
              lease.partition() == partition.id()
                  ? progress.failedWhole(lease, blamed.get(lease.nonce()), failure)
                  : progress.released(lease);
        }
      }
      progress = progress.woken(context.now(), GroupNotes.laneRoom(partition.notes(), group));
      GroupNotes.save(context, take.datastore, partition, group, progress.served(context.now()));
      return true;
    });
  }

  private static Optional<PartitionRead> read(ReadView view, TakeBatch take, long id) {
    PartitionState partition = current(view.state(), take, id).orElse(null);
    GroupProgress progress =
        partition == null ? null : GroupNotes.progress(partition, take.group).orElse(null);
    if (partition == null || progress == null || progress.terms().paused() || !progress.open()) {
      return Optional.empty();
    }
    if (progress.terms().purged()) {
      throw new ProblemException(
          ErrorCode.PURGED, "changes after this group's start have been purged; rewind the group");
    }
    GroupReader reader = new GroupReader(view, take.datastore, partition);
    return Optional.of(
        new PartitionRead(
            id, progress, new BatchSearch(reader, progress, take.group, take.max).run()));
  }

  /** Only the last read can have changes. The others passed over what cannot be delivered. */
  private static Taken decide(
      DecisionContext context, TakeBatch take, List<PartitionRead> reads, boolean othersReady) {
    boolean more = othersReady;
    for (PartitionRead read : reads) {
      PartitionState partition = current(context.state(), take, read.partition).orElse(null);
      GroupProgress progress =
          partition == null ? null : GroupNotes.progress(partition, take.group).orElse(null);
      if (partition == null
          || progress == null
          || progress.servedAt() != read.progress.servedAt()
          || !progress.terms().equals(read.progress.terms())) {
        more = true;
      } else if (read.found.changes().cells().isEmpty()) {
        GroupProgress passed = progress.passing(read.found.pass(), null).served(context.now());
        GroupNotes.save(context, take.datastore, partition, take.group.name(), passed);
        PartitionState saved = current(context.state(), take, read.partition).orElseThrow();
        more |=
            (!read.found.changes().complete()
                    || passed.due() <= context.now()
                    || passed.replayable().findAny().isPresent())
                && GroupNotes.due(saved, take.group) <= context.now();
      } else {
        return new Taken(lease(context, take, partition, progress, read.found), false);
      }
    }
    return new Taken(null, more);
  }

  private static LeasedBatch lease(
      DecisionContext context,
      TakeBatch take,
      PartitionState partition,
      GroupProgress progress,
      BatchSearch.Found found) {
    List<CellVersion> cells = found.changes().cells();
    boolean queue =
        DatastoreNames.isQueue(context.state().datastore(take.datastore).definition().name());
    Lease lease =
        new Lease(
            take.nonce,
            partition.id(),
            context.now() + take.visibility,
            cells.getFirst().position(),
            found.pass().through(),
            cells.size(),
            false,
            cells.stream()
                .filter(cell -> queue && QueueCells.cameDue(cell))
                .collect(Collectors.toMap(QueueCells::sentAt, CellVersion::position)));
    GroupProgress leased = progress.passing(found.pass(), lease).served(context.now());
    GroupNotes.save(context, take.datastore, partition, take.group.name(), leased);
    return new LeasedBatch(
        new Receipt(
            take.datastore, take.group.edition().created(), partition.range().from(), take.nonce),
        found.changes().list(),
        cells.stream()
            .map(cell -> progress.cursorOf(progress.keyOf(cell)).attempt(cell.position()))
            .toList(),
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
        .filter(partition -> GroupNotes.due(partition, group) <= now)
        .sorted(Comparator.comparingLong(partition -> summary(partition, group).servedAt()))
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
              .mapToLong(partition -> GroupNotes.due(partition, wanted.group))
              .map(due -> due <= now ? RESERVED_MILLIS : (due - now) / 1000 + 1)
              .reduce(end.nanosLeft() / 1_000_000 + 1, Math::min);
      AwaitFeed.awaitAny(
          replica, state, wanted.datastore, now + millis * 1000, Deadline.inMillis(millis));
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
}
