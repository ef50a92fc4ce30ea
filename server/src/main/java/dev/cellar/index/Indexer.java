package dev.cellar.index;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.util.Backoff;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.Parallel;
import dev.cellar.util.Signal;
import dev.cellar.util.Throttle;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Feeds some indexes of one datastore from the partitions of the shard that this node leads. It
 * reads each change, and each body, once for all of them. A backfill is the same work, begun at
 * position 0 and throttled.
 */
final class Indexer {
  private static final Logger LOG = LoggerFactory.getLogger(Indexer.class);
  private static final int ROUND_VERSIONS = 2000;

  /** A backfill that need spare nobody runs this many rounds at once, on different partitions. */
  private static final int BACKFILL_ROUNDS = 4;

  private static final long WRITE_BYTES = 2 << 20;

  /** While no query waits, changes gather for this long after a round. */
  private static final long GATHER_MILLIS = 100;

  /** An index whose write takes longer leaves the others, so as not to hold them up. */
  private static final long SHARED_WRITE_MILLIS = 1500;

  /** A backfill waits while the database trails by this much, to leave room for users' writes. */
  private static final long MAX_UNWRITTEN_BYTES = 8 << 20;

  private static final long POLL_MILLIS = 250;
  private static final long SAVE_MILLIS = 1000;
  private static final long QUIET_MILLIS = 30_000;

  private final long base;
  private final Supplier<List<IndexFeed>> assigned;
  private final ShardReplica replica;
  private final ShardRouter router;
  private final Signal advanced;
  private final Signal wanted;
  private final Throttle backfill = new Throttle(Environment.current().nanoTime());
  private Deadline nextSave = Deadline.inMillis(0);
  private Deadline gatherUntil = Deadline.inMillis(0);
  private long otherWork;
  private boolean throttled = true;

  /**
   * @param assigned the indexes that it feeds, which can change
   * @param advanced it raises this whenever a cursor has moved
   * @param wanted raised when a query begins to wait
   */
  Indexer(
      long base,
      Supplier<List<IndexFeed>> assigned,
      ShardReplica replica,
      ShardRouter router,
      Signal advanced,
      Signal wanted) {
    this.base = base;
    this.assigned = assigned;
    this.replica = replica;
    this.router = router;
    this.advanced = advanced;
    this.wanted = wanted;
  }

