package dev.cellar.shard.retention;

import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Warning;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.PurgeStep.Progress;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.SharedMap;
import dev.cellar.util.Throttle;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * On a shard's leader: deletes expired cells and surplus versions. It works as fast as the shard is
 * written to, and at {@code purgeRate} beyond that.
 */
public final class Purger implements AutoCloseable {
  private static final long IDLE_MILLIS = 1000;
  private static final long BUSY_MILLIS = 100;

  /** A hold gets a warning once it has blocked purging, without moving, for this long. */
  private static final long HELD_MILLIS = 5000;

  /** The rows that purging may read and remove for each one written, at the most. */
  private static final int ROWS_PER_WRITE = 4;

  /**
   * A backlog gets a warning once purging has trailed by this much, without a break, for a while.
   */
  private static final long BEHIND_SECONDS = 30;

  /** A reason to warn, if it lasts. One about a hold ends when that hold moves. */
  private record Concern(Warning warning, long partition, long hold) {}

  private final ClusterDirectory directory;
  private final NodeClock clock;
  private final Loop loop;
  private final Map<Long, Expiry> expiries = new HashMap<>();

  /** By datastore, the shard's time at which to look at it again if it does not change first. */
  private final Map<Long, Long> dueAt = new HashMap<>();

  private ShardState seen = ShardState.EMPTY;
  private final HoldLimit holdLimit = new HoldLimit(HoldLimit.BYTES);
  private final Map<Concern, Deadline> warnAt = new HashMap<>();
  private volatile List<Warning> warnings = List.of();
  private final Map<Long, Long> waitingSince = new HashMap<>();
  private volatile long lagMicros;

  /** Counts the rows read and removed. Writes to the shard earn it credit. */
  private final Throttle throttle = new Throttle(nanoTime());

  private long creditedWrites;
  private long lastRoundNanos;

  public Purger(ShardHost host, ClusterDirectory directory, NodeClock clock) {
    loop =
        new Loop(
            "purging",
            new LeaderJob<>(host::replica, ShardReplica::leading, this::round, this::reset));
    this.directory = directory;
    this.clock = clock;
  }

  public void start() {
    loop.start();
  }

  /** Names the consumers that keep purging from going on, and the datastores with a backlog. */
  public List<Warning> warnings() {
    return warnings;
  }

  /** How long the oldest purging that could be done has been waiting. 0 while it keeps up. */
  public long lagMicros() {
    return lagMicros;
  }

  @Override
  public void close() {
    loop.close();
  }

  private void reset() {
    expiries.clear();
    dueAt.clear();
    seen = ShardState.EMPTY;
    holdLimit.retain(Set.of());
    waitingSince.clear();
    warn(Set.of());
    lagMicros = 0;
  }

  private long round(ShardReplica replica) {
    long rate = directory.catalog().settings().purgeRate();
    boolean stopped = rate == 0 || !clock.trusted();
    long wait = stopped ? 0 : throttleMillis(replica, rate);
    if (wait > 0) {
      return Math.min(wait, IDLE_MILLIS);
    }
    long start = nanoTime();
    Set<Concern> concerns = new LinkedHashSet<>();
    Progress all = Progress.NONE;
    long lag = 0;
    for (DatastoreState state : due(replica.state())) {
      int earlier = concerns.size();
      for (PartitionState partition : state.parts()) {
        if (partition.settled()) {

          concerns.addAll(holds(state, partition, replica.state().clock()));
        }
      }
      Progress progress = stopped ? Progress.NONE : step(replica, state);
      long backlog =
          stopped
              ? waited(state, replica.state().clock())
              : progress.more() ? progress.lagMicros() : 0;
      if (backlog >= BEHIND_SECONDS * 1_000_000) {
        String detail =
            "purging of %s is over %d s behind"
                .formatted(state.definition().name(), BEHIND_SECONDS);
        concerns.add(new Concern(new Warning("purge-behind", detail), 0, 0));
      }
      lag = Math.max(lag, backlog);
      all = all.plus(progress);
      if (concerns.size() == earlier) {
        rest(state, replica.state().clock());
      }
    }
    if (!stopped) {
      waitingSince.clear();
    }
    holdLimit.retain(expiries.keySet());
    warn(concerns);
    lagMicros = lag;
    lastRoundNanos = nanoTime() - start;
    throttle.spend(all.rows());
    if (!all.more()) {
      throttle.dropCredit(); // Credit lasts only until purging has caught up with the writes.
    }
    // A trickle of writes is left to gather.
    return all.more() ? 0 : all.rows() > 1000 ? BUSY_MILLIS : IDLE_MILLIS;
  }

