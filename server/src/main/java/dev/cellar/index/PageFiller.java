package dev.cellar.index;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.cells.Scan;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Scans entries for one page of hits at a snapshot. The entries only say which cells to look at: a
 * cell is a hit where its body of that moment puts it, if it matches.
 */
final class PageFiller {
  /** A page comes back short once it has cost this many scans, or fetched this many bytes. */
  private static final int MAX_SCANS = 16;

  private static final long MAX_FETCHED_BYTES = 64 << 20;
  private static final int MAX_SPARE_ENTRIES = 1000;

  /**
   * @param places the entry at which each of the cells is a hit
   * @param boundary divides this page's keys from the next one's, and is null after the last
   */
  record Filled(List<CellVersion> cells, List<CellKey> places, @Nullable CellKey boundary) {}

  /** A cell, and the entry at which it is a hit. Both are null if it is none. */
  private record Verdict(@Nullable CellKey place, @Nullable CellVersion cell) {
    static final Verdict MISS = new Verdict(null, null);
  }

  private final ShardRouter router;
  private final EntrySearch search;
  private final Snapshot snapshot;
  private final boolean descending;
  private final int limit;
  private final EntryMaker maker;

  /** By the column of its entries, for each cell that has been looked at. */
  private final Map<Bytes, Verdict> verdicts;

  private final List<CellVersion> hits = new ArrayList<>();
  private final List<CellKey> places = new ArrayList<>();
  private long hitBytes;
  private long fetchedBytes;

  PageFiller(ShardRouter router, EntrySearch search, Snapshot snapshot, int limit) {
    this.router = router;
    this.search = search;
    this.snapshot = snapshot;
    this.limit = limit;
    descending = search.descending();
    maker = new EntryMaker(search.index().definition(), search.index().base().settings());
    verdicts = HashMap.newHashMap(limit + 1);
  }

  /** The ranges are in the order of the scan. */
  Filled fill(List<KeyRange> ranges) {
    DatastoreDescriptor entries = search.index().entries();
    int seen = 0;
    for (int scans = 0; !ranges.isEmpty(); scans++) {
      if (scans == MAX_SCANS) {
        return new Filled(hits, places, ReadEntries.start(ranges.getFirst(), descending));
      }
      // One more than fits tells whether the page is the last.
      int wanted = limit - hits.size() + 1 + Math.min(MAX_SPARE_ENTRIES, 2 * (seen - hits.size()));
      List<KeyRange> asked = ranges.subList(0, Math.min(ranges.size(), ReadEntries.MAX_RANGES));
      ReadEntries.Found found =
          router.call(
              entries,
              asked.getFirst().anchor(descending),
              new ReadEntries(entries.id(), asked, descending, wanted, snapshot),
              ReadConsistency.STRONG);
      CellKey left = take(found.entries().list());
      if (left != null) {
        return new Filled(hits, places, descending ? left.successor() : left);
      }
      CellKey boundary = found.boundary();
      // A scan that stopped early passed over as many entries as were wanted, expired or not.
      seen += boundary == null ? found.entries().list().size() : wanted;
      ranges =
          boundary == null
              ? ranges.subList(asked.size(), ranges.size())
              : ReadEntries.rest(ranges, boundary, descending);
    }
    return new Filled(hits, places, null);
  }

  /** Returns the first of the entries that is left for the next page, if any is. */
  private @Nullable CellKey take(List<IndexEntry> entries) {
    for (int i = 0; i < entries.size(); i++) {
      CellKey key = entries.get(i).key();
      Verdict verdict;
      while ((verdict = verdicts.get(key.column())) == null) {
        if (fetchedBytes >= MAX_FETCHED_BYTES) {
          return key;
        }
        lookAt(entries.subList(i, entries.size()));
      }
      if (verdict.cell != null && key.equals(verdict.place)) {
        hitBytes += verdict.cell.weight();
        if (hits.size() == limit || (hitBytes > Scan.PAGE_BYTES && !hits.isEmpty())) {
          return key;
        }
        hits.add(verdict.cell);
        places.add(key);
      }
    }
    return null;
  }

  /** Gives verdicts to the cells of some of these entries, and always to the first. */
  private void lookAt(List<IndexEntry> entries) {
    List<CellKey> wanted = new ArrayList<>(entries.size());
    for (IndexEntry entry : entries) {
      if (verdicts.putIfAbsent(entry.key().column(), Verdict.MISS) == null) {
        CellVersion included = covers(entry) ? maker.included(entry) : null;
        if (included == null) {
          wanted.add(maker.target(entry));
        } else {
          judge(included);
        }
      }
    }
    BaseCells.Fetched fetched =
        new BaseCells(router, search.index().base()).fetchSome(wanted, snapshot);
    fetched.live().forEach(this::judge);
    fetched.left().forEach(key -> verdicts.remove(maker.reference(key)));
  }

  private boolean covers(IndexEntry entry) {
    return search.covered() && entry.version() <= snapshot.time();
  }

  private void judge(CellVersion cell) {
    fetchedBytes += cell.weight();
    CellKey place = search.place().apply(cell);
    if (place != null) {
      verdicts.put(maker.reference(cell.key()), new Verdict(place, cell));
    }
  }
}
