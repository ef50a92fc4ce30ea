package dev.cellar.backup;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.leaderless.ErasedRows;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.util.Bytes;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.LongStream;

/** Tells the versions of a datastore that a restore must leave out, because they were erased. */
final class Erasures {
  private final Path folder;
  private final KnownErasures known;

  /** By the digest of a cell's or a whole row's key, the position of its last erasure. */
  private final Map<Bytes, Long> cells = new HashMap<>();

  private final ErasedRows leaderless = new ErasedRows();

  Erasures(Path folder, KnownErasures known) {
    this.folder = folder;
    this.known = known;
    known.records().forEach(file -> file.read(folder, page -> page.forEach(this::add)));
  }

  /**
   * The test for one segment's versions. It may hold eight bytes for each version in that range.
   */
  Predicate<CellVersion> in(Manifest.Segment segment) {
    Predicate<CellVersion> erased = this::isRecorded;
    for (KnownErasures.Unrecorded erasure : known.bearingOn(List.of(segment)).unrecorded()) {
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

  private long erasedBefore(CellKey key) {
    return Math.max(
        cells.getOrDefault(Erasure.digest(key), 0L),
        cells.getOrDefault(Erasure.digest(Erasure.wholeRow(key.token(), key.row())), 0L));
  }

  /**
   * The sorted hashes of the rows that still had a version from before the erasure. Any other may
   * be the erased one: format 1 does not tell that from a row whose old versions were all purged.
   */
  private long[] sparedRows(KnownErasures.Unrecorded erasure) {
    LongStream.Builder rows = LongStream.builder();
    CellFile copy = erasure.copy().file();
    if (copy != null) {
      copy.read(
          folder,
          page ->
              page.stream()
                  .filter(it -> it.position() <= erasure.since())
                  .mapToLong(Erasures::rowHash)
                  .forEach(rows));
    }
    return rows.build().sorted().toArray();
  }

  private static long rowHash(CellVersion cell) {
    return Hashing.xxh3_64().hashBytesToLong(cell.key().row().array());
  }
}
