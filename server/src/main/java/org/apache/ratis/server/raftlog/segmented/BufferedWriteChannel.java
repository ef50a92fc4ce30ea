package org.apache.ratis.server.raftlog.segmented;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cellar.raft.SyncMark;
import dev.cellar.util.DurableFile;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import org.apache.ratis.util.IOUtils;
import org.apache.ratis.util.function.CheckedBiFunction;
import org.apache.ratis.util.function.CheckedConsumer;

/**
 * Takes the place of the class of this name in Ratis 3.3, by coming before it on the class path.
 *
 * <p>Ratis writes the open segment through it. Its own never syncs the folder, so a power cut can
 * take a whole segment of acknowledged entries. This one does, makes the file private, and keeps a
 * {@link SyncMark}. Ratis has no setting or hook for any of these.
 */
public final class BufferedWriteChannel implements Closeable {
  /**
   * Zeros ahead spare small writes a sync of the file's size. A large write would only pay twice.
   */
  private static final int LARGE_WRITE_BYTES = 128 << 10;

  private final FileChannel segment;
  private final SyncMark mark;
  private final ByteBuffer buffer;
  private long written;
  private long allocated;
  private boolean unsynced;

  private BufferedWriteChannel(FileChannel segment, SyncMark mark, ByteBuffer buffer, long length) {
    written = length;
    allocated = length;
    this.segment = segment;
    this.mark = mark;
    this.buffer = buffer;
  }

  /**
   * Ratis's class lacks this method, so calling it fails where the class path is in the wrong
   * order.
   */
  public static void requireCellars() {}

  static BufferedWriteChannel open(File file, boolean append, ByteBuffer buffer)
      throws IOException {
    Path path = file.toPath();
    Path folder = DurableFile.folderOf(path);
    // What Ratis renamed or deleted to make way for this segment must reach the disk before it.
    SyncMark.clear(folder);
    FileChannel segment = DurableFile.open(path, CREATE, WRITE);
    try {
      long length = append ? segment.size() : 0;
      segment.position(length).truncate(length);
      // Ratis takes what it found for durable, though a killed process may not have synced it.
      segment.force(true);
      DurableFile.syncFolder(folder);
      return new BufferedWriteChannel(segment, SyncMark.create(path, length), buffer, length);
    } catch (IOException e) {
      IOUtils.cleanup(null, segment);
      throw e;
    }
  }

  void preallocateIfNecessary(
      long bytes, CheckedBiFunction<FileChannel, Long, Long, IOException> preallocate)
      throws IOException {
    long needed = buffer.position() + bytes;
    if (allocated - written < needed && needed < LARGE_WRITE_BYTES) {
      preallocate.apply(segment, needed);
      allocated = segment.size();
    }
  }

  void writeToBuffer(int bytes, CheckedConsumer<ByteBuffer, IOException> writer)
      throws IOException {
    if (buffer.remaining() < bytes) {
      drain();
    }
    writer.accept(buffer);
  }

  void writeToChannel(ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      unsynced = true;
      written += segment.write(bytes);
    }
  }

  void flush() throws IOException {
    drain();
    if (unsynced) {
      segment.force(false);
      unsynced = false;
      mark.advance(written);
    }
  }

  /** Cellar leaves Ratis's asynchronous flushing off, so this need not be quick. */
  CompletableFuture<Void> asyncFlush(ExecutorService unused) throws IOException {
    flush();
    return CompletableFuture.completedFuture(null);
  }

  /** Gives back the zeros that were allocated ahead. */
  @Override
  public void close() throws IOException {
    try (segment;
        mark) {
      if (segment.isOpen()) {
        segment.truncate(segment.position());
      }
    }
  }

  private void drain() throws IOException {
    writeToChannel(buffer.flip());
    buffer.clear();
  }
}
