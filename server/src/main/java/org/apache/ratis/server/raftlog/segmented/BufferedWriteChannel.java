package org.apache.ratis.server.raftlog.segmented;

import dev.cellar.raft.BlockAppender;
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
 * take a whole segment of acknowledged entries. This one does, makes the file private, keeps a
 * {@link SyncMark}, and writes with a {@link BlockAppender}. Ratis has no setting or hook for any
 * of these.
 */
public final class BufferedWriteChannel implements Closeable {
  private final BlockAppender segment;
  private final SyncMark mark;
  private long synced;

  private BufferedWriteChannel(BlockAppender segment, SyncMark mark) {
    this.segment = segment;
    this.mark = mark;
    synced = segment.length();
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
    BlockAppender segment = BlockAppender.open(path, append, buffer);
    try {
      DurableFile.syncFolder(folder);
      return new BufferedWriteChannel(segment, SyncMark.create(path, segment.length()));
    } catch (IOException e) {
      IOUtils.cleanup(null, segment);
      throw e;
    }
  }

  /** The appender writes its own zeros, since Ratis's are not aligned. */
  void preallocateIfNecessary(
      long bytes, CheckedBiFunction<FileChannel, Long, Long, IOException> preallocate) {}

  void writeToBuffer(int bytes, CheckedConsumer<ByteBuffer, IOException> writer)
      throws IOException {
    segment.add(bytes, writer);
  }

  void writeToChannel(ByteBuffer bytes) throws IOException {
    segment.add(bytes.remaining(), buffer -> buffer.put(bytes));
  }

  synchronized void flush() throws IOException {
    if (segment.length() > synced) {
      synced = segment.sync();
      mark.advance(synced);
    }
  }

  /** Cellar leaves Ratis's asynchronous flushing off, so this need not be quick. */
  CompletableFuture<Void> asyncFlush(ExecutorService unused) throws IOException {
    flush();
    return CompletableFuture.completedFuture(null);
  }

  @Override
  public synchronized void close() throws IOException {
    try (mark) {
      segment.close();
    }
  }
}
