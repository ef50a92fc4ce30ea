package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.Terminal;
import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.nio.file.Path;
import java.util.List;

/**
 * A file that says how far the import of a table has got. It moves only past rows that are stored,
 * so a row that was left out is reported again by the next run.
 *
 * @param job says which table goes where, and how
 */
record ImportCheckpoint(Path file, String job, Datastore datastore, String column) {
  /**
   * The file's content.
   *
   * @param from the primary key to go on from
   * @param position that of the row's cell, which shows that the datastore is still the same one
   */
  record SavedPosition(String job, List<byte[]> from, String row, long position) {}

  /** Where to go on from; empty for the beginning. */
  List<byte[]> resume(Terminal terminal) {
    SavedPosition saved = DurableFile.read(file).map(this::parse).orElse(null);
    if (saved == null) {
      return List.of();
    }
    if (positionOf(saved.row) != saved.position) {
      terminal.note("The datastore has changed since the checkpoint, so every row is read again");
      return List.of();
    }
    terminal.note("Going on from the key " + CellOutput.quote(saved.row));
    return saved.from;
  }

  void save(String row, List<byte[]> from) {
    long position = positionOf(row);
    if (position != 0) {
      DurableFile.write(
          file, Bytes.wrap(Json.from(new SavedPosition(job, from, row, position)).bytes()));
    }
  }

  private SavedPosition parse(Bytes content) {
    try {
      SavedPosition saved = Json.parse(content.array()).as(SavedPosition.class);
      if (job.equals(saved.job)) {
        return saved;
      }
    } catch (RuntimeException _) {
      // Refused below.
    }
    throw new CommandException(file + " is not a checkpoint of this import; name another file");
  }

  private long positionOf(String row) {
    return datastore.get(row, column).map(Cell::position).orElse(0L);
  }
}
