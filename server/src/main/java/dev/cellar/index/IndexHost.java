package dev.cellar.index;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.TokenScope;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.claims.ProbeHolder;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.unique.ClaimBackfill;
import dev.cellar.unique.ClaimSweeper;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Signal;
import dev.cellar.util.Watchlist;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A node's share of indexing, while it leads a shard. The indexes of a datastore share one {@link
 * Indexer}. One that is building or held up has its own, so that it does not slow the others.
 */
public final class IndexHost implements AutoCloseable {
  private static final long STEP_MILLIS = 100;
  private static final long SWEEP_MILLIS = 1000;

  private final ShardRouter router;
  private final BackgroundTasks tasks = new BackgroundTasks();
  private final Signal advanced = new Signal();
  private final Signal wanted = new Signal();
  private final Watchlist<String, DatastoreDescriptor> indexes =
      new Watchlist<>(it -> DatastoreNames.isIndex(it.name()));
  private final Watchlist<Long, DatastoreState> withNotes =
      new Watchlist<>(it -> it.anyPart(part -> !part.notes().isEmpty()));
  private final Loop loop;
  private final Loop sweeper;
  private final List<Loop> uniqueness;

  /** By the name of its notes, each index in the catalog. */
  private volatile Map<String, IndexFeed> feeds = Map.of();

  private volatile Map<Long, List<IndexFeed>> feedsByBase = Map.of();
  private @Nullable Catalog followed;
  private Deadline nextSweep = Deadline.inMillis(0);

  public IndexHost(ShardHost shard, ShardRouter router) {
    this.router = router;
    loop = new Loop("indexes", new LeaderJob<>(shard::replica, ShardReplica::leading, this::step));
    EntrySweeper sweep = new EntrySweeper(router.directory());
    sweeper =
        new Loop(
            "purging entries", new LeaderJob<>(shard::replica, ShardReplica::leading, sweep::step));
    uniqueness =
        List.of(
            new Loop(
                "unique indexes",
                new LeaderJob<>(
                    shard::replica, ShardReplica::leading, new UniqueIndexes(router, tasks)::step)),
            new Loop(
                "sweeping claims",
                new LeaderJob<>(
                    shard::replica, ShardReplica::leading, new ClaimSweeper(router)::step)));
    shard.serve(ProbeHolder.class, (probe, at) -> at.submit(probe));
    shard.serve(ClaimBackfill.AwaitRule.class, ClaimBackfill.AwaitRule::run);
    shard.serve(WriteEntries.class, (write, at) -> at.submit(write));
    shard.serve(ReadEntries.class, ReadEntries::run);
    shard.serve(BaseCells.ReadHits.class, BaseCells.ReadHits::run);
    shard.serve(IndexVerifier.FindEntries.class, IndexVerifier.FindEntries::run);
    shard.serve(IndexProgressQuery.AwaitIndexed.class, this::awaitIndexed);
    shard.serve(IndexProgressQuery.ReadIndexProgress.class, this::progress);
    router.directory().onChange(loop::wake);
  }

  public void start() {
    loop.start();
    sweeper.start();
    uniqueness.forEach(Loop::start);
  }

  @Override
  public void close() {
    tasks.close();
    loop.close();
    sweeper.close();
    uniqueness.forEach(Loop::close);
  }

  private long step(ShardReplica replica) {
    Catalog catalog = router.directory().catalog();
    if (!catalog.equals(followed)) {
      follow(catalog);
    }
    feedsByBase.forEach((base, ofBase) -> tend(base, ofBase, replica));
    if (nextSweep.passed()) {
      nextSweep = Deadline.inMillis(SWEEP_MILLIS);
      List<Long> noted =
          withNotes.in(replica.state().datastores()).stream()
              .map(it -> it.definition().id())
              .toList();
      if (!orphanedNotes(replica.state(), noted, catalog).isEmpty()) {
        replica.submit(context -> {
          orphanedNotes(context.state(), noted, catalog).forEach(context::emit);
          return true;
        });
      }
    }
    return STEP_MILLIS;
  }

  private void follow(Catalog catalog) {
    Map<String, IndexFeed> next = new HashMap<>();
    for (DatastoreDescriptor entries : indexes.in(catalog.byName())) {
      IndexDescriptor index = IndexDescriptor.stored(catalog, entries.name()).orElse(null);
      if (index != null && index.entries().usable()) {
        IndexFeed known = feeds.get(IndexCursor.noteName(index));
        IndexFeed feed = known == null ? new IndexFeed(index) : known;
        feed.index = index;
        next.put(feed.noteName, feed);
      }
    }
    feeds = next;
    feedsByBase = next.values().stream().collect(Collectors.groupingBy(it -> it.index.base().id()));
    followed = catalog;
  }

  private void tend(long base, List<IndexFeed> ofBase, ShardReplica replica) {
    List<PartitionState> partitions = replica.state().owned(base);
    if (partitions.isEmpty()) {
      return;
    }
    if (ofBase.stream().anyMatch(IndexFeed::steady)) {
      ensureIndexer("indexing " + base, base, IndexFeed::steady, replica);
    }
    for (IndexFeed feed : ofBase) {
      IndexDescriptor index = feed.index;
      if (!feed.steady()) {
        ensureIndexer(feed.noteName, base, it -> it.equals(feed) && !it.steady(), replica);
      }
      // The owner of the first partition watches for the end of the backfill.
      if (!index.ready()
          && partitions.getFirst().range().contains(Bytes.EMPTY)
          && partitions.stream().noneMatch(partition -> feed.cursor(partition).backfilling())) {
        tasks.ensure(
            "finishing " + feed.noteName, () -> new IndexService(router).finishIfBuilt(index));
      }
    }
  }

