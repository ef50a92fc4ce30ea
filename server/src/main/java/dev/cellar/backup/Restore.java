package dev.cellar.backup;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.backup.RestorePlan.Piece;
import dev.cellar.backup.RestorePlan.Target;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.consumer.RestoredGroups;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Quorum;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.transaction.OnceRecord;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Verifies a backup, fills hidden datastores from it, and then reveals them all at once. */
public final class Restore {
  /**
   * What to restore.
   *
   * @param until null for the end of the backup
   * @param name one datastore, or null for all
   * @param as another name for that one
   */
  public record Wish(@Nullable Long until, @Nullable String name, @Nullable String as) {}

  private final BackupStore store;
  private final BackupListener listener;
  private final RestorePlan plan;
  private final AtomicLong versions = new AtomicLong();

  /** Reads the manifests, and refuses a folder that has no finished run. */
  public Restore(BackupStore store, Wish wish, BackupListener listener) {
    this.store = store;
    this.listener = listener;
    BackupFolder layout = new BackupFolder(store);
    BackupFolder.Head head = layout.head();
    Set<String> entries = store.list("").keySet();
    Manifest last =
        layout
            .lastRun(head, entries)
            .orElseThrow(() ->
                ProblemException.refused("the backup in " + store.locate("") + " is unfinished"));
    if (entries.contains(BackupFolder.UNFINISHED)
        || entries.contains(BackupFolder.nameOf(last.number() + 1))) {
      listener.note(
          "The newest backup is unfinished, and is not used. The last finished one is of "
              + Times.format(last.cut()));
    }
    plan = RestorePlan.of(NeededRuns.read(layout, last, wish), wish);
    plan.remarks().forEach(listener::note);
  }

  /** Checks every file that the restore needs. The summary counts all the versions in them. */
  public BackupSummary verify() {
    List<CellFile> files = plan.files();
    listener.begin("Verifying", files.stream().mapToLong(CellFile::bytes).sum());
    BackupSession.inParallel(
        files,
        file -> {
          file.verify(store);
          listener.advance(file.bytes());
          return file;
        });
    return summary(plan.versions());
  }

  public BackupSummary run(ClusterLink link) {
    try (BackupSession session = new BackupSession(link, false, BackupCall.EndRestore::new)) {
      List<DatastoreDescriptor> existing = session.inventory().datastores();
      for (Target target : plan.targets()) {
        if (existing.stream().anyMatch(it -> it.name().equals(target.name()))) {
          throw SessionEdits.exists(target.name());
        }
      }
      PartitionBackup.requireNear(plan.time(), session.inventory().time());
      long total = verify().versions();
      listener.begin("Restoring", total);
      Map<Long, Map<String, Bytes>> attachments = new HashMap<>();
      Map<Long, Long> newIds = new HashMap<>();

      for (Target target : plan.targets()) {
        Manifest.Saved saved = target.saved();
        long id =
            session.send(
                new BackupCall.StageDatastore(
                    session.id(),
                    target.name(),
                    newIds.getOrDefault(saved.owner(), 0L),
                    fitted(target, session.inventory().activeNodes()),
                    target.pieces().stream().map(Piece::range).toList()));
        newIds.put(saved.id(), id);
        attachments.put(id, saved.restoredAttachments());

        if (Manifest.isIndex(saved.attachments())) {
          listener.note(target.name() + ": to be rebuilt");
        } else if (saved.settings().leaderless()) {
          fillRing(session, id, target);
        } else {
          fill(session, id, target);
        }
      }
      session.send(new BackupCall.PublishDatastores(session.id(), attachments));
      if (attachments.values().stream()
          .flatMap(it -> it.keySet().stream())
          .anyMatch(RestoredGroups::belongsToGroup)) {
        listener.note(
            "Groups and queues come back paused; start them with 'cellar group resume' and 'cellar queue resume'");
      }
      return summary(versions.get());
    }
  }

  /** A leaderless datastore cannot have more replicas than the cluster has nodes. */
  private DatastoreSettings fitted(Target target, int nodes) {
    DatastoreSettings settings = target.saved().settings();
    Quorum was = settings.quorum();
    if (was == null || was.n() <= nodes) {
      return settings;
    }
    Quorum less = new Quorum(nodes, Math.min(was.r(), nodes), Math.min(was.w(), nodes));
    listener.note(
        "%s had n=%d, which this cluster has too few nodes for; it gets n=%d, r=%d, w=%d"
            .formatted(target.name(), was.n(), less.n(), less.r(), less.w()));
    return settings.withQuorum(less);
  }

