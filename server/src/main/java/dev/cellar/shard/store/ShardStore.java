package dev.cellar.shard.store;

import dev.cellar.error.ProblemException;
import dev.cellar.raft.AppliedIndex;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.LogEntry;
import dev.cellar.raft.ReplicatedState;
import dev.cellar.shard.retention.ErasureScrubber;
import dev.cellar.shard.retention.WriteBackpressure;
import dev.cellar.shard.state.BatchCodec;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.EffectBatch;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.Database;
import dev.cellar.sql.RequestPack;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.Loop;
import dev.cellar.util.Signal;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Applies a shard's log. A batch takes effect in memory at once, and is written to the database
 * behind that, many to a transaction. Until then the Raft log keeps it safe.
 *
 * <p>Invariant: the database holds the effects of the entries up to its stored index, and of no
 * others. A failed transaction stops the store, and a new one starts from what the database holds.
 */
public final class ShardStore implements ReplicatedState, AutoCloseable {
  /** What is unwritten survives each garbage collection, and a small heap has many of those. */
  private static final long MAX_UNWRITTEN_BYTES =
      Math.clamp(Runtime.getRuntime().maxMemory() / 48, 10 << 20, 24 << 20);

  /** What an effect's objects and their places in the maps take, beside its own bytes. */
  private static final int EFFECT_OVERHEAD_BYTES = 400;

  private static final long TRANSACTION_BYTES = 4 << 20;

  /**
   * How long writes gather before a SQL commit. Kept under 500 ms, after which the pool tests its
   * connections, and takes seconds to report a dead server.
   */
  private static final long GATHER_MILLIS = 300;

  private static final long IDLE_MILLIS = 1000;
  private static final long WAIT_MILLIS = 8000;

  /**
   * The state after the last applied entry.
   *
   * @param lastEffect the index of the last entry that changed anything but the clock
   * @param handovers counts the times that rows stopped being this shard's
   * @param atNanos when it was applied
   */
  public record Latest(Checkpoint checkpoint, long lastEffect, long handovers, long atNanos) {
    public long clock() {
      return checkpoint.state().clock();
    }
  }

  private final Database database;
  private final SnapshotReceiver snapshots;
  private final LazyTables tables;
  private final StoreMemory memory;
  private final WriteBackpressure pace = new WriteBackpressure();
  private final ErasureScrubber scrubber;
  private final Signal changed = new Signal();
  private final Loop writer = new Loop("database writer", this::writeBehind);
  private final Object queue = new Object();
  private final ReentrantLock writing = new ReentrantLock();
  private GatheredEffects unwritten = new GatheredEffects();
  private boolean gathering;
  private final AtomicLong unwrittenBytes = new AtomicLong();
  private final AtomicLong wanted = new AtomicLong(-1);
  private volatile Latest latest;
  private volatile long applying = -1;
  private volatile Checkpoint stored;
  private volatile Deadline writeBy = Deadline.inMillis(IDLE_MILLIS);
  private volatile @Nullable Deadline stalledAt;
  private volatile @Nullable String failure;
  private volatile boolean leading;
  private volatile boolean surrendered;

  public ShardStore(Database database, Checkpoint stored, SnapshotReceiver snapshots) {
    this.database = database;
    this.stored = stored;
    this.snapshots = snapshots;
    scrubber = new ErasureScrubber(database, stored.state());
    tables = new LazyTables(database);
    memory = new StoreMemory(this, tables);
    if (!stored.state().equals(ShardState.EMPTY)) {
      memory.requests().restart();
    }
    latest = new Latest(stored, -1, 0, Environment.current().nanoTime());
    writer.start();
  }

  public Database database() {
    return database;
  }

  public Latest latest() {
    return latest;
  }

  public ShardState state() {
    return latest.checkpoint.state();
  }

  /** The state that the database holds. */
  public ShardState storedState() {
    return stored.state();
  }

  /** For before a query, since a datastore that was never written to may have none. */
  public void requireTables(DatastoreState datastore) {
    tables.require(datastore, stored.state());
  }

  public StoreMemory memory() {
    return memory;
  }

  public WriteBackpressure pace() {
    return pace;
  }

  /** Raised after each applied entry and each database commit. */
  public Signal changed() {
    return changed;
  }

  public @Nullable String failure() {
    return failure;
  }

  public long unwrittenBytes() {
    return unwrittenBytes.get();
  }

  /** Whether one transaction has been running for seconds. */
  public boolean stalled() {
    Deadline deadline = stalledAt;
    return deadline != null && deadline.passed();
  }

  /** Whether the last accepted batch gave up its lease. That is not stored, which costs a wait. */
  public boolean surrendered() {
    return surrendered;
  }

  public void leading(boolean now) {
    leading = now;
  }

  @Override
  public boolean apply(LogEntry entry) {
    while (!changed.await(
        () -> unwrittenBytes.get() < MAX_UNWRITTEN_BYTES || failure != null,
        Deadline.inMillis(WAIT_MILLIS))) {
      writer.wake();
    }
    checkAlive();
    Latest before = latest;
    ShardState state = before.checkpoint.state();
    ByteBuffer data = entry.data();
    EffectBatch batch = data == null ? null : BatchCodec.decode(data);
    boolean accepted = batch != null && state.accepts(batch, entry.term());
    List<Effect> effects = List.of();
    if (batch != null && accepted) {
      effects = batch.effects();
      state = state.after(batch);
      surrendered = batch.surrenders();
    }
    Checkpoint next =
        new Checkpoint(before.checkpoint.group(), before.checkpoint.applied().after(entry), state);
    applying = effects.isEmpty() ? -1 : entry.index();
    accept(effects, before, next);
    return accepted;
  }

