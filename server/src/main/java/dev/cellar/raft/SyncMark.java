package dev.cellar.raft;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A file beside the open segment that says how much of it is known to be synced. A hole before that
 * length is damage, and one after it may be a torn write.
 *
 * <p>It is written after each sync and never synced itself. So a power cut can leave it too low or
 * missing, but never too high.
 */
public final class SyncMark implements Closeable {
  private static final String NAME = "synced";

  /** The two fields of {@link Synced}, and then a check. */
  private static final int BYTES = 3 * Long.BYTES;

  /** The segment that begins with entry {@code first} was synced up to this length. */
  record Synced(long first, long length) {
    long lengthOf(SegmentFile segment) {
      return segment.first() == first ? length : 0;
    }
  }

  private final FileChannel file;
  private final long first;
  private final ByteBuffer content = ByteBuffer.allocate(BYTES);

  private SyncMark(FileChannel file, long first) {
    this.file = file;
    this.first = first;
  }

  /** Follows {@link #clear}. */
  public static SyncMark create(Path segment, long length) throws IOException {
    long first = SegmentFile.of(segment).orElseThrow().first();
    SyncMark mark =
        new SyncMark(DurableFile.open(segment.resolveSibling(NAME), CREATE_NEW, WRITE), first);
    try {
      mark.advance(length);
      return mark;
    } catch (IOException e) {
      mark.close();
      throw e;
    }
  }

  /** Forgets the mark before a segment is cut, deleted or begun, and syncs the folder. */
  public static void clear(Path folder) throws IOException {
    Files.deleteIfExists(folder.resolve(NAME));
    DurableFile.syncFolder(folder);
  }

  /** A length of zero where nothing is known. */
  static Synced read(Path folder) {
    ByteBuffer found =
        ByteBuffer.wrap(DurableFile.read(folder.resolve(NAME)).orElse(Bytes.EMPTY).array());
    if (found.limit() == BYTES) {
      Synced synced = new Synced(found.getLong(), found.getLong());
      if (found.getLong() == check(synced.first, synced.length)) {
        return synced;
      }
    }
    return new Synced(0, 0);
  }

  public void advance(long length) throws IOException {
    content.clear().putLong(first).putLong(length).putLong(check(first, length));
    file.write(content.flip(), 0);
  }

  @Override
  public void close() throws IOException {
    file.close();
  }

  private static long check(long first, long length) {
    return ~first ^ length;
  }
}