  /**
   * Replicas take the union of what they are sent, so a version may come from two runs. To count it
   * once, this holds eight bytes for each version of the earlier run.
   */
  private void fillRing(BackupSession session, long id, Target target) {
    long before = versions.get();
    KnownErasures.Filter erasures = target.erasures().load(store);
    List<Manifest.Segment> segments = target.segments();
    long room = segments.reversed().stream().skip(1).mapToLong(Manifest.Segment::versions).sum();
    LongBuffer counted = LongBuffer.allocate(Math.toIntExact(room));
    for (Manifest.Segment segment : segments) {
      Predicate<CellVersion> erased = erasures.in(segment);
      int earlier = counted.position();
      Arrays.sort(counted.array(), 0, earlier);
      requireNonNull(segment.file())
          .read(
              store,
              page -> {
                List<CellVersion> cells =
                    page.stream()
                        .filter(it -> it.version() <= target.until() && !erased.test(it))
                        .toList();
                session.send(new BackupCall.LoadRing(session.id(), id, cells));
                cells.forEach(cell -> countOnce(cell, counted, earlier));
                listener.advance(page.size());
              });
    }
    listener.note("%s: %d versions".formatted(target.name(), versions.get() - before));
  }

  /** The first {@code earlier} of {@code counted} are the sorted hashes from earlier runs. */
  private void countOnce(CellVersion cell, LongBuffer counted, int earlier) {
    var key = Hashing.xxh3_64().hashStream().putByteArray(cell.key().row().array());
    long hash = key.putByteArray(cell.key().column().array()).putLong(cell.version()).getAsLong();
    if (Arrays.binarySearch(counted.array(), 0, earlier, hash) < 0) {
      versions.incrementAndGet();
      if (counted.hasRemaining()) {
        counted.put(hash);
      }
    }
  }

  private void fill(BackupSession session, long id, Target target) {
    long before = versions.get();
    session.hold(id);
    Map<Piece, RestoreFilter> filters =
        target.pieces().stream()
            .collect(Collectors.toMap(it -> it, _ -> new RestoreFilter(target.until())));
    KnownErasures.Filter erasures = target.erasures().load(store);
    for (Map<Manifest.Segment, List<Piece>> run : target.reads()) {
      BackupSession.inParallel(
          List.copyOf(run.entrySet()),
          read -> {
            Predicate<CellVersion> erased = erasures.in(read.getKey());
            requireNonNull(read.getKey().file())
                .read(store, page -> load(session, id, page, read.getValue(), filters, erased));
            return read;
          });
    }
    long time = Math.min(target.until(), plan.time());
    Map<String, Long> undone = firstUndone(target);
    BackupSession.inParallel(
        target.saved().segments(),
        segment -> {
          Bytes token = segment.range().from();
          long purged = Math.min(segment.losses().purgedThrough(), time);
          var losses = new BackupCall.Losses(purged, segment.losses().purgedVersion(), 0);
          long hiding = segment.hidingEnd(session.inventory().time());
          Map<String, PartitionNote> notes =
              target
                  .saved()
                  .restoredNotes(
                      token,
                      group ->
                          Math.clamp(undone.getOrDefault(group, Long.MAX_VALUE) - 1, purged, time));
          return session.send(
              new BackupCall.SealPart(session.id(), id, token, time, losses, hiding, notes));
        });
    listener.note("%s: %d versions".formatted(target.name(), versions.get() - before));
  }

  /**
   * By group, the position of the first change whose handler acted after the time that is restored.
   * Those effects are left out, so the change must come again.
   */
  private Map<String, Long> firstUndone(Target source) {
    Map<String, Long> first = new HashMap<>();
    for (Target target : plan.targets()) {
      if (target.name().equals(DatastoreNames.onceRecords(source.name()))) {
        for (Manifest.Segment segment : target.segments()) {
          requireNonNull(segment.file())
              .read(
                  store,
                  page ->
                      page.stream()
                          .filter(
                              it -> it.isVersion() && !it.deleted() && it.time() > target.until())
                          .map(it -> OnceRecord.of(it.key()))
                          .forEach(it -> first.merge(it.group(), it.position(), Math::min)));
        }
      }
    }
    return first;
  }

  /** A file from before a split feeds several partitions. */
  private void load(
      BackupSession session,
      long id,
      List<CellVersion> page,
      List<Piece> pieces,
      Map<Piece, RestoreFilter> filters,
      Predicate<CellVersion> erased) {
    Map<Bytes, List<CellVersion>> byPartition = new HashMap<>();
    for (CellVersion cell : page) {
      Piece piece = TokenRange.find(pieces, Piece::range, cell.key().token());
      if (piece != null && requireNonNull(filters.get(piece)).admits(cell) && !erased.test(cell)) {
        byPartition.computeIfAbsent(piece.range().from(), _ -> new ArrayList<>()).add(cell);
      }
    }
    byPartition.forEach((token, cells) -> {
      session.send(new BackupCall.LoadPart(session.id(), id, token, cells));
      versions.addAndGet(cells.size());
    });
    listener.advance(page.size());
  }

  private BackupSummary summary(long versionCount) {
    return new BackupSummary(
        plan.run(),
        Times.format(plan.time()),
        plan.targets().stream()
            .filter(target -> target.saved().owner() == 0)
            .map(Target::name)
            .toList(),
        versionCount,
        plan.files().stream().mapToLong(CellFile::bytes).sum());
  }
}
