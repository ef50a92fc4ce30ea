package dev.cellar.shard.retention;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Lifetime;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.partitions.Lineage;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.PlannedOperation;
import dev.cellar.shard.state.Blocked;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Slot;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Removes some rows of one token with all their history, a page of cells at a time. Each cell gets
 * a tombstone, and its versions go once the indexes have heard of that. What stays is described at
 * {@link Erasure}.
 *
 * <p>It is no purge: the partition's purge mark and purged version stay as they are.
 *
 * @param rows all that the erasure takes
 * @param name what its record and its request id call them
 * @param id shared by all attempts. Once one has finished, the others delete nothing more, since
 *     the rows may have been written again.
 */
record Eraser(long datastore, KeyRange rows, CellKey name, RequestId id) {
  /** The least time that a delete stays, for readers of the feed, which hold nothing back. */
  private static final long DELETE_MICROS = 60_000_000;

  private static final int PAGE_ROWS = 1000;
  private static final long INDEXES_MILLIS = 4000;

  /**
   * Erases one part of the rows, and returns how many versions that removed. The parts must come in
   * order: the first begins the erasure, and the last finishes it.
   *
   * @param admitted see {@code MaxAgeCheck}
   */
  long erase(ShardReplica replica, KeyRange part, long admitted) {
    if (!replica.read(
        ReadConsistency.STRONG, view -> view.owner(datastore, name.token()).settled())) {
      throw ProblemException.unavailable(
          "the row's partition is moving; erase it once the move is over");
    }
    try {
      replica.submit(
          context -> part.from().equals(rows.from()) && begin(context, !part.equals(rows)),
          admitted);
      long removed = 0;
      KeyRange rest = part;
      for (List<CellVersion> page = page(replica, rest);
          !page.isEmpty();
          page = page(replica, rest)) {
        List<CellVersion> cells = page;
        Deleted deleted =
            replica.submit(
                new PlannedOperation<>(
                    Removal.lookups(datastore, cells),
                    1024L * cells.size(),
                    it -> delete(it, cells)));
        removed += remove(replica, deleted.tombstones) - deleted.again;
        rest = rest.past(page.getLast().key(), false);
      }
      if (Objects.equals(part.to(), rows.to())) {
        replica.submit(this::finish);
      }
      replica.store().flush();
      return removed;
    } catch (ProblemException e) {
      throw new ProblemException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the row may be deleted without being erased, so erase it again: " + e.getMessage());
    }
  }

  /**
   * Before the first page, so that every cell that this record covers is then erased. A late copy
   * of the first of several parts makes no record, as it would not go through the others again.
   */
  private boolean begin(DecisionContext context, boolean inParts) {
    RequestId begun = new RequestId("begun " + id.text(), id.lifetime());
    if (!(isUsers(context) || DatastoreNames.isQueue(name(context))) || finished(context)) {
      return true;
    }
    if (locked(context.state())) {
      throw new Blocked(this::locked, this::takes, Blocked.OLDEST);
    }
    if (!inParts) {
      record(context, name);
    } else if (context.recorded(begun.digest(datastore, name), begun).isEmpty()) {
      record(context, name);
      context.rememberRequest(datastore, name, begun, 0);
    }
    return true;
  }

  private boolean finish(DecisionContext context) {
    if (!finished(context)) {
      context.rememberRequest(datastore, name, id, 0);
    }
    return true;
  }

  /** A transaction may be creating a cell, which no page would show. */
  private boolean locked(ShardState state) {
    return state.intentsAt(datastore, name.token()).stream()
        .flatMap(intent -> intent.locks().stream())
        .anyMatch(lock -> rows.contains(lock.key()));
  }

  private boolean takes(CellRef cell) {
    return cell.datastore() == datastore && rows.contains(cell.key());
  }

  private boolean finished(DecisionContext context) {
    return context.recorded(id.digest(datastore, name), id).isPresent();
  }

  private List<CellVersion> page(ShardReplica replica, KeyRange range) {
    return replica.read(
        ReadConsistency.STRONG,
        view -> {
          view.owner(datastore, name.token());
          return view.query(datastore, reader -> reader.outline(range, null, PAGE_ROWS));
        });
  }

  /** Removes the cells' versions up to their tombstones, and returns how many there were. */
  private long remove(ShardReplica replica, Map<CellKey, CellVersion> tombstones) {
    long last = Removal.lastPosition(tombstones.values().stream());
    List<CellReader.Window> windows =
        tombstones.values().stream()
            .map(it -> new CellReader.Window(it.key(), it.version(), 4))
            .toList();
    replica.await(
        state -> indexed(state.owner(datastore, name.token(), ReadConsistency.STALE), last),
        Deadline.inMillis(INDEXES_MILLIS));
    Predicate<CellVersion> erased =
        cell -> cell.position() <= requireNonNull(tombstones.get(cell.key())).position();
    long removed = 0;
    for (boolean whole = windows.isEmpty(); !whole; ) {
      Oldest oldest = replica.read(ReadConsistency.STRONG, view -> oldest(view, windows, erased));
      removed +=
          replica.submit(
              new PlannedOperation<>(
                  Removal.lookups(datastore, oldest.versions),
                  256L * (1 + oldest.versions.size()),
                  context -> take(context, oldest, tombstones, last)));
      whole = oldest.whole;
    }
    return removed;
  }

