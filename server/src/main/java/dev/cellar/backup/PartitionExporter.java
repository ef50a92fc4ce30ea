package dev.cellar.backup;

import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A backup as a shard's leader serves it. */
final class PartitionExporter {
  private static final int PAGE_CELLS = 2000;
  private static final long PAGE_BYTES = 1 << 20;
  private static final PartitionNote HOLD = new PartitionNote(0, Bytes.EMPTY);

  private PartitionExporter() {}

  static BackupCall.Held hold(BackupCall.HoldParts call, ShardReplica replica) {
    return replica.submit(context -> {
      Bytes first = context.owner(call.datastore(), call.token()).range().from();
      List<BackupCall.RangeNotes> held = new ArrayList<>();
      long bytes = 0;
      for (PartitionState part : context.state().holding(call.datastore()).parts()) {
        if (part.status() == PartitionState.Status.OWNED
            && part.range().from().compareTo(first) >= 0
            && bytes < PAGE_BYTES) {
          Map<String, PartitionNote> notes = LayerState.worthKeeping(part.notes());
          held.add(new BackupCall.RangeNotes(part.range(), notes));
          bytes += notes.values().stream().mapToLong(note -> note.value().length()).sum();
          context.emit(
              new Effect.SetNote(
                  call.datastore(), part.id(), SessionEdits.nameOf(call.session()), HOLD));
        }
      }
      return new BackupCall.Held(context.now(), held);
    });
  }

  static BackupCall.Page read(BackupCall.ReadPart call, ShardReplica replica) {
    if (replica.state().clock() < call.cut()) {
      replica.submit(context -> {
        ClockAdvance.advance(context, call.cut());
        return true;
      });
    }
    return replica.read(
        ReadConsistency.STRONG,
        view -> {
          PartitionState part = view.owner(call.datastore(), call.token());
          if (!isHeld(part, call.session())) {
            throw SessionEdits.lapsed();
          }
          return new BackupCall.Page(
              part.range(),
              PartitionChanges.read(
                  view, call.datastore(), part, call.after(), _ -> true, PAGE_CELLS, PAGE_BYTES),
              view.state().clock(),
              BackupCall.Losses.of(part),
              part.extent().hidingThrough(),
              EraseRow.lastErasure(part));
        });
  }

  static boolean isHeld(PartitionState part, long session) {
    return part.notes().containsKey(SessionEdits.nameOf(session));
  }
}
