package dev.cellar.shard.retention;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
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

/**
 * Keeps only a datastore's {@code keepVersions} latest versions of each cell. It follows the
 * changes, so its work grows with the writes and not with the data.
 */
public final class Trimming {
  public static final String NOTE = "trimming";
  private static final int ROUND_ROWS = 16_000;

  /** The history up to the position has been cut to this many versions. */
  private record Cursor(int keep, long position) {}

  private Trimming() {}

  /** The position up to which the partition needs no trimming. */
  static long position(PartitionState partition, int keep) {
    PartitionNote note = partition.notes().get(NOTE);
    Cursor cursor = note == null ? null : WireCodec.decode(note.value(), Cursor.class);
    return cursor == null || cursor.keep > keep ? 0 : cursor.position;
  }

  /** Trims behind the next changes, in the partitions that trail most. */
  static Progress step(ShardReplica replica, DatastoreState known) {
    long datastore = known.definition().id();
    return !hasWork(known, replica.state().clock())
        ? Progress.NONE
        : PurgeStep.run(replica, view -> plan(view, view.state().datastore(datastore)));
  }

  static boolean hasWork(DatastoreState state, long now) {
    return !behind(state, now).isEmpty();
  }

  /** Whether no work can fall due unless the datastore changes. */
  static boolean finished(DatastoreState state) {
    int keep = state.definition().settings().keepVersions();
    return keep == 0
        || state.parts().stream().allMatch(it -> position(it, keep) >= it.extent().lastPosition());
  }

  private record Behind(PartitionState partition, long after, long horizon) {
    /** A version goes only once every consumer has had its successor, and no listing shows it. */
    long limit() {
      return Math.min(horizon, Math.min(partition.lowestHold(), partition.extent().lastPosition()));
    }
  }

  private static List<Behind> behind(DatastoreState state, long now) {
    int keep = state.definition().settings().keepVersions();
    return state.parts().stream()
        .filter(partition -> keep > 0 && partition.settled())
        .map(partition ->
            new Behind(partition, position(partition, keep), ListingHolds.horizon(partition, now)))
        .filter(it -> it.after < it.limit())
        .sorted(Comparator.comparingLong(Behind::after))
        .toList();
  }

  private static List<PurgeStep> plan(ReadView view, DatastoreState state) {
    long datastore = state.definition().id();
    int keep = state.definition().settings().keepVersions();
    PurgeCandidates candidates = new PurgeCandidates(2 * ROUND_ROWS);
    List<PurgeStep> purges = new ArrayList<>();
    int rowsLeft = ROUND_ROWS;
    for (Behind next : behind(state, view.now())) {
      if (rowsLeft <= 0 || !candidates.whole()) {
        break;
      }
      PartitionChanges changes =
          PartitionChanges.outline(
                  view, datastore, next.partition, next.after, next.limit(), rowsLeft)
              .within(PurgeCandidates.MAX_BYTES / 2);
      List<CellVersion> surplus =
          view.query(datastore, reader -> surplus(reader, changes.cells(), keep, candidates));
      long through = candidates.whole() ? Math.min(next.limit(), changes.through()) : next.after;
      rowsLeft -= 1 + changes.cells().size();
      long replaced = surplus.isEmpty() ? 0 : changes.cells().getLast().position();
      Removal removal =
          new Removal(
              datastore,
              next.partition,
              surplus,
              List.of(),
              List.of(),
              next.limit(),
              new ListingHolds.Purged(replaced, 0));
      Cursor cursor = new Cursor(keep, through);
      purges.add(
          new PurgeStep(
              new PlannedOperation<>(List.of(), removal.bytes(), it -> trim(it, removal, cursor)),
              () -> {},
              new Progress(
                  1 + Math.max(changes.cells().size(), surplus.size()),
                  surplus.size(),
                  candidates.whole() ? changes.cells().size() : surplus.size(),
                  changes.cells().isEmpty()
                      ? 0
                      : next.horizon - changes.cells().getFirst().position(),
                  through < next.limit() || rowsLeft <= 0)));
    }
    return purges;
  }

  /** The versions of the changed cells that have {@code keep} later ones. */
  private static List<CellVersion> surplus(
      CellReader reader, List<CellVersion> changes, int keep, PurgeCandidates candidates)
      throws SQLException {
    Map<CellKey, List<CellVersion>> byCell = PurgeCandidates.byCell(changes, keep);
    List<CellReader.Window> windows = new ArrayList<>();
    for (List<CellVersion> changed : byCell.values()) {
      CellVersion latest = changed.getLast();
      long last =
          keep == 1
              ? latest.version() - 1
              : changed.size() > keep
                  ? changed.get(changed.size() - 1 - keep).version()
                  : reader.versionBelow(latest.key(), latest.version(), keep);
      windows.add(new CellReader.Window(latest.key(), last, changed.size() + 1));
    }
    // A cell that is erased meanwhile starts again with low versions, at later positions.
    return candidates.takeOldest(
        reader,
        windows,
        cell -> cell.position() < requireNonNull(byCell.get(cell.key())).getLast().position());
  }

  private static boolean trim(DecisionContext context, Removal removal, Cursor cursor) {
    long datastore = removal.datastore();
    if (context.state().datastore(datastore).definition().settings().keepVersions() != cursor.keep
        || !removal.decide(context)) {
      return false;
    }
    PartitionNote note = new PartitionNote(Long.MAX_VALUE, WireCodec.encode(cursor));
    context.emit(new Effect.SetNote(datastore, removal.partition().id(), NOTE, note));
    return true;
  }
}
