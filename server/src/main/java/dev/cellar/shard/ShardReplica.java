package dev.cellar.shard;

import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.NodeReport;
import dev.cellar.error.ProblemException;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.ReplicatedLog;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.LeaseTerms;
import dev.cellar.shard.sequencer.MaxAgeCheck;
import dev.cellar.shard.sequencer.PendingWrites;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.shard.sequencer.ShardClock;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Blocked;
import dev.cellar.shard.state.ShardState;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.shard.store.SnapshotSender;
import dev.cellar.sql.LargeReads;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** This node's open copy of a shard: where reads and operations enter. */
public final class ShardReplica {
  /** Shorter than a router's patience, so that the router hears why. */
  private static final long DECIDE_MILLIS = 7000;

  /** A clock never goes back, so a longer jump would make cells expire and leases lapse early. */
  public static final long MAX_AHEAD_MICROS = 10_000_000;

  /** How far ahead of the present a reader can take the clock. It waits for any later time. */
  private static final long LEEWAY_MICROS = 10_000;

  /** Shorter than a router's patience, which must outlast the wait. */
  private static final long MAX_EARLY_MICROS = 5_000_000;

  /** After this long the caller is told, and its router asks again. */
  private static final long EARLY_WAIT_MILLIS = 500;

  /** How long a call waits for a hand-over, or for this node's first entry as leader. */
  private static final long CHANGE_WAIT_MILLIS = 250;

  private final ShardStore store;
  private final ReplicatedLog group;
  private final SnapshotSender donor;
  private final NodeClock nodeClock;
  private final LeaseTerms lease;
  private final BooleanSupplier vouched;
  private final LoadTracker traffic = new LoadTracker();
  private final LockWaits waits;
  private volatile @Nullable Leadership leadership;

  /** Whether it is about to lead, or about to know its successor. */
  private volatile boolean changing;

  private record Leadership(Sequencer sequencer, ShardClock clock) {}

  ShardReplica(
      ShardStore store,
      ReplicatedLog group,
      NodeClock nodeClock,
      LeaseTerms lease,
      BooleanSupplier vouched) {
    this.lease = lease;

    this.store = store;
    this.group = group;
    this.nodeClock = nodeClock;
    this.vouched = vouched;
    donor = new SnapshotSender(store, group);
    waits = new LockWaits(store, this::leading);
  }

  public GroupId id() {
    return group.id();
  }

  /** The state after the last applied entry. Unless a lease says so, it may be out of date. */
  public ShardState state() {
    return store.state();
  }

  public LockWaits waits() {
    return waits;
  }

  public LoadTracker traffic() {
    return traffic;
  }

  /** Whether it believes that it leads. Only {@link #read} and {@link #submit} are sure. */
  public boolean leading() {
    return leadership != null;
  }

  /** Sends the caller to the leader, unless this node believes that it leads. */
  public void requireLeading() {
    leadership();
  }

  /** The shard's time as it really is, which is a little ahead of the committed clock. */
  public long estimatedClock() {
    return estimate(store.latest());
  }

  /** Waits until the state passes a quick test, or this node stops leading. */
  public boolean await(Predicate<ShardState> test, Deadline deadline) {
    return store.changed().await(() -> test.test(store.state()) || leadership == null, deadline);
  }

  /** Has the leader's sequencer decide an operation, and waits until that is accepted. */
  public <R> R submit(ShardOperation<R> operation) {
    return submit(operation, () -> {});
  }

  /** The same for a write with a request id, which a node took from its client at that time. */
  public <R> R submit(ShardOperation<R> write, long admitted) {
    return submit(write, () -> MaxAgeCheck.check(admitted, nodeClock.agreedMicros()));
  }

  private <R> R submit(ShardOperation<R> operation, Runnable check) {
    try {
      return submitOnce(operation, check);
    } catch (Blocked blocked) {
      return waits.retry(blocked, () -> submitOnce(operation, check));
    }
  }

  private <R> R submitOnce(ShardOperation<R> operation, Runnable check) {
    long start = Environment.current().nanoTime();
    R result = leadership().sequencer.submit(operation, check, Deadline.inMillis(DECIDE_MILLIS));
    traffic.recordWrite(Environment.current().nanoTime() - start);
    return result;
  }

