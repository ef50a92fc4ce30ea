package dev.cellar.raft;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cellar.util.DurableFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import org.apache.ratis.util.function.CheckedConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Appends to a file in whole blocks, with direct I/O where the file system has it. A log is synced
 * after each write and rarely read, so the page cache would only add to the cost of a write.
 *
 * <p>Invariant: the file holds what was written, and then only zeros. A last block that is partly
 * filled is written again with the same first bytes, as the page cache would write it.
 *
 * <p>Calls take turns, since Ratis syncs and closes a log from a second thread once the first has
 * been stuck for 3 s. Two writes from one buffer could spoil bytes that were synced long ago.
 */
public final class BlockAppender implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(BlockAppender.class);
  private static final int BLOCK = 4096;

  /** What alignment and the last block take from a buffer. */
  public static final int BUFFER_OVERHEAD = 3 * BLOCK;

  /** Each term begins a segment, and its first entry waits until these zeros are on disk. */
  private static final int AHEAD_BYTES = 512 << 10;

  /**
   * Zeros ahead spare small writes a sync of the file's size. A large write would only pay twice.
   */
  private static final int LARGE_WRITE_BYTES = 128 << 10;

  private static final ByteBuffer ZEROS =
      ByteBuffer.allocateDirect(AHEAD_BYTES + BLOCK).alignedSlice(BLOCK).slice(0, AHEAD_BYTES);

  private static final OpenOption DIRECT = directOption();

  private final FileChannel file;

  /** The file's last, partly filled block, and then what is not written yet. */
  private final ByteBuffer buffer;

  private long written;
  private long allocated;

  private BlockAppender(FileChannel file, ByteBuffer buffer, long length) {
    this.file = file;
    this.buffer = buffer;
    written = length;
    allocated = roundUp(length);
  }

  /** Creates the file, or goes on from its end if {@code append}. {@code memory} must be direct. */
  public static BlockAppender open(Path path, boolean append, ByteBuffer memory)
      throws IOException {
    ByteBuffer buffer = memory.alignedSlice(BLOCK);
    FileChannel file =
        takesDirectIo(path, buffer)
            ? DurableFile.open(path, CREATE, READ, WRITE, DIRECT)
            : DurableFile.open(path, CREATE, READ, WRITE);
    return open(file, append, buffer);
  }

  static BlockAppender open(FileChannel file, boolean append, ByteBuffer aligned)
      throws IOException {
    try {
      long length = append ? file.size() : 0;
      // A killed process may not have synced what it left.
      file.truncate(length).force(true);
      int last = (int) (length % BLOCK);
      if (last > 0 && file.read(aligned.slice(0, BLOCK), length - last) != last) {
        throw new IOException("cannot read the last block of the log");
      }
      return new BlockAppender(file, aligned.position(last), length);
    } catch (IOException e) {
      file.close();
      throw e;
    }
  }

  /** The length of what has been added, without the zeros after it. */
  public synchronized long length() {
    return written - written % BLOCK + buffer.position();
  }

  /** Has {@code writer} put so many bytes at the position of a buffer. */
  public synchronized void add(int bytes, CheckedConsumer<ByteBuffer, IOException> writer)
      throws IOException {
    requireOpen();
    if (buffer.remaining() < bytes) {
      drain();
    }
    writer.accept(buffer);
  }

  /** Returns the length once the disk has all of it. */
  public synchronized long sync() throws IOException {
    requireOpen();
    drain();
    file.force(false);
    return written;
  }

  /** Gives back the zeros. What is still in the buffer is dropped. */
  @Override
  public synchronized void close() throws IOException {
    try (file) {
      if (file.isOpen()) {
        file.truncate(written);
      }
    }
  }

  /** The buffer's memory may have been freed by now. */
  private void requireOpen() throws ClosedChannelException {
    if (!file.isOpen()) {
      throw new ClosedChannelException();
    }
  }

  /** After a failure it can be repeated. */
  private void drain() throws IOException {
    int filled = buffer.position();
    int padded = (int) roundUp(filled);
    long start = written - written % BLOCK;
    if (start + padded > allocated && filled < LARGE_WRITE_BYTES) {
      write(ZEROS.duplicate(), allocated);
      allocated += AHEAD_BYTES;
    }
    write(buffer.put(filled, ZEROS, 0, padded - filled).slice(0, padded), start);
    allocated = Math.max(allocated, start + padded);
    written = start + filled;
    int last = filled % BLOCK;
    buffer.put(0, buffer, filled - last, last).position(last);
  }

  private void write(ByteBuffer blocks, long offset) throws IOException {
    while (blocks.hasRemaining()) {
      file.write(blocks, offset + blocks.position());
    }
  }

  /** Some file systems have none, or only in larger blocks. */
  private static boolean takesDirectIo(Path path, ByteBuffer aligned) {
    try (FileChannel file = DurableFile.open(path, CREATE, READ, WRITE, DIRECT)) {
      // A read at the end has no bytes to give, but must be aligned all the same.
      return file.read(aligned.slice(0, BLOCK), roundUp(file.size())) <= 0;
    } catch (IOException | UnsupportedOperationException e) {
      LOG.debug("{} is written through the page cache: {}", path, e.toString());
      return false;
    }
  }

  /** By reflection, since javac warns of any mention of the class, and cannot be told not to. */
  private static OpenOption directOption() {
    try {
      return (OpenOption)
          Class.forName("com.sun.nio.file.ExtendedOpenOption").getField("DIRECT").get(null);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("the JDK has no option for direct I/O", e);
    }
  }

  private static long roundUp(long length) {
    return Math.ceilDiv(length, BLOCK) * BLOCK;
  }
}
