package dev.cellar.shard.store;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.TimeSpent;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Lets reads that miss the cache share queries, since a statement costs as much as several keys. A
 * lone caller makes its own query. Any other query takes the look-ups that came while its thread
 * waited for a processor. So they share where processors are short, and elsewhere they wait for the
 * disk side by side.
 *
 * <p>Invariant: a look-up is answered by a query that began after it arrived.
 */
final class SharedLookups {
  static final int MAX_QUERIES = 8;
  static final int MAX_LOOKUPS = 16;

  private static final long TURN_MILLIS = 3000;

  /** Longer than a statement may take. */
  private static final long QUERY_PATIENCE_MILLIS = 120_000;

  /** Asks the database for the latest version of each of the cells that has one. */
  interface Query {
    Map<CellKey, CellVersion> latest(CellTable table, List<CellKey> keys);
  }

  private static final class Lookup {
    final CellTable table;
    final List<CellKey> keys;
    final CompletableFuture<Map<CellKey, CellVersion>> found = new CompletableFuture<>();

    Lookup(CellTable table, List<CellKey> keys) {
      this.table = table;
      this.keys = keys;
    }
  }

  private final Query query;
  private final SequencedSet<Lookup> waiting = new LinkedHashSet<>();
  private final AtomicInteger callers = new AtomicInteger();
  private int threads;

  /** Whether one of the threads is on its way to take look-ups. */
  private boolean starting;

  SharedLookups(Query query) {
    this.query = query;
  }

  /** The latest versions of these cells, and perhaps of others. The map must not be changed. */
  Map<CellKey, CellVersion> find(CellTable table, List<CellKey> keys) {
    try {
      return callers.incrementAndGet() == 1
          ? query.latest(table, keys)
          : share(new Lookup(table, keys));
    } finally {
      callers.decrementAndGet();
    }
  }

  private Map<CellKey, CellVersion> share(Lookup lookup) {
    synchronized (this) {
      waiting.add(lookup);
    }
    startIfWanted();
    try (var _ = TimeSpent.on(TimeSpent.On.DATABASE)) {
      if (Deadline.inMillis(TURN_MILLIS).await(lookup.found).isEmpty() && withdraw(lookup)) {
        throw Database.overloaded("reads");
      }
      return Deadline.inMillis(QUERY_PATIENCE_MILLIS)
          .await(lookup.found)
          .orElseThrow(() -> ProblemException.unavailable("the database is too slow"));
    }
  }

  private synchronized boolean withdraw(Lookup lookup) {
    return waiting.remove(lookup);
  }

  /** On a platform thread, since a virtual one needs three others to wait for a socket. */
  private void startIfWanted() {
    synchronized (this) {
      if (waiting.isEmpty() || starting || threads == MAX_QUERIES) {
        return;
      }
      starting = true;
      threads++;
    }
    try {
      Environment.current().execute("look-ups", this::serve);
    } catch (RuntimeException | Error e) {
      synchronized (this) {
        starting = false;
        threads--;
      }
      throw e;
    }
  }

  private void serve() {
    Thread.yield(); // It returns at once where a processor is free.
    for (List<Lookup> group = take(true); !group.isEmpty(); group = take(false)) {
      try {
        startIfWanted();
        List<CellKey> keys = group.stream().flatMap(it -> it.keys.stream()).distinct().toList();
        Map<CellKey, CellVersion> found = query.latest(group.getFirst().table, keys);
        group.forEach(it -> it.found.complete(found));
      } catch (RuntimeException | Error e) {
        group.forEach(it -> it.found.completeExceptionally(e));
      }
    }
  }

  /** The look-up that has waited longest and others of its table. With none, the thread ends. */
  private synchronized List<Lookup> take(boolean started) {
    starting &= !started;
    List<Lookup> group = new ArrayList<>();
    Iterator<Lookup> all = waiting.iterator();
    while (!starting && group.size() < MAX_LOOKUPS && all.hasNext()) {
      Lookup lookup = all.next();
      if (group.isEmpty() || lookup.table.equals(group.getFirst().table)) {
        group.add(lookup);
        all.remove();
      }
    }
    threads -= group.isEmpty() ? 1 : 0;
    return group;
  }
}
