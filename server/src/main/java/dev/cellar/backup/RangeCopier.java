package dev.cellar.backup;

import dev.cellar.backup.BackupCall.Losses;
import dev.cellar.backup.Manifest.Segment;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.consumer.RestoredGroups;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Copies token ranges of a datastore to files.
 *
 * @param last the datastore in the run before, if that can be built on
 */
record RangeCopier(
    BackupSession session,
    NewRun run,
    DatastoreDescriptor datastore,
    long cut,
    Manifest.@Nullable Saved last) {
  private static final int MAX_TRIES = 20;

  /** A segment's erasures have a file of their own, so that a restore finds them quickly. */
  private record SegmentWriter(CellFile.Writer cells, CellFile.Writer erasures) {
    void add(List<CellVersion> page, Predicate<CellVersion> isErasure) throws IOException {
      cells.add(page.stream().filter(isErasure.negate()).toList());
      erasures.add(page.stream().filter(isErasure).toList());
    }

    Segment finish(TokenRange range, Manifest.Start start, long through, Losses losses, long hiding)
        throws IOException {
      return new Segment(range, start, through, losses, hiding, cells.finish(), erasures.finish());
    }
  }

  private interface CopyAttempt {
    /** Null if it must begin again, in a new file. */
    @Nullable Segment copyTo(SegmentWriter file) throws IOException;
  }

  /** Gives one segment for each partition that the range turns out to have. */
  List<Segment> copy(TokenRange range) {
    if (datastore.settings().leaderless()) {
      // A stamp can arrive long after its time, so no position marks what is new.
      return List.of(retrying(this::tryCopyRing, "cells kept being purged while they were copied"));
    }
    List<Segment> segments = new ArrayList<>();
    for (Bytes token = range.from();
        token != null && range.contains(token);
        token = segments.getLast().range().to()) {
      segments.add(copyPartition(token));
    }
    return segments;
  }

  /** Null if a purge took a cell that was only partly copied. */
  private @Nullable Segment tryCopyRing(SegmentWriter file) throws IOException {
    LeaderlessCells.Mark after = null;
    do {
      LeaderlessCells.Versions page = session.send(new BackupCall.ScanRing(datastore.id(), after));
      if (page.torn()) {
        return null;
      }
      file.add(page.cells(), ErasedRows::isMarker);
      after = page.next();
    } while (after != null);
    Manifest.Start start = last == null ? Manifest.Start.AFRESH : Manifest.Start.AFTER_LOSS;
    return file.finish(TokenRange.ALL, start, cut, Losses.NONE, 0);
  }

  private Manifest.Start start(@Nullable Segment before, BackupCall.Page page) {
    if (before == null || !before.range().intersect(page.range()).equals(page.range())) {
      return Manifest.Start.AFRESH;
    }
    if (page.losses().purgedThrough() > before.through()
        || page.losses().erasedAt() > before.losses().erasedAt()) {
      return Manifest.Start.AFTER_LOSS;
    }
    return run.isBase() ? Manifest.Start.RENEWED : Manifest.Start.CONTINUES;
  }

  private Segment copyPartition(Bytes token) {
    return retrying(file -> tryCopy(token, file), "a partition kept splitting while it was copied");
  }

  private Segment retrying(CopyAttempt attempt, String obstacle) {
    for (int tries = 0; tries < MAX_TRIES; tries++) {
      try (CellFile.Writer cells = run.newFile("cells");
          CellFile.Writer erasures = run.newFile("erasures")) {
        Segment segment = attempt.copyTo(new SegmentWriter(cells, erasures));
        if (segment != null) {
          return segment;
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    throw ProblemException.refused(obstacle + "; run the backup again");
  }

  /** Null if the partition split meanwhile. */
  private @Nullable Segment tryCopy(Bytes token, SegmentWriter file) throws IOException {
    Segment before = last == null ? null : last.segmentAt(token);
    BackupCall.Page page = read(token, before == null ? 0 : before.through());
    Manifest.Start start = start(before, page);
    if (before != null && start != Manifest.Start.CONTINUES) {
      page = read(token, 0);
    }
    TokenRange range = page.range();
    Losses losses = page.losses();
    if (!range.from().equals(token)) {
      throw ProblemException.refused("a shard was recovered during the backup; run it again");
    }
    // A page may end inside an atomic batch, so the file ends at this clock, which cannot.
    long goal = page.clock();
    long lastErasure = page.lastErasure();
    while (true) {
      if (page.lastErasure() != lastErasure) {
        // Some of the row's versions are copied and some are gone, so its record must be reached.
        lastErasure = page.lastErasure();
        goal = page.clock();
      }
      file.add(wanted(page, goal), Erasure::isRecord);
      long through = Math.min(goal, page.changes().through());
      if (through == goal) {
        return file.finish(range, start, through, losses, page.hidingThrough());
      }
      page = read(token, through);
      if (!page.range().equals(range) || !page.losses().equals(losses)) {
        return null;
      }
    }
  }

  /** The delete of an erased cell names its row, so it is kept only for groups to hear of. */
  private List<CellVersion> wanted(BackupCall.Page page, long goal) {
    boolean groups =
        datastore.attachments().keySet().stream().anyMatch(RestoredGroups::belongsToGroup);
    return page.changes().cells().stream()
        .filter(it -> it.position() <= goal && (groups || it.isVersion() || Erasure.isRecord(it)))
        .toList();
  }

  private BackupCall.Page read(Bytes token, long after) {
    return session.send(new BackupCall.ReadPart(session.id(), datastore.id(), token, after, cut));
  }
}
