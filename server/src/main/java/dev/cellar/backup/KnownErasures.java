package dev.cellar.backup;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.api.ShardKeys;
import dev.cellar.backup.Manifest.Saved;
import dev.cellar.backup.Manifest.Segment;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.leaderless.ErasedRows;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where a folder tells of a datastore's erasures. Every run counts, whatever time is restored.
 *
 * @param records the files that say which cells were erased
 * @param unrecorded the erasures of format 1
 * @param delimiter what ends the shard key in a row key, if anything
 */
record KnownErasures(
    List<CellFile> records, List<Unrecorded> unrecorded, @Nullable String delimiter) {
  /**
   * A partition that lost some row between two runs, and was then copied whole.
   *
   * @param since the position that the earlier run had reached
   */
  record Unrecorded(long since, Segment copy) {
    boolean bearsOn(Segment segment) {
      return segment.through() <= since && segment.range().overlaps(copy.range());
    }
  }

  /** {@code run} is the index of the one that is restored, and that has this datastore. */
  static KnownErasures of(List<Manifest> runs, int run, Saved restored) {
    // An erasure moves a lookup entry to a new key, so only the runs with both halves count.
    List<Manifest> telling =
        DatastoreNames.isLookupDirectory(restored.name()) ? runs.subList(0, run + 1) : runs;
    Set<Long> ids = withCopies(telling.subList(run, telling.size()), restored);
    List<CellFile> records = new ArrayList<>();
    List<Unrecorded> unrecorded = new ArrayList<>();
    Saved before = null;
    for (Manifest manifest : telling) {
      for (Saved saved : manifest.datastores()) {
        if (!ids.contains(saved.id())) {
          continue;
        }
        for (Segment segment : saved.segments()) {
          if (segment.erasures() != null) {
            records.add(segment.erasures());
          }
          Segment earlier =
              before == null
                  ? null
                  : TokenRange.find(before.segments(), Segment::range, segment.range().from());
          if (earlier != null && segment.losses().erasedAt() > earlier.losses().erasedAt()) {
            unrecorded.add(new Unrecorded(earlier.through(), segment));
          }
        }
        before = saved;
      }
    }
    return new KnownErasures(records, unrecorded, restored.settings().shardKeyDelimiter());
  }

  /** The same, less what bears on none of these files. */
  KnownErasures bearingOn(List<Segment> read) {
    return new KnownErasures(
        records,
        unrecorded.stream().filter(it -> read.stream().anyMatch(it::bearsOn)).toList(),
        delimiter);
  }

  List<CellFile> files() {
    return Stream.concat(
            records.stream(), unrecorded.stream().flatMap(it -> Stream.ofNullable(it.copy.file())))
        .toList();
  }

  /** Reads the records. */
  Filter load(BackupStore store) {
    return new Filter(store);
  }

  /**
   * The datastore's id, and those that it got by being dropped and restored. Only a restored
   * namesake can hold a version from the time when the earlier one existed.
   */
  private static Set<Long> withCopies(List<Manifest> runs, Saved first) {
    Set<Long> ids = new HashSet<>(Set.of(first.id()));
    long lastSeen = 0;
    for (Manifest run : runs) {
      for (Saved saved : run.datastores()) {
        if (saved.name().equals(first.name())
            && (ids.contains(saved.id()) || saved.writtenBy(lastSeen))) {
          ids.add(saved.id());
          lastSeen = run.cut();
        }
      }
    }
    return ids;
  }

  /** Tells the versions of a datastore that a restore must leave out, because they were erased. */
  final class Filter {
    private final BackupStore store;

    /** By the digest of the name of a cell, a row or a shard key, when it was last erased. */
    private final Map<Bytes, Long> cells = new HashMap<>();

    private final ErasedRows leaderless = new ErasedRows();

    Filter(BackupStore store) {
      this.store = store;
      records.forEach(file -> file.read(store, page -> page.forEach(this::add)));
    }

    /**
     * The test for one segment's versions. It may hold eight bytes for each version in that range.
     */
    Predicate<CellVersion> in(Manifest.Segment segment) {
      Predicate<CellVersion> erased = cell -> isRecorded(cell) || wentWithKey(cell, segment);
      for (Unrecorded erasure : bearingOn(List.of(segment)).unrecorded()) {
        long[] spared = sparedRows(erasure);
        erased =
            erased.or(cell ->
                erasure.copy().range().contains(cell.key().token())
                    && Arrays.binarySearch(spared, rowHash(cell)) < 0);
      }
      return erased;
    }

    private void add(CellVersion record) {
      if (Erasure.isRecord(record)) {
        cells.merge(Erasure.digestIn(record), record.position(), Math::max);
      } else {
        leaderless.add(record);
      }
    }

    private boolean isRecorded(CellVersion cell) {
      return cell.isVersion()
          && (leaderless.covers(cell)
              || (!cells.isEmpty() && cell.position() < erasedBefore(cell.key())));
    }

    /**
     * A leaderless copy from after the erasure has only what survived it, whatever the stamps say.
     */
    private boolean wentWithKey(CellVersion cell, Segment copy) {
      return delimiter != null
          && !leaderless.isEmpty()
          && Math.max(cell.version(), copy.through())
              < leaderless.through(ErasedRows.allRows(prefixOf(cell.key())));
    }

    private Bytes prefixOf(CellKey key) {
      return Bytes.wrap(ShardKeys.of(key.row().array(), delimiter, true));
    }

    private long erasedBefore(CellKey key) {
      long last = Math.max(erasedAt(key), erasedAt(Erasure.wholeRow(key.token(), key.row())));
      if (delimiter == null) {
        return last;
      }
      return Math.max(last, erasedAt(Erasure.allRows(key.token(), prefixOf(key))));
    }

    private long erasedAt(CellKey name) {
      return cells.getOrDefault(Erasure.digest(name), 0L);
    }

    /**
     * The sorted hashes of the rows that still had a version from before the erasure. Any other may
     * be the erased one: format 1 does not tell that from a row whose old versions were all purged.
     */
    private long[] sparedRows(Unrecorded erasure) {
      LongStream.Builder rows = LongStream.builder();
      CellFile copy = erasure.copy().file();
      if (copy != null) {
        copy.read(
            store,
            page ->
                page.stream()
                    .filter(it -> it.position() <= erasure.since())
                    .mapToLong(Filter::rowHash)
                    .forEach(rows));
      }
      return rows.build().sorted().toArray();
    }

    private static long rowHash(CellVersion cell) {
      return Hashing.xxh3_64().hashBytesToLong(cell.key().row().array());
    }
  }
}
