package dev.cellar.shard.retention;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Lifetime;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.PurgeStep.Progress;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.PlannedOperation;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.CellReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Cuts each cell's history down by one of a datastore's two rules, {@code keepVersions} and {@code
 * keepFor}. It follows the changes, so its work grows with the writes and not with the data.
 *
 * @param note where a partition's progress is kept
 * @param keep how many versions stay, up to a change; 0 if the rule is off
 * @param ageMicros how old a change must be to count. Unless this is 0, a tombstone then goes too.
 */
public record Trimming(String note, int keep, long ageMicros) {
  /** The note of {@code keepVersions}. */
  public static final String NOTE = "trimming";

  private static final String AGE_NOTE = "ageing";
  private static final int ROUND_ROWS = 16_000;

  /** With the longest keys, the entry that empties this many cells still fits in the log. */
  private static final int AGE_ROUND_ROWS = 4000;

  /** The history up to the position has been cut to this many versions. */
  private record Cursor(int keep, long position) {}

  static Trimming byCount(DatastoreSettings settings) {
    return new Trimming(NOTE, settings.keepVersions(), 0);
  }

  /** The rules that are on. */
  static List<Trimming> of(DatastoreState state) {
    DatastoreSettings settings = state.definition().settings();
    long age = settings.keepForMicros();
    return Stream.of(byCount(settings), new Trimming(AGE_NOTE, age == 0 ? 0 : 1, age))
        .filter(rule -> rule.keep > 0)
        .toList();
  }

  /** The position up to which the partition needs no trimming. */
  long position(PartitionState partition) {
    PartitionNote found = partition.notes().get(note);
    Cursor cursor = found == null ? null : WireCodec.decode(found.value(), Cursor.class);
    return cursor == null || cursor.keep > keep ? 0 : cursor.position;
  }

  /** Trims behind the next changes, in the partitions that trail most. */
  Progress step(ShardReplica replica, DatastoreState known) {
    long datastore = known.definition().id();
    return !hasWork(known, replica.state().clock())
        ? Progress.NONE
        : PurgeStep.run(replica, view -> plan(view, view.state().datastore(datastore)));
  }

  boolean hasWork(DatastoreState state, long now) {
    return !behind(state, now).isEmpty();
  }

  /** No work falls due before this time, unless the datastore changes. */
  long restsUntil(DatastoreState state) {
    return state.parts().stream()
        .filter(it -> position(it) < it.extent().lastPosition())
        .mapToLong(it -> position(it) + ageMicros)
        .min()
        .orElse(Long.MAX_VALUE);
  }

  /** Whether a hold keeps it from changes that it could otherwise deal with. */
  boolean held(PartitionState partition, long now) {
    long end = Math.min(partition.extent().lastPosition(), now - ageMicros);
    return Math.max(partition.lowestHold(), position(partition)) < end;
  }

  private record Behind(PartitionState partition, long after, long horizon) {
    /** A version goes only once every consumer has had its successor, and no listing shows it. */
    long limit() {
      return Math.min(horizon, Math.min(partition.lowestHold(), partition.extent().lastPosition()));
    }
  }

  private List<Behind> behind(DatastoreState state, long now) {
    return state.parts().stream()
        .filter(PartitionState::settled)
        .map(it ->
            new Behind(it, position(it), Math.min(now - ageMicros, ListingHolds.horizon(it, now))))
        .filter(it -> it.after < it.limit())
        .sorted(Comparator.comparingLong(Behind::after))
        .toList();
  }

