package dev.cellar.index;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.TokenScope;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Signal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A node's share of indexing: while it leads a shard, an {@link Indexer} for each index there. */
public final class IndexHost implements AutoCloseable {
  private static final long STEP_MILLIS = 100;
  private static final long SWEEP_MILLIS = 1000;

  private final ShardRouter router;
  private final BackgroundTasks tasks = new BackgroundTasks();
  private final Signal advanced = new Signal();
  private final Map<String, Indexer> indexers = new ConcurrentHashMap<>();
  private final Loop loop;
  private Deadline nextSweep = Deadline.inMillis(0);

  public IndexHost(ShardHost shard, ShardRouter router) {
    this.router = router;
    loop = new Loop("indexes", new LeaderJob<>(shard::replica, ShardReplica::leading, this::step));
    shard.serve(EntryStore.WriteEntries.class, (write, at) -> at.submit(write));
    shard.serve(EntryStore.FindEntries.class, EntryStore.FindEntries::run);
    shard.serve(IndexProgressQuery.AwaitIndexed.class, this::awaitIndexed);
    shard.serve(IndexProgressQuery.ReadIndexProgress.class, this::progress);
    router.directory().onChange(loop::wake);
  }

  public void start() {
    loop.start();
  }

  @Override
  public void close() {
    tasks.close();
    loop.close();
  }

  private long step(ShardReplica replica) {
    Catalog catalog = router.directory().catalog();
    for (String name : catalog.datastores().keySet()) {
      IndexDescriptor.stored(catalog, name).ifPresent(index -> tend(index, replica));
    }
    if (nextSweep.passed()) {
      nextSweep = Deadline.inMillis(SWEEP_MILLIS);
      if (!orphanedNotes(replica.state(), catalog).isEmpty()) {
        replica.submit(context -> {
          orphanedNotes(context.state(), catalog).forEach(context::emit);
          return true;
        });
      }
    }
    return STEP_MILLIS;
  }

  private void tend(IndexDescriptor index, ShardReplica replica) {
    List<PartitionState> partitions = replica.state().owned(index.base().id());
    if (partitions.isEmpty() || !index.entries().usable()) {
      return;
    }
    String note = IndexCursor.noteName(index);
    tasks.ensure(
        note,
        () -> {
          Indexer indexer = new Indexer(index, replica, router, advanced);
          indexers.put(note, indexer);
          try {
            indexer.run(tasks::closed);
          } finally {
            indexers.remove(note);
          }
        });
    // The owner of the first partition watches for the end of the backfill.
    if (!index.ready()
        && partitions.getFirst().range().contains(Bytes.EMPTY)
        && partitions.stream().noneMatch(partition -> cursor(partition, note).backfilling())) {
      tasks.ensure("finishing " + note, () -> new IndexService(router).finishIfBuilt(index));
    }
  }

  /** Removes the holds of dropped indexes, which would stop purging for good. */
  private static List<Effect> orphanedNotes(ShardState state, Catalog catalog) {
    Map<String, Boolean> orphaned = new HashMap<>();
    List<Effect> removals = new ArrayList<>();
    for (long datastore : state.datastores().keySet()) {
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

  private TokenScope.Covered<Long> awaitIndexed(
      IndexProgressQuery.AwaitIndexed request, ShardReplica replica) {
    long base = request.scope().datastore();
    ShardState leased = replica.read(ReadConsistency.STRONG, ReadView::state);
    List<TokenScope.Piece> targets = request.scope().owned(leased);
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
    return new TokenScope.Covered<>(reached.get(), leased.clock());
  }

  private List<TokenRange> reached(
      List<TokenScope.Piece> targets, ShardState state, IndexProgressQuery.AwaitIndexed request) {
    return targets.stream()
        .filter(piece -> {
          PartitionState target = piece.partition();
          return current(target, state, request.scope().datastore())
              .filter(part -> through(part, request.note()) >= target.extent().lastPosition())
              .isPresent();
        })
        .map(TokenScope.Piece::range)
        .toList();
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
    Indexer indexer = indexers.get(note);
    return indexer == null ? IndexCursor.of(partition, note) : indexer.cursor(partition);
  }

  private long through(PartitionState partition, String note) {
    Indexer indexer = indexers.get(note);
    return indexer == null ? IndexCursor.of(partition, note).through() : indexer.through(partition);
  }
}
