package dev.cellar.cli.transfer.importing;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import com.dynatrace.hash4j.hashing.HashValue128;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.cli.CommandException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Finds repeated keys in a file of any length, with a hash table in a mapped temporary file. Keys
 * are compared by 128-bit hash: among a billion, a false match has a chance of about 10^-21.
 */
final class SeenKeys implements AutoCloseable {
  /** Where a key first stood. */
  record Earlier(long line, boolean sameBody) {}

  // A slot is four longs. Lines start at 1, so a line of 0 marks a free slot.
  private static final int LINE = 0;
  private static final int KEY_HIGH = 1;
  private static final int KEY_LOW = 2;
  private static final int BODY = 3;
  private static final int SLOT_LONGS = 4;

  private final Arena arena = Arena.ofConfined();
  private final MemorySegment table;
  private final long slots;
  private long room;

  SeenKeys(long records) throws IOException {
    room = records;
    slots = records + records / 2 + 1;
    long bytes = slots * SLOT_LONGS * Long.BYTES;
    Path path = Files.createTempFile("cellar-keys", null);
    try (FileChannel file = FileChannel.open(path, READ, WRITE, DELETE_ON_CLOSE)) {
      // A mapped page that finds the disk full is a crash, not an exception.
      if (Files.getFileStore(path.resolveSibling(".")).getUsableSpace() < bytes) {
        throw new CommandException(
            "finding repeated keys takes "
                + bytes
                + " bytes, and "
                + path.getParent()
                + " has less");
      }
      table = file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, arena);
    }
  }

  /** Remembers the cell, unless its key came before. */
  Optional<Earlier> add(ParsedRecord.Good cell) {
    HashValue128 key =
        Hashing.xxh3_128().hashStream().putString(cell.row()).putString(cell.column()).get();
    long body = Hashing.xxh3_64().hashBytesToLong(cell.body().bytes());
    long slot = Long.remainderUnsigned(key.getLeastSignificantBits(), slots);
    for (; get(slot, LINE) != 0; slot = (slot + 1) % slots) {
      if (get(slot, KEY_HIGH) == key.getMostSignificantBits()
          && get(slot, KEY_LOW) == key.getLeastSignificantBits()) {
        return Optional.of(new Earlier(get(slot, LINE), get(slot, BODY) == body));
      }
    }
    if (room-- == 0) {
      throw new CommandException("the file grew while it was imported; import it again");
    }
    set(slot, LINE, cell.line());
    set(slot, KEY_HIGH, key.getMostSignificantBits());
    set(slot, KEY_LOW, key.getLeastSignificantBits());
    set(slot, BODY, body);
    return Optional.empty();
  }

  @Override
  public void close() {
    arena.close();
  }

  private long get(long slot, int field) {
    return table.getAtIndex(JAVA_LONG, slot * SLOT_LONGS + field);
  }

  private void set(long slot, int field, long value) {
    table.setAtIndex(JAVA_LONG, slot * SLOT_LONGS + field, value);
  }
}
