package dev.cellar.raft;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Optional;

/** Small files that are replaced whole and survive a power cut. */
public final class DurableFile {
  /** Ends the name of a file while it is written. Ratis clears such leftovers of its own. */
  public static final String TEMPORARY = ".tmp";

  private DurableFile() {}

  public static Optional<Bytes> read(Path file) {
    try {
      return Files.exists(file)
          ? Optional.of(Bytes.wrap(Files.readAllBytes(file)))
          : Optional.empty();
    } catch (IOException e) {
      throw CellarException.unavailable("cannot read " + file + ": " + e);
    }
  }

  public static void write(Path file, Bytes content) {
    Path folder = requireNonNull(file.toAbsolutePath().getParent());
    Path temporary = file.resolveSibling(file.getFileName() + TEMPORARY);
    try {
      Files.createDirectories(folder);
      Files.write(
          temporary,
          content.array(),
          StandardOpenOption.CREATE,
          StandardOpenOption.TRUNCATE_EXISTING,
          StandardOpenOption.WRITE,
          StandardOpenOption.SYNC);
      Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
      try (FileChannel directory = FileChannel.open(folder)) {
        directory.force(true);
      }
    } catch (IOException e) {
      throw CellarException.unavailable("cannot write " + file + ": " + e);
    }
  }
}
