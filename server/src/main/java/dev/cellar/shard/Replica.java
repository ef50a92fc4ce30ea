package dev.cellar.shard;

import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Report;
import dev.cellar.cell.CellarException;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Group;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.Member;
import dev.cellar.storage.Database;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** This node's open copy of a shard: where reads and operations enter. */
public final class Replica {
  /** Shorter than a router's patience, so that the router hears why. */
  private static final long DECIDE_MILLIS = 7000;

  private final Database database;
  private final ShardStore store;
  private final Group group;
  private final CopyDonor donor;
  private final NodeClock nodeClock;
  private final BooleanSupplier vouched;
  private final Traffic traffic = new Traffic();
  private volatile @Nullable Reign reign;

  private record Reign(Sequencer sequencer, ShardClock clock) {}

  Replica(
      Database database,
      ShardStore store,
      Group group,
      NodeClock nodeClock,
      BooleanSupplier vouched) {
    this.database = database;
    this.store = store;
    this.group = group;
    this.nodeClock = nodeClock;
    this.vouched = vouched;
    donor = new CopyDonor(database, store, group);
  }

  public GroupId id() {
    return group.id();
  }

  /** The state after the last applied entry. Unless a lease says so, it may be out of date. */
  public ShardState state() {
    return store.state();
  }

  public Traffic traffic() {
    return traffic;
  }

  /** Whether it believes that it leads. Only {@link #read} and {@link #submit} are sure. */
  public boolean leading() {
    return reign != null;
  }

  /** Sends the caller to the leader, unless this node believes that it leads. */
  public void requireLeading() {
    reign();
  }

  /** The shard's time as it really is, which is a little ahead of the committed clock. */
  public long estimatedClock() {
    return estimate(store.latest());
  }

  /** Waits until the state passes a quick test, or this node stops leading. */
  public boolean await(Predicate<ShardState> test, Deadline deadline) {
    return store.changed().await(() -> test.test(store.state()) || reign == null, deadline);
  }

  /** Has the leader's sequencer decide an operation, and waits until that is accepted. */
  public <R> R submit(Operation<R> operation) {
    long start = System.nanoTime();
    R result = reign().sequencer.submit(operation, Deadline.inMillis(DECIDE_MILLIS));
    traffic.recordWrite(System.nanoTime() - start);
    return result;
  }

  /** The same for a write with a request id, which a node took from its client at that time. */
  public <R> R submit(Operation<R> write, long admitted) {
    return submit(new Timely<>(write, admitted, nodeClock));
  }

  /** Runs a read, which must have no effects, since it may be run twice. */
  public <R> R read(Consistency consistency, Function<View, R> read) {
    if (consistency == Consistency.STALE && canServeStale()) {
      ShardStore.Latest latest = store.latest();
      long now = estimate(latest);
      return checked(latest, read.apply(new View(store, database, latest, consistency, now, now)));
    }
    Reign current = reign();
    if (!current.sequencer.holdsLease()) {
      tick();
    }
    ShardStore.Latest latest = store.latest();
    long committed = latest.checkpoint().state().clock();
    View view =
        new View(store, database, latest, consistency, committed, current.clock.after(committed));
    R result = read.apply(view);
    if (view.clockTooOld()) {
      tick();
      latest = store.latest();
      committed = latest.checkpoint().state().clock();
      result = read.apply(new View(store, database, latest, consistency, committed, committed));
    }
    return checked(latest, result);
  }

  /** Runs a read on whatever this replica has, for callers that judge its freshness themselves. */
  <R> R readAsIs(Function<View, R> read) {
    ShardStore.Latest latest = store.latest();
    long now = latest.checkpoint().state().clock();
    return checked(
        latest, read.apply(new View(store, database, latest, Consistency.STALE, now, now)));
  }

  ShardStore store() {
    return store;
  }

  Group group() {
    return group;
  }

  CopyDonor donor() {
    return donor;
  }

  /** Starts and ends the sequencer as leadership comes and goes. */
  void followLeadership() {
    Member member = group.member();
    Reign current = reign;
    long term = member == null ? 0 : member.term();
    // Reading the term on both sides shows that it leads in this very term.
    boolean leads = member != null && member.leading() && member.term() == term;
    if (current != null
        && leads
        && current.sequencer.term() == term
        && !current.sequencer.ended()) {
      return;
    }
    abdicate();
    if (member != null && leads) {
      Deadline first =
          current != null && current.sequencer.term() == term
              ? current.sequencer.firstProposal()
              : Deadline.inMillis(Sequencer.FIRST_PROPOSAL_MILLIS);
      ShardClock clock =
          new ShardClock(nodeClock, state().clock() == 0 ? 0 : estimate(store.latest()));
      store.leading(true);
      reign =
          new Reign(
              new Sequencer(
                  term,
                  member::proposeOnThisThread,
                  state(),
                  new Pending(store.heads(), database),
                  clock,
                  first),
              clock);
    }
  }

  /** Finishes the writes in flight and passes leadership on, if there is anyone to take it. */
  void handOver() {
    Member member = group.member();
    abdicate();
    if (member != null && member.leading()) {
      member.handOver();
    }
  }

  Report.Replica report() {
    Member member = group.member();
    boolean leads = leading();
    Report.Role role =
        leads
            ? Report.Role.LEADER
            : member != null
                ? Report.Role.FOLLOWER
                : group.standingBy() ? Report.Role.STANDBY : Report.Role.COPYING;
    return new Report.Replica(
        id().name(),
        id().generation(),
        role,
        member == null ? store.applied().term() : member.term(),
        store.applied().index(),
        state().clock(),
        member == null ? List.of() : member.voters(),
        leads ? traffic.report(state()) : List.of());
  }

  void close() {
    handOver();
    donor.close();
    group.close();
    store.close();
  }

  private void abdicate() {
    Reign current = reign;
    reign = null;
    if (current != null) {
      current.sequencer.close();
      store.leading(false);
      store.changed().raise();
    }
  }

  private Reign reign() {
    Reign current = reign;
    if (current == null) {
      throw group.notLeader();
    }
    return current;
  }

  /** Commits an empty batch, which renews the lease and the clock. */
  private void tick() {
    reign().sequencer.submit(Draft::now, Deadline.inMillis(DECIDE_MILLIS));
  }

  private boolean canServeStale() {
    return store.failure() == null
        && vouched.getAsBoolean()
        && (group.member() != null || group.standingBy());
  }

  /** The committed clock plus the time since it arrived, which is never ahead of the leader. */
  private static long estimate(ShardStore.Latest latest) {
    return latest.checkpoint().state().clock() + (System.nanoTime() - latest.atNanos()) / 1000;
  }

  /** Rows are deleted only after their handover is applied, so this shows that none were. */
  private <R> R checked(ShardStore.Latest start, R result) {
    if (store.latest().handovers() != start.handovers()) {
      throw CellarException.unavailable("partitions changed hands during the read");
    }
    return result;
  }
}
