package dev.cellar.cli.transfer.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.cellar.api.Limits;
import dev.cellar.cli.transfer.importing.SourceTable.Converted;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarException;
import dev.cellar.client.Datastore;
import dev.cellar.client.Find;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Page;
import dev.cellar.client.Result;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads a table and its datastore side by side, a piece at a time. */
final class Comparison {
  private static final int ROWS = 4000;
  private static final int GROUP_BYTES = 2 << 20;
  private static final int GROUP_ROWS = 1000;

  /** Hears of a row and its cell's body. At least one of the two exists. */
  interface Pairs {
    void accept(String key, @Nullable Converted row, @Nullable Json cell);
  }

  private final MirroredTable table;
  private final Datastore store;
  private final Pairs pairs;
  private final Map<String, Optional<Converted>> group = new LinkedHashMap<>();
  private long bytes;
  private int rows;
  private @Nullable String last;

  Comparison(MirroredTable table, Datastore store, Pairs pairs) {
    this.table = table;
    this.store = store;
    this.pairs = pairs;
  }

  /** How many rows of the table it has read. */
  int rows() {
    return rows;
  }

  /** Does one piece of a pass, and returns what is left. A copy looks at no cells. */
  @Nullable Pass step(Pass pass) {
    if (pass.stage() == Pass.Stage.CELLS) {
      return strays(pass);
    }
    int before = rows;
    table.readAfter(
        pass.after(),
        ROWS,
        row -> {
          if (row.key() == null) {
            table.bodyOf(row); // Throws the reason.
          }
          rows++;
          last = requireNonNull(row.key());
          if (pass.stage() == Pass.Stage.COPY) {
            pairs.accept(last, row, null);
          } else {
            add(last, row);
          }
        });
    settle();
    return pass.advance(rows - before < ROWS ? null : last);
  }

  void compare(Collection<String> keys) {
    table
        .read(keys, table.source(), row -> add(requireNonNull(row.key()), row))
        .forEach(absent -> add(absent, null));
    settle();
  }

  private @Nullable Pass strays(Pass pass) {
    Page<Cell> page;
    try {
      page = store.find(Find.ALL.pageSize(ROWS)).page(pass.after());
    } catch (CellarException e) {
      if (pass.after() == null || (e.status() != 410 && e.status() != 400)) {
        throw e;
      }
      return new Pass(Pass.Stage.CELLS, null, pass.again()); // The cursor is too old.
    }
    compare(
        table.read(
            page.items().stream().map(Cell::row).toList(), table.source().keysOnly(), _ -> {}));
    return pass.advance(page.next());
  }

  private void add(String key, @Nullable Converted row) {
    if (key.isEmpty() || key.getBytes(UTF_8).length > Limits.MAX_KEY_BYTES) {
      if (row != null) {
        pairs.accept(key, row, null);
      }
      return;
    }
    group.put(key, Optional.ofNullable(row));
    bytes += row == null || row.body() == null ? 0 : row.body().size();
    if (bytes >= GROUP_BYTES || group.size() >= GROUP_ROWS) {
      settle();
    }
  }

  private void settle() {
    Iterator<Result> results =
        store
            .batch(
                group.keySet().stream().map(key -> Operation.get(key, CellWriter.COLUMN)).toList())
            .iterator();
    group.forEach((key, row) -> {
      Result got = results.next();
      boolean replyWasFull = got.error().filter(e -> e.status() == 413).isPresent();
      Optional<Cell> cell = replyWasFull ? store.get(key, CellWriter.COLUMN) : got.cell();
      if (row.isPresent() || cell.isPresent()) {
        pairs.accept(key, row.orElse(null), cell.map(Cell::body).orElse(null));
      }
    });
    group.clear();
    bytes = 0;
  }
}
