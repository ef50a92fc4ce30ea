package dev.cellar.shard.retention;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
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
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.PlannedOperation;
import dev.cellar.shard.state.Blocked;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Removes a row with all its history, a page of columns at a time. Each cell gets a tombstone, and
 * its versions go once the indexes have heard of that. What stays is described at {@link Erasure}.
 *
 * <p>It is no purge: the partition's purge mark and purged version stay as they are.
 *
 * @param id shared by all attempts. Once one has finished, the others delete nothing more, since
 *     the row may have been written again.
 * @param admitted see {@code MaxAgeCheck}
 */
@JsonTypeName("EraseRow")
public record EraseRow(long datastore, Bytes token, Bytes row, RequestId id, long admitted)
    implements Message<EraseRow.Erased> {
  /** The notes of indexers start with this. */
  public static final String INDEX_NOTES = "index/";

  /** The note with the time of a partition's last erasure under format 1, which left no record. */
  public static final String TRACE = "erased";

  /** The note with the time at which an erasure last took versions from a partition. */
  static final String NOTE = "erasing";

  /** The least time that a delete stays, for readers of the feed, which hold nothing back. */
  static final long DELETE_MICROS = 60_000_000;

  private static final int PAGE_ROWS = 1000;
  private static final long INDEXES_MILLIS = 4000;

  /** How many versions this attempt removed. */
  public record Erased(long versions) {}

  /** When an erasure last took versions from the partition, or 0. */
  public static long lastErasure(PartitionState partition) {
    PartitionNote note = partition.notes().get(NOTE);
    return note == null ? 0 : note.value().leadingLong();
  }

  public Erased run(ShardReplica replica) {
    if (!replica.read(ReadConsistency.STRONG, view -> view.owner(datastore, token).settled())) {
      throw ProblemException.unavailable(
          "the row's partition is moving; erase it once the move is over");
    }
    try {
      // Before the first page, so that every cell that this record covers is then erased.
      replica.submit(
          context -> {
            if (isUsers(context) && !finished(context)) {
              if (locked(context.state())) {
                throw new Blocked(this::locked, this::inRow, Blocked.OLDEST);
              }
              record(context, Erasure.wholeRow(token, row));
            }
            return true;
          },
          admitted);
      long removed = 0;
      for (KeyRange rest = KeyRange.row(token, row); ; ) {
        List<CellVersion> page = page(replica, rest);
        if (page.isEmpty()) {
          replica.submit(context -> {
            if (!finished(context)) {
              context.rememberRequest(datastore, Erasure.wholeRow(token, row), id, 0);
            }
            return true;
          });
          replica.store().flush();
          return new Erased(removed);
        }
        Deleted deleted =
            replica.submit(
                new PlannedOperation<>(
                    Removal.lookups(datastore, page), 1024L * page.size(), it -> delete(it, page)));
        removed += remove(replica, deleted.tombstones) - deleted.again;
        rest = rest.past(page.getLast().key(), false);
      }
    } catch (ProblemException e) {
      throw new ProblemException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the row may be deleted without being erased, so erase it again: " + e.getMessage());
    }
  }

  /** A transaction may be creating a column, which no page would show. */
  private boolean locked(ShardState state) {
    return state.intentsAt(datastore, token).stream()
        .flatMap(intent -> intent.locks().stream())
        .anyMatch(lock -> lock.key().row().equals(row));
  }

  private boolean inRow(CellRef cell) {
    return cell.datastore() == datastore && cell.key().row().equals(row);
  }

  private boolean finished(DecisionContext context) {
    return context.recorded(id.digest(datastore, Erasure.wholeRow(token, row)), id).isPresent();
  }

  private List<CellVersion> page(ShardReplica replica, KeyRange range) {
    return replica.read(
        ReadConsistency.STRONG,
        view -> {
          view.owner(datastore, token);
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
        state -> indexed(state.owner(datastore, token, ReadConsistency.STALE), last),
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
    PartitionState partition = view.owner(datastore, token);
    List<CellVersion> versions =
        view.query(datastore, reader -> candidates.takeOldest(reader, windows, erased));
    return new Oldest(partition, versions, candidates.whole());
  }

  private static boolean indexed(PartitionState partition, long position) {
    return partition.notes().entrySet().stream()
        .allMatch(
            note -> !note.getKey().startsWith(INDEX_NOTES) || note.getValue().hold() >= position);
  }

  private boolean isUsers(DecisionContext context) {
    return DatastoreNames.isUserName(context.state().datastore(datastore).definition().name());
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
              new Lifetime(context.nextPosition() + DELETE_MICROS, Lifetime.Source.ERASURE);
          tombstone = context.append(datastore, key, tombstone.version() + 1, null, lifetime);
        }
        tombstones.put(key, tombstone);
        record(context, key);
      }
    }
    return new Deleted(tombstones, again);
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
    noteErasure(context, datastore, partition.id());
    return versions.size();
  }

  /** Has each replica clear what has just been deleted out of its database's files. */
  public static void noteErasure(DecisionContext context, long datastore, long partition) {
    // Each erasure takes a tick of the clock, so that the note always changes.
    context.advanceClock(context.nextPosition());
    PartitionNote note = new PartitionNote(Long.MAX_VALUE, Bytes.ofLong(context.now()));
    context.emit(new Effect.SetNote(datastore, partition, NOTE, note));
  }
}