  /** Returns when it has no index left, or this node no longer leads any of their base. */
  void run(BooleanSupplier stopped) {
    Backoff backoff = new Backoff(50, 200);
    while (!stopped.getAsBoolean() && replica.leading()) {
      List<IndexFeed> feeds = assigned.get();
      List<PartitionState> partitions = replica.state().owned(base);
      if (feeds.isEmpty() || partitions.isEmpty()) {
        return;
      }
      try {
        step(feeds, partitions);
        backoff.succeeded();
      } catch (ProblemException e) {
        if (backoff.warningDue(QUIET_MILLIS, Environment.current().nanoTime())) {
          IndexDescriptor index = feeds.getFirst().index;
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

  private void step(List<IndexFeed> feeds, List<PartitionState> partitions) {
    if (any(feeds, partitions, nextSave.passed() ? IndexFeed::unsaved : IndexFeed::unheld)) {
      replica.submit(context -> save(context, feeds));
      nextSave = Deadline.inMillis(SAVE_MILLIS);
      Set<Long> owned = partitions.stream().map(PartitionState::id).collect(Collectors.toSet());
      feeds.forEach(feed -> feed.retain(owned));
    }
    if (!any(feeds, partitions, IndexFeed::behind)) {
      feeds.forEach(feed -> feed.heldUp = false);
      replica.await(
          state -> any(feeds, state.owned(base), IndexFeed::behind),
          Deadline.inMillis(POLL_MILLIS));
    } else if (any(
        feeds, partitions, (feed, it) -> !feed.index.ready() && feed.cursor(it).backfilling())) {
      backfill(feeds, partitions);
    } else {
      wanted.await(() -> feeds.stream().anyMatch(it -> it.waiting.get() > 0), gatherUntil);
      boolean complete = round(feeds, _ -> true, ROUND_VERSIONS).complete();
      gatherUntil = Deadline.inMillis(complete ? GATHER_MILLIS : 0);
    }
  }

  /** An index that is building has an indexer to itself. */
  private void backfill(List<IndexFeed> feeds, List<PartitionState> partitions) {
    IndexDescriptor index = feeds.getFirst().index;
    double rate = (double) index.backfillRate() / index.base().shardCount();
    long waitNanos = backfill.waitNanos(rate, Environment.current().nanoTime());
    ShardStore store = replica.store();
    if (waitNanos > 0) {
      Deadline.inNanos(waitNanos).pause(POLL_MILLIS);
    } else if (replica.await(
        _ -> store.unwrittenBytes() < MAX_UNWRITTEN_BYTES, Deadline.inMillis(POLL_MILLIS))) {
      int read =
          throttled
              ? round(feeds, _ -> true, Math.clamp((long) (rate / 10), 1, ROUND_VERSIONS))
                  .backfilled()
              : parallelRounds(feeds, partitions);
      long work =
          store.memory().appended()
              + store.memory().latestCells().hits()
              + store.memory().latestCells().misses();
      // The default rate is there to spare users, so it counts only while the shard has some.
      throttled = index.chosenRate() != IndexDescriptor.DEFAULT_RATE || work != otherWork;
      if (throttled) {
        backfill.spend(read);
      }
      otherWork = work;
    }
  }

  /** A round mostly waits, for the database and then for the log. Returns the versions read. */
  private int parallelRounds(List<IndexFeed> feeds, List<PartitionState> partitions) {
    List<Long> behind =
        partitions.stream().filter(feeds.getFirst()::behind).map(PartitionState::id).toList();
    List<Set<Long>> shares =
        behind.stream()
            .gather(
                Gatherers.windowFixed(Math.max(1, Math.ceilDiv(behind.size(), BACKFILL_ROUNDS))))
            .map(Set::copyOf)
            .toList();
    return Parallel.map(shares, share -> round(feeds, share::contains, ROUND_VERSIONS)).stream()
        .mapToInt(IndexerBatch::backfilled)
        .sum();
  }

  private IndexerBatch round(List<IndexFeed> feeds, Predicate<Long> partitions, int limit) {
    IndexerBatch batch =
        replica.read(
            ReadConsistency.STRONG,
            view -> IndexerBatch.read(view, base, partitions, feeds, limit));
    FieldSampler sampler =
        new FieldSampler(
            feeds.stream().flatMap(it -> it.index.definition().fields().stream()).toList());
    Writes writes = new Writes(batch, feeds.size() > 1);
    for (IndexerBatch.Slice slice : batch.slices()) {
      for (IndexerBatch.Transition transition : slice.transitions()) {
        CellVersion change = transition.change();
        FieldSampler.Sampled before = sampleIfLive(sampler, transition.before(), batch.now());
        FieldSampler.Sampled after = sampleIfLive(sampler, change, batch.now());
        slice
            .cursors()
            .forEach((feed, from) -> {
              if (change.position() > from.through()
                  && feed.index.definition().takes(change.key().column())) {
                feed.maker.between(
                    before, after, change.position(), batch.now(), it -> writes.add(feed, it));
              }
            });
      }
    }
    writes.flush();
    for (IndexerBatch.Slice slice : batch.slices()) {
      slice
          .cursors()
          .forEach((feed, from) -> {
            if (!writes.failed.contains(feed)) {
              feed.advance(slice.partition(), from.advanced(slice.through(), slice.share()));
            }
          });
    }
    advanced.raise();
    if (batch.erasure()) {
      nextSave = Deadline.inMillis(0);
    }
    if (batch.complete()) {
      feeds.forEach(feed -> feed.heldUp = writes.failed.contains(feed));
    }
    return batch;
  }

  /** The entries of an expired version expire by themselves. */
  private FieldSampler.@Nullable Sampled sampleIfLive(
      FieldSampler sampler, @Nullable CellVersion cell, long now) {
    if (cell == null || !cell.liveAt(now)) {
      return null;
    }
    return sampler.sample(
        cell.loaded() ? cell : replica.read(ReadConsistency.STRONG, view -> view.load(base, cell)));
  }

  private Boolean save(DecisionContext context, List<IndexFeed> feeds) {
    for (PartitionState partition : context.state().owned(base)) {
      for (IndexFeed feed : feeds) {
        if (feed.unsaved(partition)) {
          PartitionNote note = feed.cursor(partition).note();
          context.emit(new Effect.SetNote(base, partition.id(), feed.noteName, note));
        }
      }
    }
    return true;
  }

  private static boolean any(
      List<IndexFeed> feeds,
      List<PartitionState> partitions,
      BiPredicate<IndexFeed, PartitionState> test) {
    for (IndexFeed feed : feeds) {
      for (PartitionState partition : partitions) {
        if (test.test(feed, partition)) {
          return true;
        }
      }
    }
    return false;
  }

  /** The entries of one round. They go to all the indexes at once, and so share commits. */
  private final class Writes {
    final Set<IndexFeed> failed = ConcurrentHashMap.newKeySet();
    private final Map<IndexFeed, List<IndexEntry>> unwritten = new LinkedHashMap<>();
    private final IndexerBatch batch;
    private final boolean shared;
    private long bytes;

    Writes(IndexerBatch batch, boolean shared) {
      this.batch = batch;
      this.shared = shared;
    }

    void add(IndexFeed feed, IndexEntry entry) {
      unwritten.computeIfAbsent(feed, _ -> new ArrayList<>()).add(entry);
      bytes += entry.weight();
      if (bytes >= WRITE_BYTES) {
        flush();
      }
    }

    void flush() {
      unwritten.keySet().removeAll(failed);
      Parallel.map(unwritten.entrySet(), it -> write(it.getKey(), it.getValue()));
      unwritten.clear();
      bytes = 0;
    }

    private boolean write(IndexFeed feed, List<IndexEntry> entries) {
      DatastoreDescriptor index = feed.index.entries();
      Deadline deadline = shared ? Deadline.inMillis(SHARED_WRITE_MILLIS) : ShardRouter.deadline();
      entries.sort(IndexEntry.BY_KEY);
      try {
        new FanOut(router, index, ReadConsistency.STRONG, deadline)
            .keys(
                entries,
                entry -> entry.key().token(),
                some ->
                    new WriteEntries(
                        index.id(), new IndexEntries(some), batch.now(), batch.erasure()));
      } catch (ProblemException e) {
        if (!shared) {
          throw e;
        }
        feed.heldUp = true;
        failed.add(feed);
      }
      return true;
    }
  }
}
