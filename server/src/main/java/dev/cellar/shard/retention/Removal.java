package dev.cellar.shard.retention;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.Slot;
import java.util.List;
import java.util.stream.Stream;

/**
 * Purges versions of one partition for good. It answers false, and does nothing, if the partition
 * has begun to move, has split, or has gained a hold since they were read.
 *
 * <p>Invariant: it uncovers no older version. A deleted version is among its cell's oldest, or lies
 * just above an expired one that stays.
 *
 * @param partition the partition as it was when the versions were read
 * @param blanked expired versions that lose their bodies, and stay as tombstones over older ones
 * @param latest those of the deleted versions that may be the latest of their cells
 * @param needed the position that every hold must have reached
 * @param purged which snapshots it spoils
 */
public record Removal(
    long datastore,
    PartitionState partition,
    List<CellVersion> deleted,
    List<CellVersion> blanked,
    List<CellVersion> latest,
    long needed,
    ListingHolds.Purged purged)
    implements ShardOperation<Boolean> {

  @Override
  public List<Lookup> lookups() {
    return lookups(datastore, latest);
  }

  @Override
  public long bytes() {
    return 256 + 32L * deleted.size() + 256L * (blanked.size() + latest.size());
  }

  @Override
  public Boolean decide(DecisionContext context) {
    if (!atRest(context, datastore, partition)
        || context.owner(datastore, partition.range().from()).lowestHold() < needed
        || !ListingHolds.passing(context, datastore, partition.id(), purged)) {
      return false;
    }
    if (!blanked.isEmpty()) {
      context.emit(
          new Effect.Rewrite(
              datastore,
              partition.id(),
              blanked.stream().map(Slot::of).toList(),
              blanked.stream().map(cell -> cell.asTombstone(cell.version())).toList()));
    }
    if (!deleted.isEmpty() || !blanked.isEmpty()) {
      Stream<CellVersion> gone = Stream.concat(deleted.stream(), blanked.stream());
      List<CellVersion> latestCells = heads(context, datastore, latest);
      context.emit(
          new Effect.Remove(
              datastore,
              partition.id(),
              deleted.stream().map(Slot::of).toList(),
              latestCells.stream().map(CellVersion::key).toList(),
              lastPosition(gone.filter(CellVersion::isVersion)),
              latestCells.stream().mapToLong(CellVersion::version).max().orElse(0)));
    }
    return true;
  }

  static long lastPosition(Stream<CellVersion> versions) {
    return versions.mapToLong(CellVersion::position).max().orElse(0);
  }

  /** Whether the partition is still here, and no move of it has begun since it was read. */
  static boolean atRest(DecisionContext context, long datastore, PartitionState partition) {
    return context
        .state()
        .partition(datastore, partition.id())
        .filter(it -> it.settled() && it.transfer().equals(partition.transfer()))
        .isPresent();
  }

  /** Those of the versions that are the latest of their cells. */
  public static List<CellVersion> heads(
      DecisionContext context, long datastore, List<CellVersion> versions) {
    return versions.stream()
        .filter(version ->
            context
                .head(datastore, version.key())
                .filter(current -> current.position() == version.position())
                .isPresent())
        .toList();
  }

  public static List<Lookup> lookups(long datastore, List<CellVersion> versions) {
    return versions.stream()
        .map(CellVersion::key)
        .distinct()
        .map((CellKey key) -> new Lookup(new CellRef(datastore, key), null))
        .toList();
  }
}