  /** Versions for one log entry to take. {@code whole} is false if more are left. */
  private record Oldest(PartitionState partition, List<CellVersion> versions, boolean whole) {}

  private Oldest oldest(
      ReadView view, List<CellReader.Window> windows, Predicate<CellVersion> erased) {
    PurgeCandidates candidates = new PurgeCandidates(2 * PAGE_ROWS);
    PartitionState partition = view.owner(datastore, name.token());
    List<CellVersion> versions =
        view.query(datastore, reader -> candidates.takeOldest(reader, windows, erased));
    return new Oldest(partition, versions, candidates.whole());
  }

  private static boolean indexed(PartitionState partition, long position) {
    return partition.notes().entrySet().stream()
        .allMatch(note ->
            !note.getKey().startsWith(EraseRow.INDEX_NOTES) || note.getValue().hold() >= position);
  }

  private boolean isUsers(DecisionContext context) {
    return DatastoreNames.isUserName(name(context));
  }

  private String name(DecisionContext context) {
    return context.state().datastore(datastore).definition().name();
  }

  private void record(DecisionContext context, CellKey erased) {
    PartitionState partition = context.owner(datastore, erased.token());
    CellVersion record =
        Erasure.record(erased, partition.range().from(), partition.id(), context.nextPosition());
    context.emit(new Effect.Append(datastore, record));
    context.advanceClock(record.position());
  }

  /** {@code again} counts the cells that had been deleted before. */
  private record Deleted(Map<CellKey, CellVersion> tombstones, int again) {}

  /**
   * Gives each cell a tombstone and the record of its erasure. A deleted cell gets a new tombstone
   * too, since only one that expires is found by purging once it has been detached.
   */
  private Deleted delete(DecisionContext context, List<CellVersion> versions) {
    if (finished(context)) {
      return new Deleted(Map.of(), 0);
    }
    Map<CellKey, CellVersion> tombstones = new LinkedHashMap<>();
    int again = 0;
    for (CellKey key : versions.stream().map(CellVersion::key).distinct().toList()) {
      Optional<CellVersion> current = context.head(datastore, key);
      if (current.isPresent()) {
        CellVersion tombstone = current.get();
        if (!fromOtherAttempt(tombstone, context.now())) {
          again += tombstone.deleted() ? 1 : 0;
          Lifetime lifetime =
              new Lifetime(context.nextPosition() + deleteMicros(context), Lifetime.Source.ERASURE);
          tombstone = context.append(datastore, key, tombstone.version() + 1, null, lifetime);
        }
        tombstones.put(key, tombstone);
        record(context, key);
      }
    }
    return new Deleted(tombstones, again);
  }

  /** A stream's readers hold nothing back either, and have as long as its records last. */
  private long deleteMicros(DecisionContext context) {
    return context.state().datastore(datastore).definition().streamed()
        ? Lineage.KEPT_MICROS
        : DELETE_MICROS;
  }

  /**
   * Attempts that overlap share one tombstone, so whichever finishes leaves the cell empty. One
   * that is near its expiry is not shared, as purging might pass it before it is detached.
   */
  private static boolean fromOtherAttempt(CellVersion current, long now) {
    return current.lifetimeSource() == Lifetime.Source.ERASURE
        && current.expires() - now > DELETE_MICROS / 2;
  }

  /**
   * Deletes the oldest versions of some cells, and detaches the erasure's tombstones among them.
   */
  private int take(
      DecisionContext context, Oldest oldest, Map<CellKey, CellVersion> tombstones, long last) {
    PartitionState partition = oldest.partition;
    List<CellVersion> versions = oldest.versions;
    if (!Removal.atRest(context, datastore, partition)) {
      throw ProblemException.unavailable(
          "partition " + partition.id() + " is being moved or split");
    }
    if (!indexed(context.owner(datastore, partition.range().from()), last)) {
      throw ProblemException.unavailable("an index has yet to catch up");
    }
    // Cellar's own datastores have no consumers to tell.
    boolean consumed = isUsers(context);
    List<Slot> deleted = new ArrayList<>();
    List<CellVersion> detached = new ArrayList<>();
    for (CellVersion cell : versions) {
      if (consumed && cell.position() == requireNonNull(tombstones.get(cell.key())).position()) {
        detached.add(cell);
      } else {
        deleted.add(Slot.of(cell));
      }
    }
    List<CellKey> emptied =
        Removal.heads(context, datastore, versions).stream().map(CellVersion::key).toList();
    context.emit(new Effect.Remove(datastore, partition.id(), deleted, emptied, 0, 0));
    context.emit(
        new Effect.Rewrite(
            datastore,
            partition.id(),
            detached.stream().map(Slot::of).toList(),
            detached.stream().map(Erasure::detach).toList()));
    EraseRow.noteErasure(context, datastore, partition.id());
    return versions.size();
  }
}
