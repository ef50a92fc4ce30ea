package dev.cellar.index;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardReads;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.Scan;
import dev.cellar.sql.EntryTable;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collection;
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
  private static final int MAX_CALLS = 64;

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

  /** Finds live entries in the table. */
  @JsonTypeName("FindEntries")
  record FindEntries(long index, List<CellKey> keys) implements Message.Query<IndexEntries> {
    IndexEntries run(ShardReplica replica) {
      return replica.read(
          ReadConsistency.STRONG,
          view -> {
            keys.forEach(key -> view.owner(index, key.token()));
            replica.store().flush();
            EntryTable table = view.state().datastore(index).entries();
            return new IndexEntries(
                List.copyOf(view.query(index, it -> table.find(it.sql(), false, keys)).values()));
          });
    }
  }

  /** The cell that should have an entry, and what the entry should keep. */
  private record Expected(CellVersion cell, Bytes body) {}

  public Findings verify(@Nullable Resume after) {
    if (after != null && after.index != index.id()) {
      throw ProblemException.badRequest("after belongs to another index");
    }
    return after == null || after.inBase
        ? checkCells(after == null ? KeyRange.ALL : after.rest)
        : checkEntries(after.rest);
  }

  private Findings checkCells(KeyRange range) {
    Scan.Page page = reads.scan(index.base(), range, PAGE);
    List<CellVersion> indexed =
        page.cells().stream()
            .filter(cell -> index.definition().takes(cell.key().column()))
            .toList();
    new IndexProgressQuery(reads.router(), index).awaitIndexed();
    Map<CellKey, Long> suspects = new HashMap<>();
    Map<CellKey, Expected> expected = new HashMap<>();
    FieldSampler sampler = new FieldSampler(index.definition().fields());
    EntryMaker maker = maker();
    for (CellVersion cell : indexed) {
      FieldSampler.Sampled sampled = sampler.sample(cell);
      Expected wanted = new Expected(cell, maker.body(sampled));
      index
          .layout()
          .forEachKey(
              sampled,
              key -> {
                expected.put(key, wanted);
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

  /**
   * Empties {@code expected}, and notes the position of each cell whose entry is absent or wrong.
   */
  private void lookFor(Map<CellKey, Expected> expected, Map<CellKey, Long> suspects) {
    for (IndexEntry entry : find(expected.keySet())) {
      expected.computeIfPresent(entry.key(), (_, it) -> it.body.equals(entry.body()) ? null : it);
    }
    expected.values().forEach(it -> suspects.put(it.cell.key(), it.cell.position()));
    expected.clear();
  }

  private Findings checkEntries(KeyRange range) {
    List<IndexEntry> entries = new ArrayList<>();
    KeyRange rest = range;
    for (int call = 0; rest != null && entries.size() < PAGE && call < MAX_CALLS; call++) {
      ReadEntries read =
          new ReadEntries(index.id(), List.of(rest), false, PAGE - entries.size(), Snapshot.NONE);
      ReadEntries.Found found =
          reads.router().call(index.entries(), rest.anchor(false), read, ReadConsistency.STRONG);
      entries.addAll(found.entries().list());
      CellKey boundary = found.boundary();
      rest = boundary == null ? null : rest.startingAt(boundary);
    }
    Map<CellKey, Long> suspects = new HashMap<>();
    entries.forEach(entry -> suspects.put(entry.key(), entry.version()));
    FieldSampler sampler = new FieldSampler(index.definition().fields());
    base()
        .forEachLive(
            entries.stream().map(maker()::target).distinct().toList(),
            cell -> index.layout().forEachKey(sampler.sample(cell), suspects::remove));
    Set<Bytes> stray = new TreeSet<>();
    if (!suspects.isEmpty()) {
      long now = new IndexProgressQuery(reads.router(), index).awaitIndexed();
      for (IndexEntry entry : find(suspects.keySet())) {
        if (Objects.equals(suspects.get(entry.key()), entry.version())
            && (entry.expires() == 0 || entry.expires() > now + IndexEntry.GRACE_MICROS)) {
          stray.add(maker().target(entry).row());
        }
      }
    }

    return new Findings(
        0,
        entries.size(),
        List.of(),
        texts(stray),
        rest == null ? null : new Resume(index.id(), false, rest));
  }

  private List<IndexEntry> find(Collection<CellKey> keys) {
    return new FanOut(reads.router(), index.entries())
        .keys(keys, CellKey::token, some -> new FindEntries(index.id(), some)).stream()
            .flatMap(found -> found.list().stream())
            .toList();
  }

  private static List<String> texts(Set<Bytes> rows) {
    return rows.stream().map(Bytes::text).toList();
  }

  private BaseCells base() {
    return new BaseCells(reads.router(), index.base());
  }

  private EntryMaker maker() {
    return new EntryMaker(index.definition(), index.base().settings());
  }
}
