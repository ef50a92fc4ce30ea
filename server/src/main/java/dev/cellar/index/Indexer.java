package dev.cellar.index;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Backoff;
import dev.cellar.util.Deadline;
import dev.cellar.util.Signal;
import dev.cellar.util.Throttle;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Feeds one index from the base partitions of the shard that this node leads. A backfill is the
 * same work, begun at position 0 and throttled.
 *
 * <p>Invariant: a cursor advances only after the entries up to it are committed. Cursors are
 * themselves committed a little later, so a successor repeats some writes, which the index ignores.
 */
final class Indexer {
  private static final Logger LOG = LoggerFactory.getLogger(Indexer.class);
  private static final int ROUND_VERSIONS = 2000;
  private static final long WRITE_BYTES = 1 << 20;
  private static final long SAVE_MILLIS = 250;
  private static final long QUIET_MILLIS = 30_000;

  private final ShardReplica replica;
  private final ShardRouter router;
  private final Signal advanced;
  private final String noteName;
  private final Map<Long, IndexCursor> reached = new ConcurrentHashMap<>();
  private final Map<CellKey, EntryChange> unwritten = new HashMap<>();
  private volatile IndexDescriptor index;
  private long unwrittenBytes;
  private Deadline nextSave = Deadline.inMillis(0);
  private final Throttle backfill = new Throttle(System.nanoTime());

  /** {@code advanced} is raised whenever a cursor has moved. */
  Indexer(IndexDescriptor index, ShardReplica replica, ShardRouter router, Signal advanced) {
    this.index = index;
    this.replica = replica;
    this.router = router;
    this.advanced = advanced;
    noteName = IndexCursor.noteName(index);
  }

  /** Any thread may ask. */
  IndexCursor cursor(PartitionState partition) {
    IndexCursor own = reached.get(partition.id());
    PartitionNote note = partition.notes().get(noteName);
    return own != null && note != null && own.through() >= note.hold()
        ? own
        : IndexCursor.of(partition, noteName);
  }

  /** Returns when the index is gone, or this node no longer leads any of its base. */
  void run(BooleanSupplier stopped) {
    Backoff backoff = new Backoff(50, 200);
    while (!stopped.getAsBoolean() && replica.leading() && refresh()) {
      try {
        step();
        backoff.succeeded();
      } catch (ProblemException e) {
        if (backoff.warningDue(QUIET_MILLIS, System.nanoTime())) {
          LOG.warn(
              "the index {} of {} is held up: {}",
              index.name(),
              index.base().name(),
              e.getMessage());
        }
        ShardRouter.deadline().pause(backoff.failed());
      }
    }
  }

  private boolean refresh() {
    IndexDescriptor latest =
        IndexDescriptor.stored(router.directory().catalog(), index.entries().name()).orElse(null);
    if (latest == null || latest.id() != index.id()) {
      return false;
    }

    index = latest;
    return !replica.state().owned(index.base().id()).isEmpty();
  }

  private void step() {
    List<PartitionState> partitions = replica.state().owned(index.base().id());
    if (partitions.stream()
        .anyMatch(partition -> unheld(partition) || (nextSave.passed() && unsaved(partition)))) {
      replica.submit(this::save);
      nextSave = Deadline.inMillis(SAVE_MILLIS);
    }
    long throttled = backfill.waitNanos(backfillRate(), System.nanoTime());
    if (throttled > 0) {
      Deadline.inNanos(throttled).pause(SAVE_MILLIS);
    } else if (partitions.stream().anyMatch(this::behind)) {
      round(
          !index.ready()
              && partitions.stream().anyMatch(partition -> cursor(partition).backfilling()));
    } else {
      reached
          .keySet()
          .retainAll(partitions.stream().map(PartitionState::id).collect(Collectors.toSet()));
      long base = index.base().id();
      replica.await(
          state -> state.owned(base).stream().anyMatch(this::behind),
          Deadline.inMillis(SAVE_MILLIS));
    }
  }

  /** This shard's share of the index's rate, in versions a second. */
  private double backfillRate() {
    return (double) index.backfillRate() / index.base().shardCount();
  }

  private void round(boolean backfilling) {
    int limit =
        backfilling ? Math.clamp((long) (backfillRate() / 10), 1, ROUND_VERSIONS) : ROUND_VERSIONS;
    IndexerBatch round =
        replica.read(ReadConsistency.STRONG, view -> IndexerBatch.read(view, index, this, limit));
    unwritten.clear(); // An earlier round may have failed.
    unwrittenBytes = 0;
    boolean lookup = index.base().settings().partitioning() == Partitioning.LOOKUP;
    for (IndexerBatch.Transition transition : round.transitions()) {
      EntryChange.between(
          index.layout(),
          lookup,
          loadIfLive(transition.before(), round.now()),
          loadIfLive(transition.change(), round.now()),
          transition.change().position(),
          this::add);
    }
    flush();
    reached.putAll(round.reached());
    advanced.raise();
    if (backfilling) {
      backfill.spend(round.backfilled());
    }
  }

  /** The entries of an expired version expire by themselves. */
  private @Nullable CellVersion loadIfLive(@Nullable CellVersion cell, long now) {
    if (cell == null || !cell.liveAt(now)) {
      return null;
    }
    return cell.loaded()
        ? cell
        : replica.read(ReadConsistency.STRONG, view -> view.load(index.base().id(), cell));
  }

  private void add(EntryChange entry) {
    unwritten.merge(
        entry.key(), entry, (first, next) -> next.version() > first.version() ? next : first);
    unwrittenBytes += entry.bytes();
    if (unwrittenBytes >= WRITE_BYTES) {
      flush();
    }
  }

  private void flush() {
    new EntryStore(router, index.entries()).write(unwritten.values());
    unwritten.clear();
    unwrittenBytes = 0;
  }

  private Boolean save(DecisionContext context) {
    long base = index.base().id();
    for (PartitionState partition : context.state().owned(base)) {
      if (unheld(partition) || unsaved(partition)) {
        context.emit(new Effect.SetNote(base, partition.id(), noteName, cursor(partition).note()));
      }
    }
    return true;
  }

  /** Nothing is read from a partition before its hold is committed. */
  boolean unheld(PartitionState partition) {
    return !partition.notes().containsKey(noteName);
  }

  private boolean unsaved(PartitionState partition) {
    PartitionNote note = partition.notes().get(noteName);
    return note != null && through(partition) > note.hold();
  }

  boolean behind(PartitionState partition) {
    return through(partition) < partition.extent().lastPosition();
  }

  /** The same as the cursor's, without decoding a note. */
  long through(PartitionState partition) {
    IndexCursor own = reached.get(partition.id());
    PartitionNote note = partition.notes().get(noteName);
    return note == null ? 0 : Math.max(note.hold(), own == null ? 0 : own.through());
  }
}
