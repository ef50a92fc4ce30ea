package dev.cellar.backup;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.backup.BackupCall.LoadPart;
import dev.cellar.consumer.RestoredGroups;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.rpc.Message;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.retention.Removal;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A backup and a restore as a shard's leader serves them.
 *
 * <p>Once a cell has been purged whole, its version numbers can be used again, and a backup may
 * hold both incarnations. A restored version that is not above the one before it therefore ends the
 * earlier incarnation here, as purging did there.
 */
final class PartitionBackup {
  private static final int PAGE_CELLS = 2000;
  private static final long PAGE_BYTES = 1 << 20;
  private static final PartitionNote HOLD = new PartitionNote(0, Bytes.EMPTY);

  private static final int REMOVE_ROWS = 1000;

  /** A clock never goes back, so a longer jump would expire other datastores' cells early. */
  private static final long MAX_JUMP_MICROS = 10_000_000;

  /** Commits a shard's clock up to a cut. */
  @JsonTypeName("ReachCut")
  record ReachCut(long time) implements Message<Boolean> {
    boolean run(ShardReplica replica) {
      return replica.state().clock() >= time
          || replica.submit(context -> {
            advanceClock(context, time);
            return true;
          });
    }
  }

  private PartitionBackup() {}

  static BackupCall.Held hold(BackupCall.HoldParts call, ShardReplica replica) {
    return replica.submit(context -> {
      Bytes first = context.owner(call.datastore(), call.token()).range().from();
      String session = SessionEdits.nameOf(call.session());
      List<BackupCall.RangeNotes> held = new ArrayList<>();
      long bytes = 0;
      for (PartitionState partition : context.state().owned(call.datastore())) {
        if (partition.range().from().compareTo(first) >= 0 && bytes < PAGE_BYTES) {
          Map<String, PartitionNote> notes = RestoredGroups.ofGroups(partition.notes());
          held.add(new BackupCall.RangeNotes(partition.range(), notes));
          bytes += notes.values().stream().mapToLong(note -> note.value().length()).sum();
          context.emit(new Effect.SetNote(call.datastore(), partition.id(), session, HOLD));
        }
      }
      return new BackupCall.Held(context.now(), held);
    });
  }

  static BackupCall.Page read(BackupCall.ReadPart call, ShardReplica replica) {
    new ReachCut(call.cut()).run(replica);
    return replica.read(
        ReadConsistency.STRONG,
        view -> {
          PartitionState partition = requireHeld(view.owner(call.datastore(), call.token()), call);
          // A transaction that was prepared by the cut may commit by it, and lands further on.
          view.at(call.datastore(), partition.range(), Snapshot.asOf(call.cut()));
          return new BackupCall.Page(
              partition.range(),
              PartitionChanges.read(
                  view,
                  call.datastore(),
                  partition,
                  call.after(),
                  _ -> true,
                  PAGE_CELLS,
                  PAGE_BYTES),
              view.state().clock(),
              BackupCall.Losses.of(partition),
              partition.extent().hidingThrough(),
              EraseRow.lastErasure(partition));
        });
  }

  static boolean load(LoadPart call, ShardReplica replica) {
    call.cells().forEach(PartitionBackup::check);
    Append append = new Append(call, lastIncarnations(call.cells()));
    for (List<CellKey> recreated = replica.submit(append);
        !recreated.isEmpty();
        recreated = replica.submit(append)) {
      removeOldest(call, replica, recreated);
    }
    return true;
  }

