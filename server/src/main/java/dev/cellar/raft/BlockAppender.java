package dev.cellar.raft;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cellar.util.DurableFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.OpenOption;
import java.nio.file.Path;

/**
 * Appends to a file in whole blocks, with direct I/O where the file system has it. A log is synced
 * after each write and rarely read, so the page cache would only add to the cost of a write.
 *
 * <p>Invariant: the file holds what was written, and then only zeros. A last block that is partly
 * filled is written again with the same first bytes, as the page cache would write it.
 */
public final class BlockAppender implements Closeable {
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
    try {
      return open(DurableFile.open(path, CREATE, READ, WRITE, DIRECT), append, buffer);
    } catch (IOException | UnsupportedOperationException _) {
      // The file system has no direct I/O, or only in larger blocks. Any other cause comes again.
      return open(DurableFile.open(path, CREATE, READ, WRITE), append, buffer);
    }
  }

  static BlockAppender open(FileChannel file, boolean append, ByteBuffer aligned)
      throws IOException {
    try {
      long length = append ? file.size() : 0;
      file.truncate(length);
      int last = (int) (length % BLOCK);
      if (Math.max(0, file.read(aligned.slice(0, BLOCK), length - last)) != last) {
        throw new IOException("cannot read the last block of the log");
      }
      // A killed process may not have synced what it left.
      file.force(true);
      return new BlockAppender(file, aligned.position(last), length);
    } catch (IOException e) {
      file.close();
      throw e;
    }
  }

  /** The length of what has been written to the file, without the zeros after it. */
  public long length() {
    return written;
  }

  /** The buffer, with room for this many bytes. The caller puts them at its position. */
  public ByteBuffer reserve(int bytes) throws IOException {
    if (buffer.remaining() < bytes) {
      drain();
    }
    return buffer;
  }

  /** Writes what is in the buffer, and returns once the disk has all that was written. */
  public void sync() throws IOException {
    drain();
    file.force(false);
  }

  /** The length that the file will have after the next {@link #sync}. */
  public long end() {
    return written - written % BLOCK + buffer.position();
  }

  /** Gives back the zeros. What is still in the buffer is dropped. */
  @Override
  public void close() throws IOException {
    try (file) {
      if (file.isOpen()) {
        file.truncate(written);
      }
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
