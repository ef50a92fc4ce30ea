package dev.cellar.cli.transfer.importing;

import static java.util.Objects.requireNonNull;

import dev.cellar.cli.CommandException;
import dev.cellar.cli.Terminal;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The rows of a table, from one snapshot. */
final class TableRecords implements Records {
  private static final int CHECKPOINT_ROWS = 5000;

  private final SourceTable table;
  private final String column;
  private final @Nullable ImportCheckpoint checkpoint;
  private final Terminal terminal;

  /** Rows that were read and are not known to be stored. The uploader bounds how many. */
  private final Queue<PendingCheckpoint> pending = new ArrayDeque<>();

  private long rows;
  private boolean complete = true;

  private record PendingCheckpoint(long number, String row, List<byte[]> values) {}

  TableRecords(
      SourceTable table, String column, @Nullable ImportCheckpoint checkpoint, Terminal terminal) {
    if (checkpoint != null && (!table.unique() || table.seek().isEmpty())) {
      throw new CommandException(
          "--checkpoint needs rows keyed by a primary key that starts with a whole column of"
              + " integers, decimals, text, bytes or times; without it, a second run is safe too");
    }

    this.table = table;
    this.column = column;
    this.checkpoint = checkpoint;
    this.terminal = terminal;
  }

  @Override
  public Survey survey(Runnable progress) {
    return new Survey(table.count(), List.of());
  }

  @Override
  public boolean keysAreUnique() {
    return table.unique();
  }

  @Override
  public String unit() {
    return "row";
  }

  @Override
  public void read(Consumer<ParsedRecord> sink) {
    table.read(
        checkpoint == null ? null : checkpoint.resume(terminal),
        row -> {
          ParsedRecord entry = table.entry(++rows, row, column);
          if (checkpoint != null
              && rows % CHECKPOINT_ROWS == 0
              && entry instanceof ParsedRecord.Good cell) {
            pending.add(new PendingCheckpoint(rows, cell.row(), table.seekValues(row)));
          }
          sink.accept(entry);
        });
  }

  @Override
  public void settled(Verdict verdict) {
    complete &= !verdict.outcome().leavesDataOut;
    PendingCheckpoint next = pending.peek();
    if (next != null && next.number == verdict.line()) {
      pending.remove();
      if (complete) {
        requireNonNull(checkpoint).save(next.row, next.values);
      }
    }
  }
}