  static boolean seal(BackupCall.SealPart call, ShardReplica replica) {
    long datastore = call.datastore();
    return replica.submit(context -> {
      PartitionState partition = context.owner(datastore, call.token());
      if (isHeld(partition, call)) {
        long id = partition.id();
        BackupCall.Losses lost = call.losses();
        advanceClock(context, call.clock());
        context.emit(
            new Effect.Remove(
                datastore, id, List.of(), List.of(), lost.purgedThrough(), lost.purgedVersion()));
        context.emit(new Effect.SetHiding(datastore, id, call.hidingThrough()));
        call.notes()
            .forEach((name, it) -> context.emit(new Effect.SetNote(datastore, id, name, it)));
        context.emit(new Effect.SetNote(datastore, id, SessionEdits.nameOf(call.session()), null));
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
      PartitionState partition = loading(context, call);
      List<CellVersion> fresh =
          latest.cells.stream()
              .filter(it -> it.position() > partition.extent().lastPosition())
              .toList();
      List<CellKey> inTheWay =
          fresh.stream()
              .filter(CellVersion::isVersion)
              .filter(cell ->
                  context
                      .head(call.datastore(), cell.key())
                      .filter(newest ->
                          newest.version() >= cell.version()
                              || latest.recreated.contains(cell.key()))
                      .isPresent())
              .map(CellVersion::key)
              .distinct()
              .toList();
      if (inTheWay.isEmpty() && !fresh.isEmpty()) {
        fresh.forEach(cell ->
            context.emit(new Effect.Append(call.datastore(), cell.filedUnder(partition.id()))));
        advanceClock(context, fresh.getLast().position());
      }
      return inTheWay;
    }
  }

  /** Removes a bounded number of the cells' versions, oldest first. */
  private static void removeOldest(LoadPart call, ShardReplica replica, List<CellKey> keys) {
    ReadView.Query<List<CellVersion>> query =
        reader -> {
          List<CellVersion> found = new ArrayList<>();
          for (int i = 0; i < keys.size() && found.size() < REMOVE_ROWS; i++) {
            KeyRange one = new KeyRange(keys.get(i), keys.get(i).successor());
            found.addAll(reader.outline(one, null, REMOVE_ROWS));
          }
          return found;
        };
    List<CellVersion> oldest =
        replica.read(ReadConsistency.STRONG, view -> view.query(call.datastore(), query));
    // A repeat of this call may run beside it, and what that has appended must stay.
    long first = call.cells().getFirst().position();
    List<CellVersion> old = oldest.stream().filter(cell -> cell.position() < first).toList();
    replica.submit(context -> {
      List<CellKey> emptied =
          Removal.heads(context, call.datastore(), old).stream().map(CellVersion::key).toList();
      PartitionState partition = loading(context, call);
      if (old.isEmpty() && partition.extent().lastPosition() < call.cells().getLast().position()) {
        throw ProblemException.unavailable("another load of this partition is under way");
      }
      context.emit(
          new Effect.Remove(
              call.datastore(),
              partition.id(),
              old.stream().map(Slot::of).toList(),
              emptied,
              0,
              0));
      return true;
    });
  }

  private static PartitionState loading(DecisionContext context, LoadPart call) {
    PartitionState partition = requireHeld(context.owner(call.datastore(), call.token()), call);
    // A move copies by position, so it would miss old positions that arrive after it has begun.
    if (!partition.settled()
        || !call.cells().stream()
            .allMatch(cell -> partition.range().contains(cell.key().token()))) {
      throw ProblemException.refused(
          "partition " + partition.id() + " has moved or split meanwhile");
    }
    return partition;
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

  /** Moves the shard's clock up to a time that came from elsewhere. */
  private static void advanceClock(DecisionContext context, long time) {
    requireNear(time, context.now());
    context.advanceClock(time);
  }

  static void requireNear(long time, long now) {
    if (time > now + MAX_JUMP_MICROS) {
      throw ProblemException.refused(
          "the backup reaches %s, but the cluster's clock says %s; set the clocks right, or wait"
              .formatted(Times.format(time), Times.format(now)));
    }
  }

  private static boolean isHeld(PartitionState partition, BackupCall.ToShard call) {
    return partition.notes().containsKey(SessionEdits.nameOf(call.session()));
  }

  private static PartitionState requireHeld(PartitionState partition, BackupCall.ToShard call) {
    if (!isHeld(partition, call)) {
      throw SessionEdits.lapsed();
    }
    return partition;
  }
}
