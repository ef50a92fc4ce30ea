package dev.cellar.shard.scan;

import dev.cellar.error.ProblemException;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/**
 * Reads the next page of a long scan while the last one is on its way to the caller. A page of a
 * snapshot stays right until rows are removed, as by an erasure, and is dropped if any were.
 */
public final class ReadAhead {
  private static final long HEAP_PER_PAGE = 128L << 20;

  /** A caller that takes longer over a page gains little. */
  private static final long KEEP_MILLIS = 1000;

  /** A page that was begun on this state. It is empty if the read failed. */
  private record Begun(
      ShardStore store,
      ShardStore.Latest state,
      CompletableFuture<Optional<Scan.Page>> page,
      CompletableFuture<Boolean> taken) {}

  private final Map<Scan, Begun> begun = new ConcurrentHashMap<>();
  private final Semaphore room =
      new Semaphore(Math.clamp(Runtime.getRuntime().maxMemory() / HEAP_PER_PAGE, 1, 8));

  /** The page that a scan asks for, if it has been read ahead and still holds. */
  public Optional<Scan.Page> take(Scan scan, ShardReplica replica) {
    Begun found = begun.remove(scan);
    if (found == null) {
      return Optional.empty();
    }
    Optional<Scan.Page> page = found.page.join();
    found.taken.complete(true);
    return page.filter(_ ->
        replica.read(
            scan.walk().consistency(),
            _ -> holds(found, replica.store(), scan.walk().datastore())));
  }

  /** Starts to read a page, unless enough are waiting already. */
  public void begin(Scan scan, ShardReplica replica, Supplier<Scan.Page> read) {
    if (!room.tryAcquire()) {
      return;
    }
    ShardStore store = replica.store();
    Begun next =
        new Begun(store, store.latest(), new CompletableFuture<>(), new CompletableFuture<>());
    begun.put(scan, next);
    Environment.current()
        .start(
            "reading ahead",
            () -> {
              try {
                next.page.complete(Optional.of(read.get()));
                var _ = Deadline.inMillis(KEEP_MILLIS).await(next.taken);
              } catch (ProblemException _) {
                // The caller's own read will find out what is wrong.
              } finally {
                next.page.complete(Optional.empty());
                begun.remove(scan, next);
                room.release();
              }
            });
  }

  @SuppressWarnings("ReferenceEquality") // A reopened replica has another store.
  private static boolean holds(Begun page, ShardStore store, long datastore) {
    return store == page.store
        && store.latest().handovers() == page.state.handovers()
        && store.memory().rowChanges().lastUnknown(datastore)
            <= page.state.checkpoint().applied().index();
  }
}
