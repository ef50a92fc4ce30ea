package dev.cellar.shard.partitions;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Move;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.EntryTable;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Optional;

/**
 * What is different about moving a partition of an index, whose entries have no positions. The
 * target first copies them in key order. Meanwhile the source keeps a journal of its writes, as
 * changes that are no versions, which the move then copies like any others. Entries can be applied
 * in any order and twice, so the two together give the target exactly what the source has.
 */
public final class EntryMove {
  /** The staged partition's note with the last entry copied. It is empty after the last of all. */
  private static final String COPIED = "entries copied";

  private static final int PAGE_ROWS = 2000;

  private EntryMove() {}

  /** Asks the source's leader for the entries that follow one, or for the first if given none. */
  @JsonTypeName("ExportEntries")
  public record ExportEntries(Move move, IndexEntries after)
      implements Message.Query<IndexEntries> {
    public IndexEntries run(ShardReplica replica) {
      PartitionState part =
          new MoveSource(move)
              .leaving(replica.state())
              .orElseThrow(() ->
                  ProblemException.unavailable("this replica has not begun move " + move.id()));
      replica.store().flush();
      IndexEntry last = after.list().isEmpty() ? null : after.list().getFirst();
      return replica.readAsIs(view -> {
        if (new MoveSource(move).leaving(view.state()).isEmpty()) {
          throw ProblemException.unavailable("move " + move.id() + " has ended");
        }
        EntryTable table = view.state().datastore(move.datastore()).entries();
        KeyRange range = KeyRange.of(part.range());
        return new IndexEntries(
            view.query(move.datastore(), it -> table.stored(it.sql(), range, last, PAGE_ROWS)));
      });
    }
  }

  /** Notes a write to a partition, if a move is taking it away. */
  public static void journal(
      DecisionContext context, long index, PartitionState part, IndexEntries entries) {
    if (part.leaving()) {
      Bytes body = Bytes.wrap(entries.pack());
      CellKey key = new CellKey(part.range().from(), Bytes.EMPTY, mark(part.transfer().move()));
      long position = context.nextPosition();
      // It expires at once. Purging waits for the move, and clears it away if that is aborted.
      context.emit(
          new Effect.Append(
              index,
              new CellVersion(key, -position, part.id(), position, position, body.length(), body)));
      context.advanceClock(position);
    }
  }

  /** Applies a change from the source's journal, unless an earlier move left it there. */
  static void replay(DecisionContext context, Move move, CellVersion change) {
    if (change.key().column().equals(mark(move.id()))) {
      IndexEntries entries = IndexEntries.unpack(requireNonNull(change.body()).array());
      context.emit(new Effect.PutEntries(move.datastore(), move.partition(), entries));
    }
  }

  /** What the target has to ask for next, while it has entries left to copy. */
  static Optional<ExportEntries> next(ShardState state, Move move) {
    PartitionState staged =
        MoveTarget.arriving(state, move)
            .filter(it -> it.status() == PartitionState.Status.STAGING)
            .orElse(null);
    if (staged == null || !state.datastore(move.datastore()).isIndex()) {
      return Optional.empty();
    }
    PartitionNote note = staged.notes().get(COPIED);
    if (note == null) {
      return Optional.of(new ExportEntries(move, IndexEntries.NONE));
    }
    return Optional.of(IndexEntries.unpack(note.value().array()))
        .filter(last -> !last.list().isEmpty())
        .map(last -> new ExportEntries(move, last));
  }

  /** Takes the answer to a request, unless another answer came first. */
  static MoveTarget.Progress take(DecisionContext context, ExportEntries asked, IndexEntries page) {
    Move move = asked.move;
    if (next(context.state(), move).filter(asked::equals).isPresent()) {
      List<IndexEntry> entries = page.list();
      IndexEntries last = entries.isEmpty() ? page : new IndexEntries(List.of(entries.getLast()));
      PartitionNote note = new PartitionNote(Long.MAX_VALUE, Bytes.wrap(last.pack()));
      context.emit(new Effect.PutEntries(move.datastore(), move.partition(), page));
      context.emit(new Effect.SetNote(move.datastore(), move.partition(), COPIED, note));
    }
    MoveSource.MoveStatus status = MoveTarget.progress(context.state(), move, 0, false).status();
    // A position below all others has the mover throttle it, and wait with the fence.
    return new MoveTarget.Progress(status, -1, page.weight(), false);
  }

  private static Bytes mark(long move) {
    return Bytes.utf8("move " + move);
  }
}
