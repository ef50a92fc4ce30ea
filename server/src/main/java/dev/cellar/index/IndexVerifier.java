package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.ShardReads;
import dev.cellar.shard.cells.Scan;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Compares an index with its base a page at a time: first every cell with its entries, then every
 * entry with its cell. Writes may go on, since a difference counts only if it is still there after
 * a wait for the index, and the cell or entry has not changed meanwhile.
 */
public record IndexVerifier(ShardReads reads, IndexDescriptor index) {
  private static final int PAGE = 1000;

  /** Where the next page begins: among the base's cells, or else among the entries. */
  public record Resume(long index, boolean inBase, KeyRange rest) {}

  /**
   * What one page found.
   *
   * @param missing the rows that lack an entry, and that queries therefore miss
   * @param stray the rows with an entry too many, which costs time and is never returned
   */
  public record Findings(
      int cells, int entries, List<String> missing, List<String> stray, @Nullable Resume next) {}

  public Findings verify(@Nullable Resume after) {
    if (after != null && after.index != index.id()) {
      throw ProblemException.badRequest("after belongs to another index");
    }
    return after == null || after.inBase
        ? checkCells(after == null ? KeyRange.ALL : after.rest)
        : checkEntries(after.rest);
  }

  private Findings checkCells(KeyRange range) {
    Scan.Page page = reads.scan(index.base(), range, false, 0, PAGE, ReadConsistency.STRONG);
    List<CellVersion> indexed =
        page.cells().stream()
            .filter(cell -> cell.key().column().equals(index.definition().column()))
            .toList();
    new IndexProgressQuery(reads.router(), index).awaitIndexed();
    Map<CellKey, Long> suspects = new HashMap<>();
    Map<CellKey, CellVersion> expected = new HashMap<>();
    for (CellVersion cell : indexed) {
      index
          .layout()
          .forEachKey(
              cell,
              key -> {
                expected.put(key, cell);
                if (expected.size() == PAGE) {
                  lookFor(expected, suspects);
                }
              });
    }
    lookFor(expected, suspects);
    Set<Bytes> missing = new TreeSet<>();
    base()
        .forEachLive(
            suspects.keySet(),
            cell -> {
              if (Objects.equals(suspects.get(cell.key()), cell.position())) {
                missing.add(cell.key().row());
              }
            });
    KeyRange rest = page.rest();
    return new Findings(
        indexed.size(),
        0,
        texts(missing),
        List.of(),
        new Resume(index.id(), rest != null, rest == null ? KeyRange.ALL : rest));
  }

  /** Empties {@code expected}, and notes the position of each cell whose entry is absent. */
  private void lookFor(Map<CellKey, CellVersion> expected, Map<CellKey, Long> suspects) {
    expected.keySet().removeAll(store().find(expected.keySet()).keySet());
    expected.values().forEach(cell -> suspects.put(cell.key(), cell.position()));
    expected.clear();
  }

  private Findings checkEntries(KeyRange range) {
    Scan.Page page = reads.scan(index.entries(), range, false, 0, PAGE, ReadConsistency.STRONG);
    Map<CellKey, CellVersion> suspects = new HashMap<>();
    page.cells().forEach(entry -> suspects.put(entry.key(), entry));
    base()
        .forEachLive(
            page.cells().stream()
                .map(entry -> EntryChange.target(index, entry))
                .distinct()
                .toList(),
            cell -> index.layout().forEachKey(cell, suspects::remove));
    Set<Bytes> stray = new TreeSet<>();
    if (!suspects.isEmpty()) {
      long now = new IndexProgressQuery(reads.router(), index).awaitIndexed();
      for (CellVersion entry : store().find(suspects.keySet()).values()) {
        if (entry.version() == requireNonNull(suspects.get(entry.key())).version()
            && !entry.expiredAt(now + EntryChange.GRACE_MICROS)) {
          stray.add(entry.key().column());
        }
      }
    }
    KeyRange rest = page.rest();
    return new Findings(
        0,
        page.cells().size(),
        List.of(),
        texts(stray),
        rest == null ? null : new Resume(index.id(), false, rest));
  }

  private static List<String> texts(Set<Bytes> rows) {
    return rows.stream().map(Bytes::text).toList();
  }

  private BaseCells base() {
    return new BaseCells(reads.router(), index.base());
  }

  private EntryStore store() {
    return new EntryStore(reads.router(), index.entries());
  }
}