  /**
   * Decides an operation with a sequencer that has no log, so nothing comes of it. Any replica may,
   * to load the code that it will need as a leader.
   */
  public void dryRun(ShardOperation<?> operation) {
    try (Sequencer unlogged =
        new Sequencer(
            0,
            _ -> CompletableFuture.completedFuture(true),
            state(),
            new PendingWrites(store),
            new ShardClock(nodeClock, 0),
            lease.leaseMillis(),
            Deadline.inMillis(0))) {
      var _ = unlogged.submit(operation, Deadline.inMillis(DECIDE_MILLIS));
    }
  }

  /** Runs a read, which must have no effects, since it may be run again. */
  public <R> R read(ReadConsistency consistency, Function<ReadView, R> read) {
    try {
      return readOnce(consistency, read);
    } catch (Blocked blocked) {
      long begun = state().clock();
      return waits.retry(
          blocked, () -> readOnce(consistency, view -> read.apply(view.begunAt(begun))));
    }
  }

  private <R> R readOnce(ReadConsistency consistency, Function<ReadView, R> read) {
    return LargeReads.waitingOutside(() -> readNow(consistency, read));
  }

  private <R> R readNow(ReadConsistency consistency, Function<ReadView, R> read) {
    if (consistency == ReadConsistency.STALE && canServeStale()) {
      return readAt(ShardReplica::estimate, consistency, read);
    }
    Leadership current = leadership();
    if (!current.sequencer.holdsLease()) {
      tick();
    }
    ShardStore.Latest latest = store.latest();
    long committed = latest.clock();
    ReadView view =
        new ReadView(store, latest, consistency, committed, current.clock.after(committed));
    R result = read.apply(view);
    if (view.clockTooOld()) {
      tick();
      return readAt(ShardStore.Latest::clock, consistency, read);
    }
    return checked(latest, result);
  }

  /**
   * Runs a read of some keys at a snapshot, which {@link ReadView#snapshot} gives fixed. One that
   * is not fixed yet is refused unless this shard has all the keys.
   */
  public <R> R read(
      ReadConsistency consistency,
      long datastore,
      KeyRange keys,
      Snapshot wanted,
      Function<ReadView, R> read) {
    if (wanted.equals(Snapshot.NONE)) {
      return read(consistency, read);
    }
    reach(wanted.time());
    return read(
        consistency,
        view -> {
          R result = read.apply(view.at(datastore, keys.tokens(), wanted));
          view.checkNotPurged(datastore, keys.tokens());
          return result;
        });
  }

  /**
   * Commits the clock up to a time, so that no later write falls at or before it. Readers choose
   * the time, so it waits for one in the future. A follower that has not got there sends the caller
   * to the leader.
   */
  public void reach(long time) {
    if (time <= store.latest().clock()) {
      return;
    }
    long early = time - leadership().clock.after(0);
    if (early > MAX_EARLY_MICROS && !nodeClock.trusted()) {
      // After a restart the shard's time can trail by the outage, until the clocks are compared.
      throw ProblemException.unavailable("the shard's leader is not sure of the time yet");
    }
    if (early > MAX_EARLY_MICROS) {
      throw ProblemException.badRequest(
          "the time to read as of is more than 5 s ahead of the cluster's clock");
    }
    if (early > LEEWAY_MICROS) {
      Deadline due = Deadline.inNanos(early * 1000);
      due.pause(EARLY_WAIT_MILLIS);
      if (!due.passed()) {
        throw ProblemException.unavailable("the time to read as of has not come yet");
      }
    }
    leadership()
        .sequencer
        .submit(
            context -> {
              context.advanceClock(time);
              return true;
            },
            Deadline.inMillis(DECIDE_MILLIS));
  }

  /** The time up to which this replica would {@link #reach} without waiting. */
  public long present() {
    Leadership current = leadership;
    long committed = state().clock();
    return current == null
        ? committed
        : Math.max(committed, current.clock.after(0) + LEEWAY_MICROS);
  }

  /** Runs a read on whatever this replica has, for callers that judge its freshness themselves. */
  public <R> R readAsIs(Function<ReadView, R> read) {
    return readAt(ShardStore.Latest::clock, ReadConsistency.STALE, read);
  }

  public ShardStore store() {
    return store;
  }

  ReplicatedLog group() {
    return group;
  }

