package dev.cellar.leaderless.replica;

import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;
import java.util.zip.CRC32C;

/**
 * The latest counts of commits, overwritten in place before each acknowledgement. It is not
 * fsynced, so it outlasts the process at next to no cost, and a power cut may leave it old or torn.
 */
record CommitCountFile(Path file) {
  /** Empty if the file is missing or torn. */
  Optional<Bytes> read() {
    ByteBuffer all = ByteBuffer.wrap(DurableFile.read(file).orElse(Bytes.EMPTY).array());
    if (all.remaining() < 2 * Integer.BYTES) {
      return Optional.empty();
    }
    int checksum = all.getInt();
    int length = all.getInt();
    if (length <= 0 || length > all.remaining()) {
      return Optional.empty();
    }
    byte[] content = new byte[length];
    all.get(content);
    return checksum(content) == checksum ? Optional.of(Bytes.wrap(content)) : Optional.empty();
  }

  void write(Bytes content) {
    if (!Files.exists(file)) {
      DurableFile.write(file, Bytes.EMPTY);
    }
    ByteBuffer all = ByteBuffer.allocate(2 * Integer.BYTES + content.length());
    all.putInt(checksum(content.array())).putInt(content.length()).put(content.array());
    try {
      Files.write(file, all.array(), StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw ProblemException.unavailable("cannot write " + file + ": " + e);
    }
  }

  void discard() {
    if (Files.exists(file)) {
      DurableFile.write(file, Bytes.EMPTY);
    }
  }

  private static int checksum(byte[] content) {
    CRC32C crc = new CRC32C();
    crc.update(content);
    return (int) crc.getValue();
  }
}
