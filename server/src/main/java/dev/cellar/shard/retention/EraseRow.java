package dev.cellar.shard.retention;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.Erasure;
import dev.cellar.model.KeyRange;
import dev.cellar.model.RequestId;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;

/**
 * Removes a row with all its history: see {@link Eraser}.
 *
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

  /** How many versions this attempt removed. */
  public record Erased(long versions) {}

  /** When an erasure last took versions from the partition, or 0. */
  public static long lastErasure(PartitionState partition) {
    PartitionNote note = partition.notes().get(NOTE);
    return note == null ? 0 : note.value().leadingLong();
  }

  public Erased run(ShardReplica replica) {
    KeyRange cells = KeyRange.row(token, row);
    Eraser eraser = new Eraser(datastore, cells, Erasure.wholeRow(token, row), id);
    return new Erased(eraser.erase(replica, cells, admitted));
  }

  /** Has each replica clear what has just been deleted out of its database's files. */
  public static void noteErasure(DecisionContext context, long datastore, long partition) {
    // Each erasure takes a tick of the clock, so that the note always changes.
    context.advanceClock(context.nextPosition());
    PartitionNote note = new PartitionNote(Long.MAX_VALUE, Bytes.ofLong(context.now()));
    context.emit(new Effect.SetNote(datastore, partition, NOTE, note));
  }
}
