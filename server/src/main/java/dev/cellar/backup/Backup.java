package dev.cellar.backup;

import dev.cellar.api.ErrorCode;
import dev.cellar.backup.BackupCall.Held;
import dev.cellar.backup.Manifest.Saved;
import dev.cellar.backup.Manifest.Segment;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.TableSchema;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.consumer.RestoredGroups;
import dev.cellar.error.ProblemException;
import dev.cellar.model.TokenRange;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Copies one run: holds purging off, takes the latest of the shards' clocks as the cut, and copies
 * each partition from where the last run ended until it has every version of the cut.
 */
final class Backup {
  private static final int MAX_LISTINGS = 20;

  private final BackupSession session;
  private final NewRun run;
  private final BackupListener listener;
  private final Optional<Manifest> last;

  private record HeldDatastore(DatastoreDescriptor datastore, Held held) {}

  Backup(BackupSession session, NewRun run, BackupListener listener) {
    this.session = session;
    this.run = run;
    this.listener = listener;
    last = run.last().filter(this::stillHolds);
  }

  /** Whether this run can build on an earlier one, whose writes the cluster may have lost since. */
  private boolean stillHolds(Manifest earlier) {
    if (session.inventory().recovered() != earlier.recovered()) {
      listener.note("A shard was recovered since the last backup, so everything is copied again");
      return false;
    }
    // Sessions' numbers only rise, unless the machines were put back to a snapshot.
    if (session.id() <= earlier.session()) {
      listener.note("The cluster is older than its last backup, so everything is copied again");
      return false;
    }
    return true;
  }

  Manifest copyAll() {
    BackupCall.Inventory inventory = session.inventory();
    Map<Long, DatastoreDescriptor> seen = new HashMap<>();
    List<HeldDatastore> all = new ArrayList<>();
    BackupCall.Cut chosen = holdAndCut(seen, all);
    long cut = chosen.time();
    Set<Long> present =
        chosen.datastores().stream().map(DatastoreDescriptor::id).collect(Collectors.toSet());
    // Owners come first, so a lookup directory is copied after every cell that it places.
    all.sort(Comparator.comparingLong(it -> it.datastore.id()));
    listener.begin("Backing up", all.stream().mapToLong(it -> it.held.parts().size()).sum());
    List<Saved> saved = new ArrayList<>();
    for (HeldDatastore one : all) {
      if (present.contains(one.datastore.id())) {
        unlessDropped(one.datastore, () -> copy(one, cut)).ifPresent(saved::add);
      } else {
        noteDropped(one.datastore);
      }
    }
    // A datastore is of no use without its owner, or without its lookup directory.
    Set<Long> copied = saved.stream().map(Saved::id).collect(Collectors.toSet());
    for (DatastoreDescriptor lost : seen.values()) {
      if (!copied.contains(lost.id()) && !Manifest.isIndex(lost.attachments())) {
        saved.removeIf(it -> it.id() == lost.owner() || it.owner() == lost.id());
      }
    }
    return run.manifest(inventory, cut, saved);
  }

  /**
   * Holds every datastore, and then chooses the cut. One that was made meanwhile may have half of a
   * transaction, so it is held too, and a later cut is chosen.
   */
  private BackupCall.Cut holdAndCut(Map<Long, DatastoreDescriptor> seen, List<HeldDatastore> held) {
    List<DatastoreDescriptor> fresh = session.inventory().datastores();
    for (int listings = 0; listings < MAX_LISTINGS; listings++) {
      fresh.forEach(Backup::requireKnown);
      fresh.forEach(it -> seen.put(it.id(), it));
      BackupSession.inParallel(
              fresh, it -> unlessDropped(it, () -> new HeldDatastore(it, hold(it))))
          .forEach(it -> it.ifPresent(held::add));
      LongStream clocks = held.stream().mapToLong(it -> it.held.clock()).filter(clock -> clock > 0);
      long earliest = Math.max(clocks.max().orElse(session.inventory().time()), run.lastCut());
      BackupCall.Cut cut = session.send(new BackupCall.ChooseCut(earliest));
      fresh = cut.datastores().stream().filter(it -> !seen.containsKey(it.id())).toList();
      if (fresh.isEmpty()) {
        return cut;
      }
    }
    throw ProblemException.refused("datastores kept being created; run the backup again");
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
      noteDropped(datastore);
      return Optional.empty();
    }
  }

  private void noteDropped(DatastoreDescriptor datastore) {
    listener.note(datastore.name() + " was dropped during the backup, and is left out");
  }

  private Saved copy(HeldDatastore one, long cut) {
    DatastoreDescriptor datastore = one.datastore;
    boolean index = Manifest.isIndex(datastore.attachments());
    Saved before = last.flatMap(it -> it.datastore(datastore.id())).orElse(null);
    RangeCopier copier = new RangeCopier(session, run, datastore, cut, before);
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
    long again = segments.stream().filter(it -> it.start().repeats()).count();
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
            || (datastore.attachments().keySet().stream()
                    .allMatch(it ->
                        RestoredGroups.belongsToGroup(it)
                            || UniqueConstraint.isAttachment(it)
                            || it.equals(TableSchema.ATTACHMENT))
                && (datastore.madeByUser()
                    || DatastoreNames.isQueue(datastore.name())
                    || DatastoreNames.isOnceRecords(datastore.name())
                    || DatastoreNames.isLookupDirectory(datastore.name())));
    if (!known) {
      throw ProblemException.refused(
          "this version of the command cannot back up all of " + datastore.name());
    }
  }
}
