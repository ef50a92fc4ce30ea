package dev.cellar.backup;

import dev.cellar.format1.Format1;
import dev.cellar.model.CellVersion;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import dev.cellar.util.Sha256;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.DigestInputStream;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A file of versions: a gzip stream of pages, each a four-byte length and an encoded {@link Page}.
 *
 * @param name relative to the backup's folder
 * @param first the time of its earliest version
 */
record CellFile(String name, long bytes, String sha256, long versions, long first) {
  private static final int BUFFER_BYTES = 64 << 10;

  private record Page(List<CellVersion> cells) {}

  /** Throws unless the file is there and has its size. */
  void checkSize(Path folder) {
    Path path = folder.resolve(name);
    if (!Files.isRegularFile(path)) {
      throw BackupFolder.damaged(path, "is missing");
    }
    long size = path.toFile().length();
    if (size != bytes) {
      throw BackupFolder.damaged(path, "has %d bytes instead of %d".formatted(size, bytes));
    }
  }

  /** Throws unless the file has its checksum. */
  void verify(Path folder) {
    checkSize(folder);
    try (DigestInputStream in = open(folder)) {
      finish(folder, in);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Passes on each page, and then throws if the file has changed since it was verified. */
  void read(Path folder, Consumer<List<CellVersion>> pages) {
    try (DigestInputStream file = open(folder);
        DataInputStream in = new DataInputStream(new GZIPInputStream(file, BUFFER_BYTES))) {
      for (long left = versions; left > 0; ) {
        byte[] page = in.readNBytes(Math.clamp(in.readInt(), 1, BackupCall.MAX_BYTES));
        List<CellVersion> cells =
            WireCodec.decode(Format1.page(Bytes.wrap(page)), Page.class).cells;
        left -= cells.size();
        pages.accept(cells);
      }
      finish(folder, file);
    } catch (IOException e) {
      throw BackupFolder.damaged(folder.resolve(name), "cannot be read: " + e.getMessage());
    }
  }

  private DigestInputStream open(Path folder) throws IOException {
    return new DigestInputStream(Files.newInputStream(folder.resolve(name)), Sha256.newDigest());
  }

  private void finish(Path folder, DigestInputStream in) throws IOException {
    in.transferTo(OutputStream.nullOutputStream());
    if (!HexFormat.of().formatHex(in.getMessageDigest().digest()).equals(sha256)) {
      throw BackupFolder.damaged(folder.resolve(name), "does not match its checksum");
    }
  }

  /** Writes a file, which is deleted on closing unless it was finished with something in it. */
  static final class Writer implements AutoCloseable {
    private final Path path;
    private final String name;
    private final FileChannel channel;
    private final MessageDigest digest = Sha256.newDigest();
    private final GZIPOutputStream gzip;
    private long versions;
    private long first = Long.MAX_VALUE;
    private boolean kept;

    /** {@code name} is what the file will be called once its run has finished. */
    Writer(Path path, String name) throws IOException {
      this.path = path;
      this.name = name;
      channel = DurableFile.open(path, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
      gzip =
          new GZIPOutputStream(
              new DigestOutputStream(Channels.newOutputStream(channel), digest), BUFFER_BYTES) {
            {
              def.setLevel(Deflater.BEST_SPEED);
            }
          };
    }

    void add(List<CellVersion> cells) throws IOException {
      if (cells.isEmpty()) {
        return;
      }
      cells.forEach(cell -> first = Math.min(first, cell.time()));
      versions += cells.size();
      Bytes page = WireCodec.encode(new Page(cells));
      gzip.write(ByteBuffer.allocate(Integer.BYTES).putInt(page.length()).array());
      gzip.write(page.array());
    }

    /** Makes the file durable. Null if it has no versions. */
    @Nullable CellFile finish() throws IOException {
      if (versions == 0) {
        return null;
      }
      gzip.finish();
      channel.force(true);
      kept = true;
      return new CellFile(
          name, channel.size(), HexFormat.of().formatHex(digest.digest()), versions, first);
    }

    @Override
    public void close() throws IOException {
      gzip.close();
      if (!kept) {
        Files.delete(path);
      }
    }
  }
}
