package dev.cellar.leaderless.replica;

import dev.cellar.catalog.Catalog;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.rpc.WireCodec;
import dev.cellar.sql.Database;
import dev.cellar.sql.Sql;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/** This node's stores. A file beside its identity says how many commits each has had. */
public final class LocalStores {
  private record Commits(Map<Long, Long> byDatastore) {}

  private final Database database;
  private final Path file;
  private final CommitCountFile note;
  private final LongSupplier clock;
  private final Map<Long, LocalStore> open = new ConcurrentHashMap<>();
  private final ReentrantLock saving = new ReentrantLock();
  private volatile Map<Long, Long> saved;

  public LocalStores(Database database, Path file, LongSupplier clock) {
    this.database = database;
    this.file = file;
    this.clock = clock;
    note = new CommitCountFile(file.resolveSibling(file.getFileName() + ".latest"));
    Map<Long, Long> counts = new HashMap<>(decode(DurableFile.read(file)));
    decode(note.read())
        .forEach((id, count) -> counts.computeIfPresent(id, (_, it) -> Math.max(it, count)));
    saved = counts;
    // Counts from before the file was last removed must not join those to come.
    if (counts.isEmpty()) {
      note.discard();
    }
  }

  /** The file lists a store before the store can acknowledge anything. */
  public LocalStore of(RingLayout layout) {
    LocalStore store =
        open.computeIfAbsent(
            layout.id(),
            id -> new LocalStore(database, layout.datastore(), saved.getOrDefault(id, 0L), clock));
    if (!saved.containsKey(layout.id())) {
      store.copies();
      save();
    }
    return store;
  }

  public void save() {
    rewrite(this::putCounts);
  }

  /** Called by one thread, between a commit and its acknowledgements. */
  void note() {
    Map<Long, Long> counts = new HashMap<>(saved);
    putCounts(counts);
    note.write(WireCodec.encode(new Commits(counts)));
  }

  /** Drops the tables of the datastores that the catalog has had and has no more. */
  public void dropAbsent(Catalog catalog) {
    Predicate<Long> absent = id -> id < catalog.nextId() && catalog.datastore(id).isEmpty();
    open.keySet().removeIf(absent);
    for (String table : database.read(Sql::tables)) {
      if (LocalTables.datastoreOf(table).filter(absent).isPresent()) {
        database.write(sql -> sql.execute("DROP TABLE IF EXISTS " + table));
      }
    }
    rewrite(counts -> counts.keySet().removeIf(absent));
  }

  private void rewrite(Consumer<Map<Long, Long>> change) {
    saving.lock();
    try {
      Map<Long, Long> counts = new HashMap<>(saved);
      change.accept(counts);
      if (!counts.equals(saved)) {
        DurableFile.write(file, WireCodec.encode(new Commits(counts)));
        saved = counts;
      }
    } finally {
      saving.unlock();
    }
  }

  private void putCounts(Map<Long, Long> counts) {
    open.forEach((id, store) -> {
      if (store.commits() > 0) {
        counts.put(id, store.commits());
      }
    });
  }

  private static Map<Long, Long> decode(Optional<Bytes> content) {
    return content
        .map(bytes -> WireCodec.decode(bytes, Commits.class).byDatastore)
        .orElse(Map.of());
  }
}