  private void ensureIndexer(
      String name, long base, Predicate<IndexFeed> chosen, ShardReplica replica) {
    Supplier<List<IndexFeed>> assigned =
        () -> feedsByBase.getOrDefault(base, List.of()).stream().filter(chosen).toList();
    tasks.ensure(
        name,
        () -> new Indexer(base, assigned, replica, router, advanced, wanted).run(tasks::closed));
  }

  /** Removes the holds of dropped indexes, which would stop purging for good. */
  private static List<Effect> orphanedNotes(
      ShardState state, List<Long> datastores, Catalog catalog) {
    Map<String, Boolean> orphaned = new HashMap<>();
    List<Effect> removals = new ArrayList<>();
    for (long datastore : datastores) {
      for (PartitionState partition : state.owned(datastore)) {
        for (String name : partition.notes().keySet()) {
          if (orphaned.computeIfAbsent(name, _ -> IndexCursor.orphaned(catalog, name))) {
            removals.add(new Effect.SetNote(datastore, partition.id(), name, null));
          }
        }
      }
    }
    return removals;
  }

  private TokenScope.Covered<IndexProgressQuery.Moment> awaitIndexed(
      IndexProgressQuery.AwaitIndexed request, ShardReplica replica) {
    long base = request.scope().datastore();
    long estimate = replica.estimatedClock();
    ReadView leased =
        replica.read(
            ReadConsistency.STRONG,
            base,
            KeyRange.of(request.whole()),
            request.snapshot(),
            view -> view);
    IndexProgressQuery.Moment moment = new IndexProgressQuery.Moment(leased.snapshot(), estimate);
    List<TokenScope.Piece> targets = request.scope().owned(leased.state());
    if (request.waitMillis() == 0
        || targets.stream().allMatch(it -> indexed(it, it.partition(), request))) {
      return new TokenScope.Covered<>(
          targets.stream().map(TokenScope.Piece::range).toList(), moment);
    }
    IndexFeed feed = feeds.get(request.note());
    AtomicInteger waiting = feed == null ? new AtomicInteger() : feed.waiting;
    waiting.incrementAndGet();
    wanted.raise();
    try {
      return new TokenScope.Covered<>(await(targets, request, replica), moment);
    } finally {
      waiting.decrementAndGet();
    }
  }

  private List<TokenRange> await(
      List<TokenScope.Piece> targets,
      IndexProgressQuery.AwaitIndexed request,
      ShardReplica replica) {
    long base = request.scope().datastore();
    Deadline deadline = Deadline.inMillis(request.waitMillis());
    Supplier<List<TokenRange>> reached = () -> reached(targets, replica.state(), request);
    while (!advanced.await(
        () -> reached.get().size() == targets.size(), Deadline.inMillis(STEP_MILLIS))) {
      if (IndexCursor.orphaned(router.directory().catalog(), request.note())) {
        throw new ProblemException(ErrorCode.DATASTORE_NOT_FOUND, "the index has been dropped");
      }
      // A partition that has split or left meanwhile is asked about again, wherever it is now.
      ShardState state = replica.state();
      if (deadline.passed()
          || !replica.leading()
          || targets.stream().anyMatch(it -> current(it.partition(), state, base).isEmpty())) {
        break;
      }
    }
    return reached.get();
  }

  private List<TokenRange> reached(
      List<TokenScope.Piece> targets, ShardState state, IndexProgressQuery.AwaitIndexed request) {
    return targets.stream()
        .filter(piece ->
            current(piece.partition(), state, request.scope().datastore())
                .filter(part -> indexed(piece, part, request))
                .isPresent())
        .map(TokenScope.Piece::range)
        .toList();
  }

  /** Whether the index has all that a partition had when it was asked about. */
  private boolean indexed(
      TokenScope.Piece asked, PartitionState part, IndexProgressQuery.AwaitIndexed request) {
    PartitionState target = asked.partition();
    return through(part, request.note()) >= target.extent().lastPosition();
  }

  private static Optional<PartitionState> current(
      PartitionState earlier, ShardState state, long base) {
    return Optional.ofNullable(state.datastore(base).partitionAt(earlier.range().from()))
        .filter(partition ->
            partition.id() == earlier.id() && partition.status() == PartitionState.Status.OWNED);
  }

  private TokenScope.Covered<IndexProgress> progress(
      IndexProgressQuery.ReadIndexProgress request, ShardReplica replica) {
    return replica.read(
        ReadConsistency.STRONG,
        view ->
            request
                .scope()
                .answer(
                    view.state(),
                    pieces ->
                        pieces.stream()
                            .map(piece -> progress(view, request, piece.partition()))
                            .reduce(IndexProgress.NONE, IndexProgress::plus)));
  }

  private IndexProgress progress(
      ReadView view, IndexProgressQuery.ReadIndexProgress request, PartitionState partition) {
    IndexCursor cursor = cursor(partition, request.note());
    long bytes = partition.extent().bytes();
    if (cursor.backfilling()) {
      return new IndexProgress(bytes, (long) (bytes * cursor.share()), true, 0);
    }
    List<CellVersion> next =
        PartitionChanges.read(
                view, request.scope().datastore(), partition, cursor.through(), _ -> true, 1, 0)
            .cells();
    return new IndexProgress(
        bytes,
        bytes,
        false,
        next.isEmpty() ? 0 : Math.max(0, view.now() - next.getFirst().position()));
  }

  private IndexCursor cursor(PartitionState partition, String note) {
    IndexFeed feed = feeds.get(note);
    return feed == null ? IndexCursor.of(partition, note) : feed.cursor(partition);
  }

  private long through(PartitionState partition, String note) {
    IndexFeed feed = feeds.get(note);
    return feed == null ? IndexCursor.of(partition, note).through() : feed.through(partition);
  }
}
