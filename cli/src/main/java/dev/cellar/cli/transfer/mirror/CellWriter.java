package dev.cellar.cli.transfer.mirror;

import static java.util.Objects.requireNonNull;

import dev.cellar.cli.CommandException;
import dev.cellar.client.CellarClient;
import dev.cellar.client.CellarException;
import dev.cellar.client.ConflictException;
import dev.cellar.client.Datastore;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Result;
import dev.cellar.client.WriteOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Writes cells so that no late write of an earlier mirror can replace them.
 *
 * <p>Before each batch it saves the place with the batch's keys, which fails once another mirror
 * has saved it. The position of that save is the version of every cell in the batch. So a successor
 * knows every key that a write can still arrive for, and gives each a higher version.
 */
final class CellWriter {
  static final String COLUMN = "BASE";
  private static final int BATCH_BYTES = 4 << 20;

  private final CellarClient client;
  private final Places places;
  private final String owner;
  private final Map<String, Place.Progress> tables;
  private final Map<String, Map<String, Optional<Json>>> batch = new HashMap<>();
  private LogPosition position;
  private long bytes;
  private long written;
  private long savedAt;
  private boolean dirty;

  /** Takes the place over. */
  CellWriter(CellarClient client, Places places, Place place) {
    this.client = client;
    this.places = places;
    owner = place.owner();
    position = place.position();
    tables = new TreeMap<>(place.tables());
    savedAt = System.nanoTime();
    places.save(place);
  }

  Place.@Nullable Progress progress(String table) {
    return tables.get(table);
  }

  void setProgress(String table, Place.Progress progress) {
    tables.put(table, progress);
    dirty = true;
  }

  @Nullable Pass pass(String table) {
    return requireNonNull(tables.get(table)).pass();
  }

  void setPass(String table, @Nullable Pass pass) {
    setProgress(table, requireNonNull(tables.get(table)).with(pass));
  }

  /** Says that all before this position is flushed. */
  void reached(LogPosition next) {
    dirty |= !next.equals(position);
    position = next;
  }

  long written() {
    return written;
  }

  /** A null body deletes the cell. */
  void write(String table, String key, @Nullable Json body) {
    if (body == null && !isKey(key)) {
      return;
    }
    batch.computeIfAbsent(table, _ -> new LinkedHashMap<>()).put(key, Optional.ofNullable(body));
    bytes += 100 + 6L * key.length() + (body == null ? 0 : body.size());
    if (bytes >= BATCH_BYTES) {
      flush();
    }
  }

  /** Writes these rows as they are now. */
  void refresh(MirroredTable table, Collection<String> keys) {
    table
        .read(
            keys,
            table.source(),
            row -> write(table.name(), requireNonNull(row.key()), table.bodyOf(row)))
        .forEach(absent -> write(table.name(), absent, null));
  }

  /**
   * Shuts out the writes that an earlier run may have under way for a table. An absent cell takes
   * no tombstone, so it is first given a body, in the same atomic batch.
   */
  void fence(MirroredTable table) {
    String name = table.name();
    List<String> keys = requireNonNull(tables.get(name)).writing();
    if (keys.isEmpty()) {
      return;
    }
    WriteOptions first = WriteOptions.NONE.version(save(true));
    WriteOptions second = WriteOptions.NONE.version(save(true));
    Datastore store = client.datastore(name);
    Set<String> absent = table.read(keys, table.source().keysOnly(), _ -> {});
    List<CompletableFuture<?>> tombstones = new ArrayList<>();
    for (String key : absent) {
      tombstones.add(
          store
              .async()
              .atomically(
                  List.of(
                      Operation.put(key, COLUMN, Json.parse("{}"), first),
                      Operation.delete(key, COLUMN, second))));
      if (tombstones.size() == 64) {
        tombstones.forEach(CompletableFuture::join);
        tombstones.clear();
      }
    }
    tombstones.forEach(CompletableFuture::join);
    Set<String> vanished =
        table.read(
            keys.stream().filter(key -> !absent.contains(key)).toList(),
            table.source(),
            row -> write(name, requireNonNull(row.key()), table.bodyOf(row)));
    flush();
    setProgress(name, requireNonNull(tables.get(name)).writing(vanished));
    fence(table);
  }

  void flush() {
    if (batch.isEmpty()) {
      return;
    }
    Map<String, Place.Progress> announced = new TreeMap<>(tables);
    batch.forEach((table, cells) -> {
      Place.Progress progress = requireNonNull(tables.get(table));
      Set<String> keys = new LinkedHashSet<>(progress.writing());
      keys.addAll(cells.keySet());
      announced.put(table, progress.writing(keys));
    });
    WriteOptions version =
        WriteOptions.NONE.version(places.save(new Place(owner, true, position, announced)));
    Map<String, CompletableFuture<List<Result>>> sent = new HashMap<>();
    batch.forEach((table, cells) -> {
      List<Operation> operations = new ArrayList<>();
      cells.forEach((key, body) ->
          operations.add(
              body.isPresent()
                  ? Operation.put(key, COLUMN, body.get(), version)
                  : Operation.delete(key, COLUMN, version)));
      sent.put(table, client.datastore(table).async().batch(operations));
    });
    sent.forEach((table, results) -> results.join().forEach(result -> check(table, result)));
    batch.clear();
    bytes = 0;
    dirty = true;
  }

  /** Saves now and then, also to learn of a successor. */
  void saveIfDue() {
    if (System.nanoTime() - savedAt > Duration.ofMillis(dirty ? 500 : 5000).toNanos()) {
      save(true);
    }
  }

  long save(boolean following) {
    savedAt = System.nanoTime();
    dirty = false;
    return places.save(new Place(owner, following, position, tables));
  }

  private void check(String table, Result result) {
    CellarException error = result.error().orElse(null);
    if (error == null) {
      written++;
    } else if (error instanceof ConflictException) {
      Place stored = places.load();
      throw stored == null || !stored.owner().equals(owner)
          ? Places.superseded()
          : new CommandException(
              "the datastore " + table + " refuses a write: " + error.getMessage());
    } else if (!error.code().equals("cell-not-found")) {
      throw error;
    }
  }

  private static boolean isKey(String key) {
    try {
      Operation.get(key, COLUMN);
      return true;
    } catch (InvalidRequestException _) {
      return false;
    }
  }
}
