package dev.cellar.backup;

import dev.cellar.cell.Bytes;
import dev.cellar.shard.Changes;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Effect;
import dev.cellar.shard.EraseRow;
import dev.cellar.shard.Note;
import dev.cellar.shard.Part;
import dev.cellar.shard.Replica;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A backup as a shard's leader serves it. */
final class PartReader {
  private static final int PAGE_CELLS = 2000;
  private static final long PAGE_BYTES = 1 << 20;
  private static final Note HOLD = new Note(0, Bytes.EMPTY);

  private PartReader() {}

  static Call.Held hold(Call.HoldParts call, Replica replica) {
    return replica.submit(draft -> {
      Bytes first = draft.owner(call.datastore(), call.token()).range().from();
      List<Call.RangeNotes> held = new ArrayList<>();
      long bytes = 0;
      for (Part part : draft.state().holding(call.datastore()).parts()) {
        if (part.status() == Part.Status.OWNED
            && part.range().from().compareTo(first) >= 0
            && bytes < PAGE_BYTES) {
          Map<String, Note> notes = Layers.worthKeeping(part.notes());
          held.add(new Call.RangeNotes(part.range(), notes));
          bytes += notes.values().stream().mapToLong(note -> note.value().length()).sum();
          draft.emit(
              new Effect.SetNote(
                  call.datastore(), part.id(), Staging.nameOf(call.session()), HOLD));
        }
      }
      return new Call.Held(draft.now(), held);
    });
  }

  static Call.Page read(Call.ReadPart call, Replica replica) {
    if (replica.state().clock() < call.cut()) {
      replica.submit(draft -> {
        Clocks.advance(draft, call.cut());
        return true;
      });
    }
    return replica.read(
        Consistency.STRONG,
        view -> {
          Part part = view.owner(call.datastore(), call.token());
          if (!isHeld(part, call.session())) {
            throw Staging.lapsed();
          }
          return new Call.Page(
              part.range(),
              Changes.read(
                  view, call.datastore(), part, call.after(), _ -> true, PAGE_CELLS, PAGE_BYTES),
              view.state().clock(),
              Call.Losses.of(part),
              part.extent().hidingThrough(),
              EraseRow.lastErasure(part));
        });
  }

  static boolean isHeld(Part part, long session) {
    return part.notes().containsKey(Staging.nameOf(session));
  }
}
