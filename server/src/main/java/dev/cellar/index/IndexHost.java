package dev.cellar.index;

import dev.cellar.catalog.Catalog;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.TokenRange;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Loop;
import dev.cellar.raft.Signal;
import dev.cellar.raft.Tasks;
import dev.cellar.routing.Router;
import dev.cellar.shard.Changes;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Effect;
import dev.cellar.shard.Part;
import dev.cellar.shard.Replica;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardState;
import dev.cellar.shard.View;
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

  private final ShardHost shard;
  private final Router router;
  private final Tasks tasks = new Tasks();
  private final Signal advanced = new Signal();
  private final Map<String, Indexer> indexers = new ConcurrentHashMap<>();
  private final Loop loop = new Loop("indexes", this::step);
  private Deadline nextSweep = Deadline.inMillis(0);

  public IndexHost(ShardHost shard, Router router) {
    this.shard = shard;
    this.router = router;
    shard.serve(EntryStore.WriteEntries.class, (write, at) -> at.submit(write));
    shard.serve(EntryStore.FindEntries.class, EntryStore.FindEntries::run);
    shard.serve(Survey.AwaitIndexed.class, this::awaitIndexed);
    shard.serve(Survey.ReadIndexProgress.class, this::progress);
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

  private long step() {
    Replica replica = shard.replica();
    if (replica == null || !replica.leading()) {
      return STEP_MILLIS;
    }
    Catalog catalog = router.directory().catalog();
    for (String name : catalog.datastores().keySet()) {
      Index.stored(catalog, name).ifPresent(index -> tend(index, replica));
    }
    if (nextSweep.passed()) {
      nextSweep = Deadline.inMillis(SWEEP_MILLIS);
      if (!orphanedNotes(replica.state(), catalog).isEmpty()) {
        replica.submit(draft -> {
          orphanedNotes(draft.state(), catalog).forEach(draft::emit);
          return true;
        });
      }
    }
    return STEP_MILLIS;
  }

  private void tend(Index index, Replica replica) {
    List<Part> parts = replica.state().owned(index.base().id());
    if (parts.isEmpty() || !index.entries().usable()) {
      return;
    }
    String note = Bookmark.noteName(index);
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
        && parts.getFirst().range().contains(Bytes.EMPTY)
        && parts.stream().noneMatch(part -> bookmark(part, note).backfilling())) {
      tasks.ensure("finishing " + note, () -> new Indexes(router).finishIfBuilt(index));
    }
  }

  /** Removes the holds of dropped indexes, which would stop purging for good. */
  private static List<Effect> orphanedNotes(ShardState state, Catalog catalog) {
    Map<String, Boolean> orphaned = new HashMap<>();
    List<Effect> removals = new ArrayList<>();
    for (long datastore : state.holdings().keySet()) {
      for (Part part : state.owned(datastore)) {
        for (String name : part.notes().keySet()) {
          if (orphaned.computeIfAbsent(name, _ -> Bookmark.orphaned(catalog, name))) {
            removals.add(new Effect.SetNote(datastore, part.id(), name, null));
          }
        }
      }
    }
    return removals;
  }

  private Survey.Reached awaitIndexed(Survey.AwaitIndexed request, Replica replica) {
    ShardState leased =
        replica.read(
            Consistency.STRONG,
            view -> {
              view.owner(request.base(), request.anchor());
              return view.state();
            });
    List<Part> targets = leased.owned(request.base());
    Deadline deadline = Deadline.inMillis(request.waitMillis());
    Supplier<List<TokenRange>> reached = () -> reached(targets, replica.state(), request);
    while (!advanced.await(
        () -> reached.get().size() == targets.size(), Deadline.inMillis(STEP_MILLIS))) {
      if (Bookmark.orphaned(router.directory().catalog(), request.note())) {
        throw new CellarException(ErrorCode.DATASTORE_NOT_FOUND, "the index has been dropped");
      }
      // A partition that has split or left meanwhile is asked about again, wherever it is now.
      ShardState state = replica.state();
      if (deadline.passed()
          || !replica.leading()
          || targets.stream()
              .anyMatch(target -> current(target, state, request.base()).isEmpty())) {
        break;
      }
    }
    return new Survey.Reached(reached.get(), leased.clock());
  }

  private List<TokenRange> reached(
      List<Part> targets, ShardState state, Survey.AwaitIndexed request) {
    return targets.stream()
        .filter(target ->
            current(target, state, request.base())
                .filter(part -> through(part, request.note()) >= target.extent().lastPosition())
                .isPresent())
        .map(Part::range)
        .toList();
  }

  private static Optional<Part> current(Part earlier, ShardState state, long base) {
    return Optional.ofNullable(state.holding(base).partAt(earlier.range().from()))
        .filter(part -> part.id() == earlier.id() && part.status() == Part.Status.OWNED);
  }

  private Survey.ShardProgress progress(Survey.ReadIndexProgress request, Replica replica) {
    return replica.read(
        Consistency.STRONG,
        view -> {
          view.owner(request.base(), request.anchor());
          List<Part> parts = view.state().owned(request.base());
          return new Survey.ShardProgress(
              parts.stream().map(Part::range).toList(),
              parts.stream()
                  .map(part -> progress(view, request, part))
                  .reduce(IndexProgress.NONE, IndexProgress::plus));
        });
  }

  private IndexProgress progress(View view, Survey.ReadIndexProgress request, Part part) {
    Bookmark bookmark = bookmark(part, request.note());
    long bytes = part.extent().bytes();
    if (bookmark.backfilling()) {
      return new IndexProgress(bytes, (long) (bytes * bookmark.share()), true, 0);
    }
    List<Cell> next =
        Changes.read(view, request.base(), part, bookmark.through(), _ -> true, 1, 0).cells();
    return new IndexProgress(
        bytes,
        bytes,
        false,
        next.isEmpty() ? 0 : Math.max(0, view.now() - next.getFirst().position()));
  }

  private Bookmark bookmark(Part part, String note) {
    Indexer indexer = indexers.get(note);
    return indexer == null ? Bookmark.of(part, note) : indexer.bookmark(part);
  }

  private long through(Part part, String note) {
    Indexer indexer = indexers.get(note);
    return indexer == null ? Bookmark.of(part, note).through() : indexer.through(part);
  }
}