  /** The datastores that have changed since the last round, or whose time has come. */
  private List<DatastoreState> due(ShardState state) {
    for (SharedMap.Change<Long, DatastoreState> change : state.changesSince(seen)) {
      Set<Long> gone = settled(change.before());
      gone.removeAll(settled(change.after()));
      gone.forEach(expiries::remove);
      dueAt.compute(change.key(), (_, _) -> change.after() == null ? null : 0L);
    }
    seen = state;
    return dueAt.entrySet().stream()
        .filter(it -> it.getValue() <= state.clock())
        .map(it -> state.datastore(it.getKey()))
        .toList();
  }

  private static Set<Long> settled(@Nullable DatastoreState state) {
    Set<Long> ids = new HashSet<>();
    if (state != null) {
      state.parts().stream().filter(PartitionState::settled).forEach(it -> ids.add(it.id()));
    }
    return ids;
  }

  /** Leaves a datastore alone for as long as it can have no work. */
  private void rest(DatastoreState state, long now) {
    if (!Expiry.hasWork(state, now, this::expiryOf)) {
      long until =
          LongStream.concat(
                  Trimming.of(state).stream().mapToLong(rule -> rule.restsUntil(state)),
                  state.parts().stream()
                      .filter(PartitionState::settled)
                      .mapToLong(it -> expiryOf(it).restsUntil()))
              .min()
              .orElse(Long.MAX_VALUE);
      dueAt.compute(state.definition().id(), (_, _) -> until == Long.MAX_VALUE ? null : until);
    }
  }

  /** How long to wait before the next round, given the time and the writes since the last. */
  private long throttleMillis(ShardReplica replica, long rate) {
    double allowed = (double) (replica.traffic().latencyRaised() ? Math.max(1, rate / 4) : rate);
    long now = nanoTime();
    long writes = replica.store().memory().appended();
    throttle.waitNanos(allowed, now); // Time pays first, since unlike credit it is not saved up.
    throttle.credit((double) ROWS_PER_WRITE * Math.max(0, writes - creditedWrites));
    creditedWrites = writes;
    return throttle.waitNanos(allowed, now) / 1_000_000;
  }

  private Progress step(ShardReplica replica, DatastoreState state) {
    long start = nanoTime();
    Progress trimmed =
        Trimming.of(state).stream()
            .map(rule -> rule.step(replica, state))
            .reduce(Progress.NONE, Progress::plus);
    Progress expired = Expiry.step(replica, state, this::expiryOf);
    long end = nanoTime();
    // The other datastores take their turns too before this one's next.
    long took = Math.max(end - start, lastRoundNanos);
    double bearable =
        Math.min(
            WriteBackpressure.bearable(trimmed, took), WriteBackpressure.bearable(expired, took));
    replica.store().pace().limit(state.definition().id(), bearable, end);
    return trimmed.plus(expired).plus(holdLimit.step(replica, state, this::expiryOf));
  }

  /** For how long a datastore has had something to look at while purging is stopped. */
  private long waited(DatastoreState state, long now) {
    return Trimming.of(state).stream().anyMatch(rule -> rule.hasWork(state, now))
            || Expiry.hasWork(state, now, this::expiryOf)
        ? now - waitingSince.computeIfAbsent(state.definition().id(), _ -> now)
        : 0;
  }

  private static long nanoTime() {
    return Environment.current().nanoTime();
  }

  private Expiry expiryOf(PartitionState partition) {
    return expiries.computeIfAbsent(partition.id(), _ -> new Expiry());
  }

  private void warn(Set<Concern> concerns) {
    warnAt.keySet().retainAll(concerns);
    warnings =
        concerns.stream()
            .filter(it -> warnAt.computeIfAbsent(it, _ -> Deadline.inMillis(HELD_MILLIS)).passed())
            .map(Concern::warning)
            .distinct()
            .toList();
  }

  /** The holds that keep something in the partition from being purged. */
  private List<Concern> holds(DatastoreState state, PartitionState partition, long now) {
    long lowest = partition.lowestHold();

    boolean held =
        expiryOf(partition).held(partition)
            || Trimming.of(state).stream().anyMatch(rule -> rule.held(partition, now));
    if (!held && !expiryOf(partition).heldAsPrevious(partition, now)) {
      return List.of();
    }
    long hold = held ? lowest : partition.lowestPredecessorHold();
    return partition.notes().entrySet().stream()
        .filter(note -> note.getValue().hold() == hold)
        .map(note -> note.getKey().replaceFirst("^([^/]*)/([^/]*).*", "$1 $2"))
        .map(holder -> "purging of %s waits for %s".formatted(state.definition().name(), holder))
        .map(detail -> new Concern(new Warning("purge-held", detail), partition.id(), hold))
        .toList();
  }
}
