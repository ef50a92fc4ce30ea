package dev.cellar.backup;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.consumer.RestoredGroups;
import dev.cellar.format1.Format1;
import dev.cellar.index.IndexDescriptor;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import dev.cellar.util.Times;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One finished run of a backup. Its JSON form is stored, so component names are part of the format.
 *
 * @param number 1 for a folder's first run
 * @param follows the cut of the run before, or 0, which tells this folder's runs from another's
 * @param cut the run and those before it hold every version up to this time
 * @param recovered as in {@link BackupCall.Inventory}
 * @param session the number of the session that made it; 0 in format 1
 * @param base the last run that copied everything, with which this one's chain begins
 * @param oldest the runs before it are no longer part of the backup, and may be deleted
 * @param keptSince the earliest time that can be restored; 0 if every run is kept
 * @param datastores each after the one that owns it
 */
record Manifest(
    int number,
    String cluster,
    long follows,
    long cut,
    long recovered,
    long session,
    int base,
    int oldest,
    long keptSince,
    List<Saved> datastores) {
  /** Format 1 had one chain, and kept every run. */
  Manifest {
    base = Math.max(1, base);
    oldest = Math.max(1, oldest);
  }

  Manifest keeping(int run, long since) {
    return new Manifest(
        number, cluster, follows, cut, recovered, session, base, run, since, datastores);
  }

  Manifest with(List<Saved> others) {
    return new Manifest(
        number, cluster, follows, cut, recovered, session, base, oldest, keptSince, others);
  }

  BackupSummary summary() {
    return new BackupSummary(
        number,
        Times.format(cut),
        owners().stream().map(Saved::name).toList(),
        segments().mapToLong(Segment::versions).sum(),
        files().stream().mapToLong(CellFile::bytes).sum());
  }

  /** Whether this base lacks nothing of an earlier run's but erased rows. */
  boolean hasAllOf(Manifest earlier) {
    return recovered == earlier.recovered
        && session > earlier.session
        && earlier.datastores.stream().allMatch(it -> datastore(it.id).isPresent())
        && datastores.stream().noneMatch(it -> it.settings.leaderless())
        && segments().allMatch(it -> it.losses.purgedThrough() == 0);
  }

  boolean has(String name) {
    return owners().stream().anyMatch(it -> it.name.equals(name));
  }

  /** The files of versions and of erasures. */
  List<CellFile> files() {
    return segments()
        .flatMap(it -> Stream.of(it.file(), it.erasures()))
        .filter(Objects::nonNull)
        .toList();
  }

  private Stream<Segment> segments() {
    return datastores.stream().flatMap(saved -> saved.segments().stream());
  }

  Optional<Saved> datastore(long id) {
    return datastores.stream().filter(it -> it.id == id).findAny();
  }

  /** The datastores that no other owns. */
  List<Saved> owners() {
    return datastores.stream().filter(it -> it.owner == 0).toList();
  }

  /**
   * A datastore's definition, and what this run added to it.
   *
   * @param pins how many of its partitions were pinned to a shard
   * @param notes as they were just before the cut
   * @param segments sorted by range; together they cover every token
   */
  record Saved(
      long id,
      String name,
      long owner,
      DatastoreSettings settings,
      Map<String, Bytes> attachments,
      long pins,
      List<BackupCall.RangeNotes> notes,
      List<Segment> segments) {
    /** These segments, without the attachments and notes that only the restored run needs. */
    Saved reducedTo(List<Segment> some) {
      return new Saved(id, name, owner, settings, Map.of(), pins, List.of(), some);
    }

    /** Whether this run holds a version from that time or before. */
    boolean writtenBy(long time) {
      return segments.stream().anyMatch(it -> it.file() != null && it.file().first() <= time);
    }

    /** The attachments as a restore gives them: an index rebuilds, and groups are paused. */
    Map<String, Bytes> restoredAttachments() {
      Map<String, Bytes> current = new HashMap<>(attachments);
      current.replaceAll(Format1::attachment);
      return isIndex(current)
          ? IndexDescriptor.rebuilding(current)
          : UniqueConstraint.anew(
              RestoredGroups.attachments(current),
              Bytes.ofLong(Environment.current().random().nextLong()));
    }

    /** The notes of a token's partition, with each group no further than its position. */
    Map<String, PartitionNote> restoredNotes(Bytes token, ToLongFunction<String> position) {
      var saved = requireNonNull(TokenRange.find(notes, BackupCall.RangeNotes::range, token));
      Map<String, PartitionNote> current = new HashMap<>(saved.notes());
      current.replaceAll(
          (name, it) -> new PartitionNote(it.hold(), Format1.note(name, it.value())));
      return RestoredGroups.notes(current, position);
    }

    Segment segmentAt(Bytes token) {
      return requireNonNull(TokenRange.find(segments, Segment::range, token));
    }
  }

  /** Where a segment starts. */
  enum Start {
    /** After the last run's segment for the same tokens. */
    CONTINUES,
    /** At the beginning, since something was removed that the last run cannot know of. */
    AFTER_LOSS,
    /** At the beginning, with no earlier run that bears on it. */
    AFRESH,
    /** At the beginning only because the run is a base. */
    RENEWED;

    /** Whether it starts over, while the runs before may hold what has been purged since. */
    boolean repeats() {
      return this == AFTER_LOSS || this == RENEWED;
    }
  }

  /**
   * One partition's versions up to a position, oldest first; or all of a leaderless datastore's.
   *
   * @param hidingThrough as in {@link dev.cellar.shard.state.PartitionState.Extent}; 0 in format 1
   * @param file null if there were none
   * @param erasures the records of erasures, which a restore of any earlier time reads too. Null if
   *     there were none, and in format 1.
   */
  record Segment(
      TokenRange range,
      Start start,
      long through,
      BackupCall.Losses losses,
      long hidingThrough,
      @Nullable CellFile file,
      @Nullable CellFile erasures) {
    static Segment empty(TokenRange range) {
      return new Segment(range, Start.AFRESH, 0, BackupCall.Losses.NONE, 0, null, null);
    }

    long versions() {
      return file == null ? 0 : file.versions();
    }

    /** Up to when an expiry hides older versions too. In format 1, every one until now did. */
    long hidingEnd(long now) {
      return hidingThrough == 0 ? now : hidingThrough;
    }
  }

  /** An index's entries are not copied, since they are rebuilt from the cells. */
  static boolean isIndex(Map<String, Bytes> attachments) {
    return attachments.containsKey(IndexDescriptor.ATTACHMENT);
  }
}
