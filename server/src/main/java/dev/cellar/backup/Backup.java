package dev.cellar.backup;

import dev.cellar.api.ErrorCode;
import dev.cellar.backup.BackupCall.Held;
import dev.cellar.backup.Manifest.Saved;
import dev.cellar.backup.Manifest.Segment;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.consumer.RestoredGroups;
import dev.cellar.error.ProblemException;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Times;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Adds one run to a folder: holds purging off, takes the latest of the shards' clocks as the cut,
 * and copies each partition from where the last run ended until it has passed the cut.
 */
public final class Backup {
  private final BackupSession session;
  private final BackupFolder.Writer folder;
  private final BackupListener listener;
  private final Optional<Manifest> last;

  private record HeldDatastore(DatastoreDescriptor datastore, Held held) {}

  private Backup(BackupSession session, BackupFolder.Writer folder, BackupListener listener)
      throws IOException {
    this.session = session;
    this.folder = folder;
    this.listener = listener;
    last = folder.begin(session.inventory().cluster()).filter(this::stillHolds);
  }

  public static BackupSummary run(ClusterLink link, Path path, BackupListener listener)
      throws IOException {
    try (BackupFolder.Writer folder = new BackupFolder.Writer(path);
        BackupSession session = new BackupSession(link)) {
      Manifest manifest = new Backup(session, folder, listener).copyAll();
      folder.finish(manifest);
      return new BackupSummary(
          manifest.number(),
          Times.format(manifest.cut()),
          manifest.owners().stream().map(Saved::name).toList(),
          manifest.versions(),
          manifest.files().stream().mapToLong(CellFile::bytes).sum());
    }
  }

  /** Whether this run can build on an earlier one. A shard rebuilt since may have lost writes. */
  private boolean stillHolds(Manifest earlier) {
    boolean rebuilt = session.inventory().recovered() != earlier.recovered();
    if (rebuilt) {
      listener.note("A shard was recovered since the last backup, so everything is copied again");
    }
    return !rebuilt;
  }

  private Manifest copyAll() {
    BackupCall.Inventory inventory = session.inventory();
    // Owners come first, so a lookup directory is copied after every cell that it places.
    List<DatastoreDescriptor> wanted =
        inventory.datastores().stream()
            .sorted(Comparator.comparingLong(DatastoreDescriptor::id))
            .toList();

    wanted.forEach(Backup::requireKnown);
    List<HeldDatastore> all =
        BackupSession.inParallel(
                wanted, it -> unlessDropped(it, () -> new HeldDatastore(it, hold(it))))
            .stream()
            .flatMap(Optional::stream)
            .toList();
    LongStream clocks = all.stream().mapToLong(it -> it.held.clock()).filter(clock -> clock > 0);
    long cut = Math.max(clocks.max().orElse(inventory.time()), folder.lastCut());
    listener.begin("Backing up", all.stream().mapToLong(it -> it.held.parts().size()).sum());
    List<Saved> saved = new ArrayList<>();
    for (HeldDatastore one : all) {
      unlessDropped(one.datastore, () -> copy(one, cut)).ifPresent(saved::add);
    }
    // A datastore is of no use without its owner, or without its lookup directory.
    Set<Long> copied = saved.stream().map(Saved::id).collect(Collectors.toSet());
    for (DatastoreDescriptor lost : wanted) {
      if (!copied.contains(lost.id()) && !Manifest.isIndex(lost.attachments())) {
        saved.removeIf(it -> it.id() == lost.owner() || it.owner() == lost.id());
      }
    }
    return new Manifest(
        folder.number(), inventory.cluster(), folder.lastCut(), cut, inventory.recovered(), saved);
  }

  /** Holds purging off. Leaderless datastores and indexes need no hold, and give a clock of 0. */
  private Held hold(DatastoreDescriptor datastore) {
    if (datastore.settings().leaderless()) {
      return new Held(0, List.of(new BackupCall.RangeNotes(TokenRange.ALL, Map.of())));
    }
    return Manifest.isIndex(datastore.attachments())
        ? new Held(
            0,
            datastore.partitions().stream()
                .map(it -> new BackupCall.RangeNotes(it.range(), Map.of()))
                .toList())
        : session.hold(datastore.id());
  }

  private <T> Optional<T> unlessDropped(DatastoreDescriptor datastore, Supplier<T> work) {
    try {
      return Optional.of(work.get());
    } catch (ProblemException e) {
      if (e.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      listener.note(datastore.name() + " was dropped during the backup, and is left out");
      return Optional.empty();
    }
  }

  private Saved copy(HeldDatastore one, long cut) {
    DatastoreDescriptor datastore = one.datastore;
    boolean index = Manifest.isIndex(datastore.attachments());
    Saved before = last.flatMap(run -> run.datastore(datastore.id())).orElse(null);
    RangeCopier copier = new RangeCopier(session, folder, datastore, cut, before);
    List<Segment> segments =
        BackupSession.inParallel(
                one.held.parts(),
                partition -> {
                  List<Segment> copied =
                      index
                          ? List.of(Segment.empty(partition.range()))
                          : copier.copy(partition.range());
                  listener.advance(1);
                  return copied;
                })
            .stream()
            .flatMap(List::stream)
            .toList();
    listener.note(datastore.name() + ": " + (index ? "its definition" : describe(segments)));
    return new Saved(
        datastore.id(),
        datastore.name(),
        datastore.owner(),
        datastore.settings(),
        datastore.attachments(),
        datastore.partitions().stream().filter(it -> it.pinnedTo() != null).count(),
        one.held.parts(),
        segments);
  }

  private static String describe(List<Segment> segments) {
    long versions = segments.stream().mapToLong(Segment::versions).sum();
    long again = segments.stream().filter(it -> it.start() == Manifest.Start.AFTER_LOSS).count();
    if (again == 0) {
      return versions + " versions";
    }
    return again == segments.size()
        ? versions + " versions, copied whole again"
        : "%d versions, with %d of %d partitions copied whole again"
            .formatted(versions, again, segments.size());
  }

  /** Refuses a datastore that a restore could not rebuild, so that none is silently incomplete. */
  private static void requireKnown(DatastoreDescriptor datastore) {
    boolean known =
        Manifest.isIndex(datastore.attachments())
            || (datastore.attachments().keySet().stream().allMatch(RestoredGroups::belongsToGroup)
                && (datastore.madeByUser()
                    || DatastoreNames.isQueue(datastore.name())
                    || DatastoreNames.isLookupDirectory(datastore.name())));
    if (!known) {
      throw ProblemException.refused(
          "this version of the command cannot back up all of " + datastore.name());
    }
  }
}
