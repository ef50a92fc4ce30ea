package dev.cellar.backup;

import dev.cellar.format1.Format1;
import dev.cellar.model.CellVersion;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A file of versions: a gzip stream of pages, each a four-byte length and an encoded {@link Page}.
 * A long one is stored in parts, so that each fits in memory and can be sent again.
 *
 * @param name relative to the backup's folder; later parts add {@code .1}, {@code .2} and so on
 * @param first the time of its earliest version
 * @param partBytes the size of each part but the last; 0 in format 1, which had one part
 */
record CellFile(String name, long bytes, String sha256, long versions, long first, int partBytes) {
  private static final int BUFFER_BYTES = 64 << 10;
  private static final int PART_BYTES = 8 << 20;

  private record Page(List<CellVersion> cells) {}

  /** One file of the store. */
  record Part(String name, long bytes) {}

  List<Part> parts() {
    long step = partBytes == 0 ? bytes : partBytes;
    List<Part> parts = new ArrayList<>();
    for (long from = 0; from < bytes; from += step) {
      parts.add(new Part(partName(name, from / step), Math.min(step, bytes - from)));
    }
    return parts;
  }

  /** {@code found} is null for a missing file. */
  static void requireSize(String file, @Nullable Long found, long wanted) {
    if (found == null) {
      throw BackupFolder.damaged(file, "is missing");
    }
    if (found != wanted) {
      throw BackupFolder.damaged(file, found < wanted ? "is too short" : "is too long");
    }
  }

  /** Throws unless the file has its checksum. */
  void verify(BackupStore store) {
    new Chunks(store).finish();
  }

  /** Passes on each page, and then throws if the file has changed since it was verified. */
  void read(BackupStore store, Consumer<List<CellVersion>> pages) {
    Chunks chunks = new Chunks(store);
    try (DataInputStream in = new DataInputStream(new GZIPInputStream(chunks, BUFFER_BYTES))) {
      for (long left = versions; left > 0; ) {
        byte[] page = in.readNBytes(Math.clamp(in.readInt(), 1, BackupCall.MAX_BYTES));
        List<CellVersion> cells =
            WireCodec.decode(Format1.page(Bytes.wrap(page)), Page.class).cells;
        left -= cells.size();
        pages.accept(cells);
      }
      chunks.finish();

    } catch (IOException e) {
      throw BackupFolder.damaged(store.locate(name), "cannot be read: " + e.getMessage());
    }
  }

  private static String partName(String name, long index) {
    return index == 0 ? name : name + "." + index;
  }

  /** The file's bytes, each chunk fetched when it is wanted, so that no connection sits idle. */
  private final class Chunks extends InputStream {
    private final BackupStore store;
    private final List<Part> parts = parts();
    private final MessageDigest digest = Sha256.newDigest();
    private int index;
    private long offset;
    private ByteArrayInputStream current = new ByteArrayInputStream(new byte[0]);

    Chunks(BackupStore store) {
      this.store = store;
    }

    @Override
    public int read() {
      return unread().read();
    }

    @Override
    public int read(byte[] into, int from, int length) {
      return unread().read(into, from, length);
    }

    private ByteArrayInputStream unread() {
      if (current.available() == 0 && index < parts.size()) {
        current = fetch();
      }
      return current;
    }

    private ByteArrayInputStream fetch() {
      Part part = parts.get(index);
      int wanted = (int) Math.min(PART_BYTES, part.bytes - offset);
      boolean ends = offset + wanted == part.bytes;
      // One more byte shows a file that has grown.
      Bytes chunk =
          store
              .read(part.name, offset, wanted + (ends ? 1 : 0))
              .orElseThrow(() -> BackupFolder.damaged(store.locate(part.name), "is missing"));
      requireSize(store.locate(part.name), (long) chunk.length(), wanted);
      digest.update(chunk.array());
      offset = ends ? 0 : offset + wanted;
      index += ends ? 1 : 0;
      return new ByteArrayInputStream(chunk.array());
    }

    void finish() {
      while (index < parts.size()) {
        fetch();
      }
      if (!HexFormat.of().formatHex(digest.digest()).equals(sha256)) {
        throw BackupFolder.damaged(store.locate(name), "does not match its checksum");
      }
    }
  }

  /** Writes a file. One that is not finished leaves its full parts, which no manifest names. */
  static final class Writer implements AutoCloseable {
    private final BackupStore store;
    private final String name;
    private final MessageDigest digest = Sha256.newDigest();
    private final ByteArrayOutputStream part = new ByteArrayOutputStream();
    private final GZIPOutputStream gzip;
    private long bytes;
    private long versions;
    private long first = Long.MAX_VALUE;
    private boolean closed;

    Writer(BackupStore store, String name) {
      this.store = store;
      this.name = name;
      try {
        gzip =
            new GZIPOutputStream(new Parts(), BUFFER_BYTES) {
              {
                def.setLevel(Deflater.BEST_SPEED);
              }
            };
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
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

    /** Stores the rest of the file. Null if it has no versions. */
    @Nullable CellFile finish() throws IOException {
      if (versions == 0) {
        return null;
      }
      gzip.finish();
      storePart();
      String sha256 = HexFormat.of().formatHex(digest.digest());
      return new CellFile(name, bytes, sha256, versions, first, PART_BYTES);
    }

    @Override
    public void close() throws IOException {
      closed = true;
      gzip.close();
    }

    private void storePart() {
      byte[] content = part.toByteArray();
      store.put(partName(name, bytes / PART_BYTES), Bytes.wrap(content));
      digest.update(content);
      bytes += content.length;
      part.reset();
    }

    /** Stores a full part once there is more to write, so that the last one is never empty. */
    private final class Parts extends OutputStream {
      @Override
      public void write(int one) {
        write(new byte[] {(byte) one}, 0, 1);
      }

      @Override
      public void write(byte[] some, int from, int length) {
        for (int done = 0; done < length && !closed; ) {
          if (part.size() == PART_BYTES) {
            storePart();
          }
          int fitting = Math.min(length - done, PART_BYTES - part.size());
          part.write(some, from + done, fitting);
          done += fitting;
        }
      }
    }
  }
}