  @Override
  public AppliedIndex applied() {
    return latest.checkpoint.applied();
  }

  @Override
  public AppliedIndex durable() {
    return stored.applied();
  }

  @Override
  public void flush() {
    awaitWritten(applied().index());
  }

  /** Waits out the entry that is being applied, of which {@link #memory} may show a part. */
  public void awaitWholeEntry() {
    long index = applying;
    if (!changed.await(
        () -> applying != index || applied().index() >= index, Deadline.inMillis(WAIT_MILLIS))) {
      throw ProblemException.unavailable("the replica is too slow");
    }
  }

  /** Returns once the database has the entries up to an index, hurrying the writer if need be. */
  public void awaitWritten(long index) {
    if (stored.applied().index() < index) {
      wanted.accumulateAndGet(index, Math::max);
      writer.wake();
      if (!changed.await(
          () -> stored.applied().index() >= index || failure != null,
          Deadline.inMillis(WAIT_MILLIS))) {
        throw ProblemException.unavailable("the database is too slow");
      }
    }
    checkAlive();
  }

  @Override
  public void copyFrom(String address) {
    flush();
    GroupId group = stored.group();
    long handovers = latest.handovers;
    try {
      Runnable onWipe = () -> reset(Checkpoint.blank(group));
      withoutWriter(() -> reset(snapshots.copy(address, group, stored.applied().index(), onWipe)));
    } catch (RuntimeException e) {
      if (latest.handovers != handovers) {
        // The wipe had begun, so only reading the database afresh shows what it holds.
        fail("a copy was cut short: " + e.getMessage());
      }
      throw e;
    }
  }

  /** Runs a transaction while the writer runs none, so that the two cannot deadlock. */
  public void betweenWrites(Database.Change change) {
    withoutWriter(() -> database.write(change));
  }

  /** Moves the stopped replica's state into a new generation. */
  public void rebase(GroupId group, ShardState state) {
    flush();
    withoutWriter(() -> {
      Checkpoint next = new Checkpoint(group, stored.applied().inNewGeneration(), state);
      EffectWriter.write(database, tables, stored.state(), next, new GatheredEffects());
      reset(next);
    });
  }

  @Override
  public void close() {
    writer.close();
    write();
    fail("the replica is closed");
  }

  private void withoutWriter(Runnable work) {
    writing.lock();
    try {
      work.run();
    } finally {
      writing.unlock();
    }
  }

  private void reset(Checkpoint checkpoint) {
    tables.forget();
    stored = checkpoint;
    applying = -1;
    surrendered = false;
    wanted.set(-1);
    latest = new Latest(checkpoint, -1, latest.handovers + 1, Environment.current().nanoTime());
    memory.restart();
  }

  /** Under one lock, so that a transaction takes the same entries from memory as from the queue. */
  private void accept(List<Effect> effects, Latest before, Checkpoint next) {
    long index = next.applied().index();
    long lastEffect = effects.isEmpty() ? before.lastEffect : index;
    boolean wake;
    synchronized (queue) {
      long handovers =
          before.handovers + memory.accept(effects, index, before.checkpoint.state(), leading);
      wake = !gathering && !effects.isEmpty();
      if (wake) {
        gathering = true;
        writeBy = Deadline.inMillis(GATHER_MILLIS);
      }
      wake |= unwrittenBytes.addAndGet(gather(effects, next.state())) >= TRANSACTION_BYTES;
      latest = new Latest(next, lastEffect, handovers, Environment.current().nanoTime());
    }
    if (wake) {
      writer.wake();
    }
    changed.raise();
  }

  /** Adds effects to the next transaction, and returns the memory that they take. */
  private long gather(List<Effect> effects, ShardState state) {
    long bytes = 0;
    for (Effect effect : effects) {
      unwritten.add(effect, state);
      bytes += effect.bytes() + EFFECT_OVERHEAD_BYTES;
    }
    return bytes;
  }

  private long writeBehind() {
    if (failure != null) {
      return IDLE_MILLIS;
    }
    if (writeBy.passed()
        || wanted.get() > stored.applied().index()
        || unwrittenBytes.get() >= TRANSACTION_BYTES) {
      write();
    }
    memory.scanCache().tidy();
    return writeBy.millisLeft();
  }

  /** It runs on an idle store too, which is how a lost or emptied database gets noticed. */
  private void write() {
    writing.lock();
    stalledAt = Deadline.inMillis(5000);
    try {
      if (failure != null) {
        return; // The failed transaction took effects with it, so no later index may be stored.
      }
      GatheredEffects effects;
      Checkpoint next;
      long bytes;
      synchronized (queue) {
        effects = unwritten;
        unwritten = new GatheredEffects();
        gathering = false;
        memory.cut();
        next = latest.checkpoint;
        bytes = unwrittenBytes.get();
        writeBy = Deadline.inMillis(IDLE_MILLIS);
      }
      List<RequestPack> packs = List.of();
      if (next.applied().index() >= 0) {
        packs = EffectWriter.write(database, tables, stored.state(), next, effects);
        scrubber.after(effects.others());
      }
      stored = next;
      memory.written(packs, next);
      unwrittenBytes.addAndGet(-bytes);
      changed.raise();
    } catch (RuntimeException e) {
      fail(e instanceof ProblemException ? String.valueOf(e.getMessage()) : e.toString());
    } finally {
      stalledAt = null;
      writing.unlock();
    }
  }

  private void fail(String reason) {
    failure = reason;
    memory.close();
    changed.raise();
  }

  private void checkAlive() {
    String reason = failure;
    if (reason != null) {
      throw ProblemException.unavailable(reason);
    }
  }
}
