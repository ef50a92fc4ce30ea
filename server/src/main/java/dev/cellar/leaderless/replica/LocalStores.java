package dev.cellar.leaderless.replica;

import dev.cellar.catalog.Catalog;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.rpc.WireCodec;
import dev.cellar.sql.Database;
import dev.cellar.sql.Sql;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.zip.CRC32C;

/** This node's stores. A file beside its identity says how many commits each has had. */
public final class LocalStores {
  private record Commits(Map<Long, Long> byDatastore) {}

  private final Database database;
  private final Path file;

  /**
   * The latest counts, overwritten in place before each acknowledgement. It is not fsynced, so it
   * outlasts the process at next to no cost, and a power cut may leave it old or torn.
   */
  private final Path latest;

  private final LongSupplier clock;
  private final Map<Long, LocalStore> open = new ConcurrentHashMap<>();

  private volatile Map<Long, Long> saved;

  public LocalStores(Database database, Path file, LongSupplier clock) {
    this.database = database;
    this.file = file;
    this.clock = clock;
    latest = file.resolveSibling(file.getFileName() + ".latest");
    Map<Long, Long> counts = new HashMap<>(decode(DurableFile.read(file)));
    decode(readLatest())
        .forEach((id, count) -> counts.computeIfPresent(id, (_, it) -> Math.max(it, count)));
    saved = counts;
    // Counts from before the file was last removed must not join those to come.
    if (counts.isEmpty() && Files.exists(latest)) {
      DurableFile.write(latest, Bytes.EMPTY);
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
    writeLatest(WireCodec.encode(new Commits(counts)));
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

  private synchronized void rewrite(Consumer<Map<Long, Long>> change) {
    Map<Long, Long> counts = new HashMap<>(saved);
    change.accept(counts);
    if (!counts.equals(saved)) {
      DurableFile.write(file, WireCodec.encode(new Commits(counts)));
      saved = counts;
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

  /** Empty if the file of the latest counts is missing or torn. */
  private Optional<Bytes> readLatest() {
    ByteBuffer all = ByteBuffer.wrap(DurableFile.read(latest).orElse(Bytes.EMPTY).array());
    if (all.remaining() < 2 * Integer.BYTES) {
      return Optional.empty();
    }
    int checksum = all.getInt();
    int length = all.getInt();
    if (length <= 0 || length > all.remaining()) {
      return Optional.empty();
    }
    byte[] content = new byte[length];
    all.get(content);
    return checksum(content) == checksum ? Optional.of(Bytes.wrap(content)) : Optional.empty();
  }

  private void writeLatest(Bytes content) {
    if (!Files.exists(latest)) {
      DurableFile.write(latest, Bytes.EMPTY);
    }
    ByteBuffer all = ByteBuffer.allocate(2 * Integer.BYTES + content.length());
    all.putInt(checksum(content.array())).putInt(content.length()).put(content.array());
    try {
      Files.write(latest, all.array(), StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw ProblemException.unavailable("cannot write " + latest + ": " + e);
    }
  }

  private static int checksum(byte[] content) {
    CRC32C crc = new CRC32C();
    crc.update(content);
    return (int) crc.getValue();
  }
}