  private List<PurgeStep> plan(ReadView view, DatastoreState state) {
    long datastore = state.definition().id();
    int rowsLeft = ageMicros == 0 ? ROUND_ROWS : AGE_ROUND_ROWS;
    PurgeCandidates candidates = new PurgeCandidates(2 * rowsLeft);
    List<PurgeStep> purges = new ArrayList<>();
    for (Behind next : behind(state, view.now())) {
      if (rowsLeft <= 0 || !candidates.whole()) {
        break;
      }
      PartitionChanges changes =
          PartitionChanges.outline(
                  view, datastore, next.partition, next.after, next.limit(), rowsLeft)
              .within(PurgeCandidates.MAX_BYTES / 2);
      List<CellVersion> cells = changes.cells();
      List<CellVersion> surplus =
          view.query(datastore, reader -> surplus(reader, cells, candidates));
      long through = candidates.whole() ? Math.min(next.limit(), changes.through()) : next.after;
      rowsLeft -= 1 + cells.size();
      long last = cells.isEmpty() ? 0 : cells.getLast().position();
      // A restore keeps the purge mark and no notes, so that tells of cells that went whole before.
      long aged = Math.max(last, Math.min(through, next.partition.extent().purgedThrough()));
      Removal removal =
          new Removal(
              datastore,
              next.partition,
              surplus,
              List.of(),
              ageMicros == 0 ? List.of() : lastTombstones(surplus),
              next.limit(),
              new ListingHolds.Purged(surplus.isEmpty() ? 0 : last, 0, ageMicros == 0 ? 0 : aged));
      boolean level = through >= next.limit();
      Cursor cursor =
          new Cursor(keep, level && ageMicros != 0 ? beforeNext(view, removal, through) : through);
      // History that stays a tenth longer than asked is no reason to slow writes down.
      long lag = cells.isEmpty() ? 0 : next.horizon - cells.getFirst().position() - ageMicros / 10;
      purges.add(
          new PurgeStep(
              new PlannedOperation<>(
                  removal.lookups(), removal.bytes(), it -> trim(it, removal, cursor)),
              () -> {},
              new Progress(
                  1 + Math.max(cells.size(), surplus.size()),
                  surplus.size(),
                  candidates.whole() ? cells.size() : surplus.size(),
                  Math.max(0, lag),
                  !level || rowsLeft <= 0)));
    }
    return purges;
  }

  /** The position before the next change, so that no round is spent until that one is old. */
  private static long beforeNext(ReadView view, Removal removal, long after) {
    PartitionState partition = removal.partition();
    PartitionChanges next =
        PartitionChanges.outline(view, removal.datastore(), partition, after, Long.MAX_VALUE, 1);
    return next.cells().isEmpty()
        ? Math.min(next.through(), partition.extent().lastPosition())
        : next.cells().getFirst().position() - 1;
  }

  /** The versions of the changed cells that have {@code keep} later ones, and old tombstones. */
  private List<CellVersion> surplus(
      CellReader reader, List<CellVersion> changes, PurgeCandidates candidates)
      throws SQLException {
    Map<CellKey, List<CellVersion>> byCell = PurgeCandidates.byCell(changes, keep);
    List<CellReader.Window> windows = new ArrayList<>();
    for (List<CellVersion> changed : byCell.values()) {
      CellVersion latest = changed.getLast();
      long last =
          keep == 1
              ? latest.version() - (goesItself(latest) ? 0 : 1)
              : changed.size() > keep
                  ? changed.get(changed.size() - 1 - keep).version()
                  : reader.versionBelow(latest.key(), latest.version(), keep);
      windows.add(new CellReader.Window(latest.key(), last, changed.size() + 2));
    }
    // A cell that is erased meanwhile starts again with low versions, at later positions.
    return candidates.takeOldest(
        reader,
        windows,
        cell -> cell.position() <= requireNonNull(byCell.get(cell.key())).getLast().position());
  }

  /** An erasure sees to its own tombstone, which consumers must still get. */
  private boolean goesItself(CellVersion change) {
    return ageMicros != 0 && change.deleted() && change.lifetimeSource() != Lifetime.Source.ERASURE;
  }

  /** Those of the removed versions that may leave their cells empty. */
  private static List<CellVersion> lastTombstones(List<CellVersion> removed) {
    return PurgeCandidates.byCell(removed, 0).values().stream()
        .map(List::getLast)
        .filter(CellVersion::deleted)
        .toList();
  }

  private boolean trim(DecisionContext context, Removal removal, Cursor cursor) {
    long datastore = removal.datastore();
    if (!of(context.state().datastore(datastore)).contains(this) || !removal.decide(context)) {
      return false;
    }
    PartitionNote progress = new PartitionNote(Long.MAX_VALUE, WireCodec.encode(cursor));
    context.emit(new Effect.SetNote(datastore, removal.partition().id(), note, progress));
    return true;
  }
}