  public SnapshotSender donor() {
    return donor;
  }

  /** Starts and ends the sequencer as leadership comes and goes. */
  void followLeadership(boolean elected) {
    replaceSequencer();
    changing(elected && leadership == null);
  }

  private void changing(boolean now) {
    if (changing != now) {
      changing = now;
      store.changed().raise();
    }
  }

  private void replaceSequencer() {
    ReplicatedLog.Member member = group.member();
    Leadership current = leadership;
    long term = member == null ? 0 : member.term();
    // Reading the term on both sides shows that it leads in this very term.
    boolean leads = member != null && member.leading() && member.term() == term;
    if (current != null
        && leads
        && current.sequencer.term() == term
        && !current.sequencer.ended()) {
      return;
    }
    stepDown();
    if (member != null && leads) {
      Deadline first =
          current != null && current.sequencer.term() == term
              ? current.sequencer.firstProposal()
              : Deadline.inMillis(store.surrendered() ? 0 : lease.waitMillis());
      ShardClock clock =
          new ShardClock(nodeClock, state().clock() == 0 ? 0 : estimate(store.latest()));
      store.leading(true);
      PendingWrites pending = new PendingWrites(store);
      Sequencer sequencer =
          new Sequencer(term, member, state(), pending, clock, lease.leaseMillis(), first);
      leadership = new Leadership(sequencer, clock);
    }
  }

  /** Finishes the writes in flight and passes leadership on, if there is anyone to take it. */
  void handOver() {
    ReplicatedLog.Member member = group.member();
    Leadership current = leadership;
    changing(current != null);
    try {
      if (current != null) {
        current.sequencer.surrender();
      }
      stepDown();
      if (member != null && member.leading()) {
        member.handOver();
      }
    } finally {
      changing(false);
    }
  }

  NodeReport.Replica report() {
    ReplicatedLog.Member member = group.member();
    boolean leads = leading();
    NodeReport.Role role =
        leads
            ? NodeReport.Role.LEADER
            : member != null
                ? NodeReport.Role.FOLLOWER
                : group.standingBy() ? NodeReport.Role.STANDBY : NodeReport.Role.COPYING;
    return new NodeReport.Replica(
        id().name(),
        id().generation(),
        role,
        member == null ? store.applied().term() : member.term(),
        store.applied().index(),
        state().clock(),
        member == null ? List.of() : member.voters(),
        leads ? traffic.report(state()) : Map.of());
  }

  void close() {
    handOver();
    donor.close();
    group.close();
    store.close();
  }

  private void stepDown() {
    Leadership current = leadership;
    leadership = null;
    if (current != null) {
      current.sequencer.close();
      store.leading(false);
      store.changed().raise();
    }
  }

  /**
   * Waiting for a change of leader ends sooner than retries would, and leaves it the processors.
   */
  private Leadership leadership() {
    if (leadership == null && changing) {
      store.changed().await(() -> !changing, Deadline.inMillis(CHANGE_WAIT_MILLIS));
    }
    Leadership current = leadership;
    if (current == null) {
      throw group.notLeader();
    }
    return current;
  }

  /** Commits an empty batch, which renews the lease and the clock. */
  private void tick() {
    leadership().sequencer.submit(DecisionContext::now, Deadline.inMillis(DECIDE_MILLIS));
  }

  private <R> R readAt(
      ToLongFunction<ShardStore.Latest> time,
      ReadConsistency consistency,
      Function<ReadView, R> read) {
    ShardStore.Latest latest = store.latest();
    long now = time.applyAsLong(latest);
    return checked(latest, read.apply(new ReadView(store, latest, consistency, now, now)));
  }

  private boolean canServeStale() {
    return store.failure() == null
        && vouched.getAsBoolean()
        && (group.member() != null || group.standingBy());
  }

  /** The committed clock plus the time since it arrived, which is never ahead of the leader. */
  private static long estimate(ShardStore.Latest latest) {
    return latest.clock() + (Environment.current().nanoTime() - latest.atNanos()) / 1000;
  }

  /** Rows are deleted only after their handover is applied, so this shows that none were. */
  private <R> R checked(ShardStore.Latest start, R result) {
    if (store.latest().handovers() != start.handovers()) {
      throw ProblemException.unavailable("partitions changed hands during the read");
    }
    return result;
  }
}
