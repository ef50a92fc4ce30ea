package dev.cellar.shard.store;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.sql.CellTable;
import dev.cellar.util.Deadline;
import dev.cellar.util.TimeSpent;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets reads that miss the cache share queries, since a statement costs as much as several keys. A
 * query takes the look-ups that come while its thread waits for a processor. So they share where
 * processors are short, and elsewhere they wait for the disk side by side. A lone caller that may
 * block makes its own query, and so does one that finds all the threads busy.
 *
 * <p>Invariant: a look-up is answered by a query that began after it arrived.
 */
final class SharedLookups {
  static final int MAX_THREADS = 8;
  static final int MAX_KEYS = 32;

  /** As long as a statement may take. */
  private static final long PATIENCE_MILLIS = 60_000;

  /** Asks the database for the latest version of each of the cells that has one. */
  interface Query {
    Map<CellKey, CellVersion> latest(CellTable table, List<CellKey> keys);
  }

  /** The look-ups that share one query. */
  private static final class Group {
    final Set<CellKey> keys = new LinkedHashSet<>();
    final CompletableFuture<Map<CellKey, CellVersion>> found = new CompletableFuture<>();
  }

  private final Query query;
  private final Executor executor;
  private final AtomicInteger callers = new AtomicInteger();

  /** For each table, a group whose query has not begun. */
  private final Map<CellTable, Group> gathering = new HashMap<>();

  private int threads;

  /** Give it platform threads, since a virtual one needs three others to wait for a socket. */
  SharedLookups(Query query, Executor executor) {
    this.query = query;
    this.executor = executor;
  }

  /** The latest version of each of the cells that has one. */
  Map<CellKey, CellVersion> find(CellTable table, List<CellKey> keys) {
    try {
      Group group = callers.incrementAndGet() == 1 ? null : join(table, keys);
      return group == null ? query.latest(table, keys) : await(group, keys);
    } finally {
      callers.decrementAndGet();
    }
  }

  /**
   * The same without waiting, or null if all the threads are busy. {@code take} also gets other
   * callers' cells. It never runs within this call, since the query begins only after it.
   */
  synchronized @Nullable CompletableFuture<Void> findLater(
      CellTable table, List<CellKey> keys, Consumer<Map<CellKey, CellVersion>> take) {
    Group group = join(table, keys);
    return group == null ? null : group.found.thenAccept(take);
  }

  private synchronized @Nullable Group join(CellTable table, List<CellKey> keys) {
    Group group = gathering.get(table);
    if (group == null || group.keys.size() + keys.size() > MAX_KEYS) {
      if (threads == MAX_THREADS) {
        return null;
      }
      Group fresh = new Group();
      executor.execute(() -> serve(table, fresh));
      threads++;
      gathering.put(table, fresh);
      group = fresh;
    }
    group.keys.addAll(keys);
    return group;
  }

  private static Map<CellKey, CellVersion> await(Group group, List<CellKey> keys) {
    try (var _ = TimeSpent.on(TimeSpent.On.DATABASE)) {
      Map<CellKey, CellVersion> all =
          Deadline.inMillis(PATIENCE_MILLIS)
              .await(group.found)
              .orElseThrow(() -> ProblemException.unavailable("the database is too slow"));
      Map<CellKey, CellVersion> own = new HashMap<>();
      keys.forEach(key -> own.compute(key, (_, _) -> all.get(key)));
      return own;
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // The scheduler decides only how large a group gets.
  private void serve(CellTable table, Group group) {
    Thread.yield(); // It returns at once where a processor is free.
    try {
      group.found.complete(query.latest(table, close(table, group)));
    } catch (RuntimeException | Error e) {
      group.found.completeExceptionally(e);
    } finally {
      synchronized (this) {
        threads--;
      }
    }
  }

  private synchronized List<CellKey> close(CellTable table, Group group) {
    gathering.remove(table, group);
    return List.copyOf(group.keys);
  }
}
