package dev.cellar.backup;

import dev.cellar.backup.Manifest.Saved;
import dev.cellar.backup.Manifest.Segment;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.model.TokenRange;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Where a folder tells of a datastore's erasures. Every run counts, whatever time is restored.
 *
 * @param records the files that say which cells were erased
 * @param unrecorded the erasures of format 1
 */
record KnownErasures(List<CellFile> records, List<Unrecorded> unrecorded) {
  /**
   * A partition that lost some row between two runs, and was then copied whole.
   *
   * @param since the position that the earlier run had reached
   */
  record Unrecorded(long since, Segment copy) {
    boolean overlaps(TokenRange range) {
      return range.contains(copy.range().from()) || copy.range().contains(range.from());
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
          Segment earlier = before == null ? null : before.segmentAt(segment.range().from());
          if (earlier != null && segment.losses().erasedAt() > earlier.losses().erasedAt()) {
            unrecorded.add(new Unrecorded(earlier.through(), segment));
          }
        }
        before = saved;
      }
    }
    return new KnownErasures(records, unrecorded);
  }

  /** The same, less what bears on none of these files. */
  KnownErasures bearingOn(List<Segment> read) {
    return new KnownErasures(
        records,
        unrecorded.stream()
            .filter(it ->
                read.stream()
                    .anyMatch(
                        segment -> segment.through() <= it.since && it.overlaps(segment.range())))
            .toList());
  }

  List<CellFile> files() {
    return Stream.concat(
            records.stream(), unrecorded.stream().flatMap(it -> Stream.ofNullable(it.copy.file())))
        .toList();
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
}
