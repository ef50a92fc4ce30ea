package dev.cellar.shard.retention;

import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Warning;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.PurgeStep.Progress;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Throttle;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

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
  private static final long BEHIND_MICROS = 30_000_000;

  private record StalledHold(long hold, Deadline warnAt) {}

  private final ClusterDirectory directory;
  private final NodeClock clock;
  private final Loop loop;
  private final Map<Long, Expiry> expiries = new HashMap<>();
  private final Map<Long, StalledHold> stalledHolds = new HashMap<>();
  private volatile List<Warning> warnings = List.of();
  private final Map<Long, Deadline> behindSince = new HashMap<>();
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
    retain(List.of());
    warnings = List.of();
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
    Set<Warning> found = new LinkedHashSet<>();
    Progress all = Progress.NONE;
    long lag = 0;
    for (DatastoreState holding : replica.state().holdings().values()) {
      holding.parts().stream()
          .filter(PartitionState::settled)
          .forEach(part -> warnOfHolds(holding.definition(), part, found));
      Progress progress = stopped ? Progress.NONE : step(replica, holding);
      long backlog =
          stopped
              ? waited(holding, replica.state().clock())
              : progress.more() ? progress.lagMicros() : 0;
      warnOfBacklog(holding.definition(), backlog, found);
      lag = Math.max(lag, backlog);
      all = all.plus(progress);
    }
    if (!stopped) {
      waitingSince.clear();
    }
    retain(replica.state().holdings().values());
    warnings = List.copyOf(found);
    lagMicros = lag;
    lastRoundNanos = nanoTime() - start;
    throttle.spend(all.rows());
    if (!all.more()) {
      throttle.dropCredit(); // Credit lasts only until purging has caught up with the writes.
    }
    // A trickle of writes is left to gather.
    return all.more() ? 0 : all.rows() > 1000 ? BUSY_MILLIS : IDLE_MILLIS;
  }

  /** How long to wait before the next round, given the time and the writes since the last. */
  private long throttleMillis(ShardReplica replica, long rate) {
    double allowed = (double) (replica.traffic().latencyRaised() ? Math.max(1, rate / 4) : rate);
    long now = nanoTime();
    long writes = replica.store().appended();
    throttle.waitNanos(allowed, now); // Time pays first, since unlike credit it is not saved up.
    throttle.credit((double) ROWS_PER_WRITE * Math.max(0, writes - creditedWrites));
    creditedWrites = writes;
    return throttle.waitNanos(allowed, now) / 1_000_000;
  }

  private Progress step(ShardReplica replica, DatastoreState holding) {
    long start = nanoTime();
    Progress trimmed = Trimming.step(replica, holding);
    Progress expired = Expiry.step(replica, holding, this::expiryOf);
    long end = nanoTime();
    // The other datastores take their turns too before this one's next.
    long took = Math.max(end - start, lastRoundNanos);
    replica
        .store()
        .pace()
        .limit(
            holding.definition().id(),
            Math.min(
                WriteBackpressure.bearable(trimmed, took),
                WriteBackpressure.bearable(expired, took)),
            end);
    return trimmed.plus(expired);
  }

  /** For how long a datastore has had something to look at while purging is stopped. */
  private long waited(DatastoreState holding, long now) {
    return Trimming.hasWork(holding) || Expiry.hasWork(holding, now, this::expiryOf)
        ? now - waitingSince.computeIfAbsent(holding.definition().id(), _ -> now)
        : 0;
  }

  private static long nanoTime() {
    return Environment.current().nanoTime();
  }

  private Expiry expiryOf(PartitionState part) {
    return expiries.computeIfAbsent(part.id(), _ -> new Expiry());
  }

  /** Forgets all but these datastores, and their partitions that are at rest. */
  private void retain(Collection<DatastoreState> holdings) {
    Set<Long> settled =
        holdings.stream()
            .flatMap(holding -> holding.parts().stream())
            .filter(PartitionState::settled)
            .map(PartitionState::id)
            .collect(Collectors.toSet());
    expiries.keySet().retainAll(settled);
    stalledHolds.keySet().retainAll(settled);
    Set<Long> ids = holdings.stream().map(it -> it.definition().id()).collect(Collectors.toSet());
    behindSince.keySet().retainAll(ids);
    waitingSince.keySet().retainAll(ids);
  }

  private void warnOfBacklog(DatastoreDefinition definition, long lag, Set<Warning> found) {
    if (lag < BEHIND_MICROS) {
      behindSince.remove(definition.id());
    } else if (behindSince
        .computeIfAbsent(definition.id(), _ -> Deadline.inMillis(HELD_MILLIS))
        .passed()) {
      found.add(
          new Warning(
              "purge-behind",
              "purging of %s is over %d s behind"
                  .formatted(definition.name(), BEHIND_MICROS / 1_000_000)));
    }
  }

  private void warnOfHolds(
      DatastoreDefinition definition, PartitionState part, Set<Warning> found) {
    int keep = definition.settings().keepVersions();
    Expiry expiry = expiryOf(part);
    long hold = part.lowestHold();
    if (expiry.held(part) || (keep > 0 && hold < part.extent().lastPosition())) {
      StalledHold since =
          stalledHolds.compute(
              part.id(),
              (_, old) ->
                  old != null && old.hold == hold
                      ? old
                      : new StalledHold(hold, Deadline.inMillis(HELD_MILLIS)));
      if (since.warnAt.passed()) {
        part.notes().entrySet().stream()
            .filter(note -> note.getValue().hold() == hold)
            .forEach(note ->
                found.add(
                    new Warning(
                        "purge-held",
                        "purging of %s waits for %s"
                            .formatted(
                                definition.name(),
                                note.getKey().replaceFirst("^([^/]*)/([^/]*).*", "$1 $2")))));
      }
    } else {
      stalledHolds.remove(part.id());
    }
  }
}
