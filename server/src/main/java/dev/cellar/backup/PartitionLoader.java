package dev.cellar.backup;

import dev.cellar.backup.BackupCall.LoadPart;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.Removal;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.Slot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A restore as a shard's leader serves it.
 *
 * <p>Once a cell has been purged whole, its version numbers can be used again, and a backup may
 * hold both incarnations. A version that is not above the one before it therefore ends the earlier
 * life here, as purging did there.
 */
final class PartitionLoader {
  private static final int REMOVE_ROWS = 1000;

  private PartitionLoader() {}

  static boolean load(LoadPart call, ShardReplica replica) {
    call.cells().forEach(PartitionLoader::check);
    Append append = new Append(call, lastIncarnations(call.cells()));
    for (List<CellKey> recreated = replica.submit(append);
        !recreated.isEmpty();
        recreated = replica.submit(append)) {
      removeOldest(call, replica, recreated);
    }
    return true;
  }

  static boolean seal(BackupCall.SealPart call, ShardReplica replica) {
    return replica.submit(context -> {
      PartitionState part = context.owner(call.datastore(), call.token());
      if (PartitionExporter.isHeld(part, call.session())) {
        ClockAdvance.advance(context, call.clock());
        context.emit(
            new Effect.Remove(
                call.datastore(),
                part.id(),
                List.of(),
                List.of(),
                call.losses().purgedThrough(),
                call.losses().purgedVersion()));
        context.emit(new Effect.SetHiding(call.datastore(), part.id(), call.hidingThrough()));
        call.notes()
            .forEach((name, note) ->
                context.emit(new Effect.SetNote(call.datastore(), part.id(), name, note)));
        context.emit(
            new Effect.SetNote(
                call.datastore(), part.id(), SessionEdits.nameOf(call.session()), null));
      }
      return true;
    });
  }

  /**
   * Some versions, less those of an incarnation that ends among them.
   *
   * @param recreated the cells that had such an incarnation
   */
  record Incarnations(List<CellVersion> cells, Set<CellKey> recreated) {}

  static Incarnations lastIncarnations(List<CellVersion> cells) {
    Map<CellKey, Long> nextVersion = new HashMap<>();
    Set<CellKey> recreated = new HashSet<>();
    List<CellVersion> kept = new ArrayList<>();
    for (CellVersion cell : cells.reversed()) {
      if (!cell.isVersion()) {
        kept.add(cell);
        continue;
      }
      Long next = nextVersion.put(cell.key(), cell.version());
      if (next != null && cell.version() >= next) {
        recreated.add(cell.key());
      }
      if (!recreated.contains(cell.key())) {
        kept.add(cell);
      }
    }
    return new Incarnations(kept.reversed(), recreated);
  }

  /** Appends all, or nothing and answers with the cells whose earlier incarnation is in the way. */
  private record Append(LoadPart call, Incarnations latest)
      implements ShardOperation<List<CellKey>> {
    @Override
    public List<Lookup> lookups() {
      return Removal.lookups(call.datastore(), latest.cells);
    }

    @Override
    public long bytes() {
      return 256 + latest.cells.stream().mapToLong(CellVersion::weight).sum();
    }

    @Override
    public List<CellKey> decide(DecisionContext context) {
      PartitionState part = loading(context, call);
      List<CellVersion> fresh =
          latest.cells.stream().filter(it -> it.position() > part.extent().lastPosition()).toList();
      List<CellKey> inTheWay =
          fresh.stream()
              .filter(CellVersion::isVersion)
              .filter(cell ->
                  context
                      .head(call.datastore(), cell.key())
                      .filter(head ->
                          head.version() >= cell.version() || latest.recreated.contains(cell.key()))
                      .isPresent())
              .map(CellVersion::key)
              .distinct()
              .toList();
      if (inTheWay.isEmpty() && !fresh.isEmpty()) {
        fresh.forEach(
            cell -> context.emit(new Effect.Append(call.datastore(), cell.filedUnder(part.id()))));
        ClockAdvance.advance(context, fresh.getLast().position());
      }
      return inTheWay;
    }
  }

  /** Removes a bounded number of the cells' versions, oldest first. */
  private static void removeOldest(LoadPart call, ShardReplica replica, List<CellKey> keys) {
    List<CellVersion> oldest =
        replica.read(
            ReadConsistency.STRONG,
            view ->
                view.query(
                    call.datastore(),
                    reader -> {
                      List<CellVersion> found = new ArrayList<>();
                      for (int i = 0; i < keys.size() && found.size() < REMOVE_ROWS; i++) {
                        KeyRange one = new KeyRange(keys.get(i), keys.get(i).successor());
                        found.addAll(reader.outline(one, null, REMOVE_ROWS));
                      }
                      return found;
                    }));
    // A repeat of this call may run beside it, and what that has appended must stay.
    long first = call.cells().getFirst().position();
    List<CellVersion> old = oldest.stream().filter(cell -> cell.position() < first).toList();
    replica.submit(context -> {
      List<CellKey> emptied =
          Removal.heads(context, call.datastore(), old).stream().map(CellVersion::key).toList();
      PartitionState part = loading(context, call);
      if (old.isEmpty() && part.extent().lastPosition() < call.cells().getLast().position()) {
        throw ProblemException.unavailable("another load of this partition is under way");
      }
      context.emit(
          new Effect.Remove(
              call.datastore(), part.id(), old.stream().map(Slot::of).toList(), emptied, 0, 0));
      return true;
    });
  }

  private static PartitionState loading(DecisionContext context, LoadPart call) {
    PartitionState part = context.owner(call.datastore(), call.token());
    if (!PartitionExporter.isHeld(part, call.session())) {
      throw SessionEdits.lapsed();
    }
    // A move copies by position, so it would miss old positions that arrive after it has begun.
    if (!part.settled()
        || !call.cells().stream().allMatch(cell -> part.range().contains(cell.key().token()))) {
      throw ProblemException.refused("partition " + part.id() + " has moved or split meanwhile");
    }
    return part;
  }

  /** A row that the database refused would stop every replica. */
  static void check(CellVersion cell) {
    if (!cell.key().fitsTable()
        || cell.version() == 0
        || cell.lifetimeSource() == null
        || cell.size() != (cell.body() == null ? 0 : cell.body().length())) {
      throw ProblemException.badRequest("the version at " + cell.position() + " is malformed");
    }
  }
}
