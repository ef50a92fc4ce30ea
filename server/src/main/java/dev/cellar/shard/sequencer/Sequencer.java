package dev.cellar.shard.sequencer;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.raft.ReplicatedLog;
import dev.cellar.shard.retention.Format1Expiry;
import dev.cellar.shard.state.BatchCodec;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.EffectBatch;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Blocking;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.Loop;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A leader's one thread of decisions. It gathers the waiting operations into a batch, proposes
 * their effects, and answers them when that batch is accepted. It ends at the first batch that is
 * not; a new sequencer then starts from the last one that was.
 *
 * <p>Each accepted batch renews the read lease: see {@link LeaseTerms}.
 */
public final class Sequencer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Sequencer.class);
  private static final int MAX_IN_FLIGHT = 2;

  /** An entry costs as much as dozens of small writes, so those wait for the batch in flight. */
  private static final long WORTH_OVERLAPPING_BYTES = 64 << 10;

  private static final long BATCH_BYTES = 1 << 20;
  private static final long MAX_QUEUED_BYTES = 48 << 20;

  /** The largest operations still leave room in the queue for small ones. */
  private static final long MAX_TICKET_BYTES = 32 << 20;

  private static final long TICK_MILLIS = 1000;
  private static final long CLOSE_MILLIS = 500;
  private static final AtomicLong COUNTER = new AtomicLong();
  private static final Problem ENDED =
      new Problem(ErrorCode.NOT_LEADER, "the shard's leader is changing");

  /** An operation and the caller that waits for it. */
  private static final class Ticket<R> {
    final ShardOperation<R> operation;
    final Runnable check;
    final long bytes;
    final List<ShardOperation.Lookup> lookups;
    final CompletableFuture<R> answer = new CompletableFuture<>();
    final AtomicBoolean taken = new AtomicBoolean();
    Runnable deliver = () -> {};
    boolean wrote;

    Ticket(ShardOperation<R> operation, Runnable check) {
      this.operation = operation;
      this.check = check;
      bytes = Math.min(operation.bytes(), MAX_TICKET_BYTES);
      lookups = operation.lookups();
    }

    /** Returns whether the context's effects stand. */
    boolean decide(DecisionContext context) {
      try {
        check.run();
        R result = operation.decide(context);
        var _ = context.state(); // Effects that do not fit it must fail this operation alone.
        deliver = () -> answer.complete(result);
        wrote = !context.effects().isEmpty();
        return true;
      } catch (RuntimeException e) {
        deliver = () -> answer.completeExceptionally(e);
        return false;
      }
    }
  }

  private final long term;
  private final ReplicatedLog.Proposer log;
  private final ShardClock clock;
  private final PendingWrites pending;
  private final Prefetcher<Ticket<?>> prefetcher;
  private final Deadline firstProposal;
  private final Loop loop = new Loop("sequencer", this::step);
  private final Deque<Ticket<?>> queue = new ConcurrentLinkedDeque<>();
  private final AtomicLong queuedBytes = new AtomicLong();
  private final AtomicInteger queued = new AtomicInteger();
  private final GroupCommit group = new GroupCommit();
  private final AtomicInteger inFlight = new AtomicInteger();
  private final AtomicLong acceptedCounter = new AtomicLong();
  private final ReadLease lease;
  private ShardState state;
  private Deadline nextTick = Deadline.inMillis(0);
  private volatile boolean lastHadEffects;
  private volatile boolean renewalWanted;
  private volatile boolean ended;
  private volatile boolean surrendering;
  private final CompletableFuture<Boolean> lastBatch = new CompletableFuture<>();

  /** {@code state} must have every entry of earlier terms. */
  public Sequencer(
      long term,
      ReplicatedLog.Proposer log,
      ShardState state,
      PendingWrites pending,
      ShardClock clock,
      long leaseMillis,
      Deadline firstProposal) {
    this.term = term;
    this.log = log;
    this.state = state;
    this.pending = pending;
    prefetcher = new Prefetcher<>(pending.stored(), this::hasRoom, this::enqueue, this::fail);
    this.clock = clock;
    this.firstProposal = firstProposal;
    lease = new ReadLease(leaseMillis, Environment.current()::nanoTime, Environment.current());
    if (Format1Expiry.unfixed(state)) {
      Ticket<Boolean> first = new Ticket<>(new Format1Expiry(), () -> {});
      queuedBytes.addAndGet(first.bytes);
      queued.incrementAndGet();
      queue.add(first);
    }
    prefetcher.start();
    loop.start();
  }

  public long term() {
    return term;
  }

  public boolean ended() {
    return ended;
  }

  public Deadline firstProposal() {
    return firstProposal;
  }

  /** Whether this leader may answer reads from its own state. Asking keeps the lease renewed. */
  public boolean holdsLease() {
    long left = lease.nanosLeft();
    if (left > 0 && left < lease.nanos() / 2 && !renewalWanted) {
      renewalWanted = true;
      loop.wake();
    }
    return left > 0 && !surrendering;
  }

  /** Decides the operation and waits until its batch is accepted. */
  public <R> R submit(ShardOperation<R> operation, Deadline deadline) {
    return submit(operation, () -> {}, deadline);
  }

  /** The same with a check that runs just before the decision, and refuses by throwing. */
  public <R> R submit(ShardOperation<R> operation, Runnable check, Deadline deadline) {
    Blocking.expect();
    Ticket<R> ticket = new Ticket<>(operation, check);
    if (queuedBytes.addAndGet(ticket.bytes) > MAX_QUEUED_BYTES) {
      queuedBytes.addAndGet(-ticket.bytes);
      throw new ProblemException(
          ErrorCode.OVERLOADED, "the shard has more writes waiting than it can take");
    }
    prefetcher.add(ticket, ticket.lookups);
    if (ended) {
      turnAwayQueued();
    }
    R result =
        deadline
            .await(ticket.answer)
            .orElseThrow(() ->
                ticket.taken.compareAndSet(false, true)
                    ? ProblemException.unavailable(
                        "the shard is too slow, or lacks a majority of its voters")
                    : new ProblemException(
                        ErrorCode.OUTCOME_UNKNOWN,
                        "a majority of the shard's voters did not answer in time"));
    if (ticket.wrote) {
      WriteDoubt.note();
    }
    return result;
  }

  /**
   * Stops serving reads, and commits a last batch that says so. It does nothing during the wait for
   * an earlier leader's lease, which a successor would then skip too.
   */
  public void surrender() {
    if (firstProposal.passed() && !ended) {
      surrendering = true;
      loop.wake();
      Deadline.inMillis(CLOSE_MILLIS).await(lastBatch);
    }
  }

  /** Takes no more operations, and gives those in flight a moment to be answered. */
  @Override
  public void close() {
    // The thread is neither joined nor interrupted: a frozen database could hold it, and its
    // batches are harmless.
    end();
    for (Deadline deadline = Deadline.inMillis(CLOSE_MILLIS);
        inFlight.get() > 0 && !deadline.passed(); ) {
      deadline.pause(1);
    }
  }

  private boolean hasRoom() {
    int batches = inFlight.get();
    return batches == 0
        || (batches < MAX_IN_FLIGHT
            && (!lastHadEffects || queuedBytes.get() >= WORTH_OVERLAPPING_BYTES));
  }

  private boolean worthProposing(int waiting) {
    return queuedBytes.get() >= WORTH_OVERLAPPING_BYTES || group.enough(waiting);
  }

  private void enqueue(List<Ticket<?>> tickets) {
    queue.addAll(tickets);
    int waiting = queued.addAndGet(tickets.size());
    if (ended) {
      turnAwayQueued();
    } else if (hasRoom() && (waiting <= tickets.size() || worthProposing(waiting))) {
      loop.wake();
    }
  }

  private void fail(Ticket<?> ticket, RuntimeException reason) {
    queuedBytes.addAndGet(-ticket.bytes);
    ticket.answer.completeExceptionally(reason);
  }

  private void end() {
    ended = true;
    loop.stop();
    lastBatch.complete(true);
    turnAwayQueued();
  }

  private void turnAwayQueued() {
    prefetcher.stop(ENDED.exception());
    for (Ticket<?> ticket; (ticket = queue.poll()) != null; ) {
      ticket.answer.completeExceptionally(ENDED.exception());
    }
  }

  private long step() {
    if (!firstProposal.passed()) {
      return firstProposal.millisLeft();
    }
    if (surrendering) {
      propose(new ArrayDeque<>(), true);
      end();
      return 0;
    }
    if (!hasRoom()) {
      return TICK_MILLIS;
    }
    if (queue.isEmpty() && !renewalWanted && !nextTick.passed()) {
      return nextTick.millisLeft();
    }
    boolean urgent = renewalWanted || queuedBytes.get() >= WORTH_OVERLAPPING_BYTES;
    long nanos =
        group.nanosLeft(
            urgent ? Integer.MAX_VALUE : queued.get(), Environment.current().nanoTime());
    if (nanos > 0) {
      return Math.ceilDiv(nanos, 1_000_000);
    }
    Deque<Ticket<?>> round = gather();
    List<ShardOperation.Lookup> lookups = new ArrayList<>();
    round.forEach(ticket -> lookups.addAll(ticket.lookups));
    try {
      pending.prepare(acceptedCounter.get(), state, lookups);
      propose(round, false);
    } catch (ProblemException e) {
      round.forEach(ticket -> ticket.answer.completeExceptionally(e)); // The look-ups failed.
      round.clear();
    } catch (RuntimeException e) {
      LOG.error("the sequencer failed", e);
      end();
    }
    // What did not fit goes first next time, so that no more than MAX_IN_FLIGHT batches are held.
    for (Ticket<?> ticket : round.reversed()) {
      queuedBytes.addAndGet(ticket.bytes);
      queued.incrementAndGet();
      queue.addFirst(ticket);
    }
    if (ended) {
      turnAwayQueued();
    }
    return 0;
  }

  private Deque<Ticket<?>> gather() {
    Deque<Ticket<?>> round = new ArrayDeque<>();
    long bytes = 0;
    for (Ticket<?> ticket; bytes < BATCH_BYTES && (ticket = queue.poll()) != null; ) {
      queuedBytes.addAndGet(-ticket.bytes);
      queued.decrementAndGet();
      if (!ticket.taken.get()) {
        round.add(ticket);
        bytes += ticket.bytes;
      }
    }
    return round;
  }

  /** Makes one batch of the round's first operations. Patches can make it fill early. */
  private void propose(Deque<Ticket<?>> round, boolean surrenders) {
    EffectBatch.Id id = new EffectBatch.Id(term, COUNTER.incrementAndGet());
    EffectBatch.Id previous = state.last();
    long now = clock.after(state.clock());
    List<Ticket<?>> tickets = new ArrayList<>();
    List<Effect> effects = new ArrayList<>();
    for (long bytes = 0; bytes < BATCH_BYTES && !round.isEmpty(); ) {
      Ticket<?> ticket = round.removeFirst();
      if (!ticket.taken.compareAndSet(false, true)) {
        continue; // Its caller has given up, and was told that nothing was written.
      }
      tickets.add(ticket);
      DecisionContext context = new DecisionContext(pending, state, now);
      if (ticket.decide(context)) {
        pending.add(context.effects(), id.counter());
        effects.addAll(context.effects());
        bytes += context.bytes();
        state = context.state();
        now = context.now();
      }
      bytes += context.loadedBytes();
    }
    EffectBatch batch = new EffectBatch(id, previous, now, effects, surrenders);
    state = state.closing(batch);
    Bytes entry = BatchCodec.encode(batch);
    nextTick = Deadline.inMillis(TICK_MILLIS);
    renewalWanted = false;
    lastHadEffects = !effects.isEmpty();
    inFlight.incrementAndGet();
    ReadLease.Moment proposedAt = lease.now();
    var _ =
        log.proposeOnThisThread(entry)
            .thenAccept(accepted -> settle(id, tickets, proposedAt, accepted));
  }

  private void settle(
      EffectBatch.Id id, List<Ticket<?>> tickets, ReadLease.Moment proposedAt, boolean accepted) {
    if (accepted) {
      acceptedCounter.accumulateAndGet(id.counter(), Math::max);
      lease.renew(proposedAt);
      long now = Environment.current().nanoTime();
      group.settled(tickets.size(), queued.get(), now - proposedAt.nanos(), now);
      tickets.forEach(ticket -> ticket.deliver.run());
    } else {
      end();
      tickets.forEach(ticket ->
          ticket.answer.completeExceptionally(
              ticket.wrote
                  ? new ProblemException(ErrorCode.OUTCOME_UNKNOWN, "the shard's leader changed")
                  : ENDED.exception()));
    }
    inFlight.decrementAndGet();
    prefetcher.wakeIfDue();
    if (!queue.isEmpty() || renewalWanted) {
      loop.wake();
    }
  }
}
