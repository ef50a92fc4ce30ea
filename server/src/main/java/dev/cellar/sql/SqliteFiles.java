package dev.cellar.sql;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of SQLite's file and write-ahead log, as sqlite.org/fileformat2.html describes them.
 * Pages count from 1. The driver's build has no SQL that writes a page.
 */
final class SqliteFiles {
  static final int PAGE_BYTES = 8192;

  private static final byte[] ZEROS = new byte[PAGE_BYTES];
  private static final int LOG_HEADER_BYTES = 32;
  private static final int FRAME_BYTES = 24 + PAGE_BYTES;

  /** Page 2 is a pointer map, with an entry for each of the pages up to the next map. */
  private static final int ENTRY_BYTES = 5;

  private static final int MAP_SPACING = PAGE_BYTES / ENTRY_BYTES + 1;
  private static final int ROOT_PAGE = 1;
  private static final int CHILD_PAGE = 5;

  private final Path path;
  private final Path log;

  /** No channel, which an interrupt would close. */
  private @Nullable RandomAccessFile opened;

  SqliteFiles(Path path) {
    this.path = path;
    log = Path.of(path + "-wal");
  }

  long pageCount() throws IOException {
    return file().length() / PAGE_BYTES;
  }

  /** The pages that have frames in the log. */
  BitSet loggedPages() throws IOException {
    BitSet pages = new BitSet();
    long count = pageCount();
    try (RandomAccessFile frames = new RandomAccessFile(log.toFile(), "r")) {
      for (long at = LOG_HEADER_BYTES; at + FRAME_BYTES <= frames.length(); at += FRAME_BYTES) {
        pages.set(Math.clamp(read(frames, at, Integer.BYTES).getInt(), 0, (int) count));
      }
    }
    return pages;
  }

  /**
   * In those of the pages that belong to a b-tree, zeroes the gap between the cell pointers and the
   * cells. SQLite never reads it, so neither a reader nor a crash can see half a change. The caller
   * holds SQLite's write lock.
   */
  void zeroUnusedSpace(BitSet pages) throws IOException {
    RandomAccessFile file = file();
    ByteBuffer header = read(file, 0, 100);
    boolean hasPointerMaps = header.getInt(52) != 0;
    if (header.getChar(16) != PAGE_BYTES || header.get(20) != 0 || !hasPointerMaps) {
      throw new IOException("the file needs page_size 8192 and auto_vacuum, as Cellar creates it");
    }
    if (log.toFile().length() != 0) {
      throw new IOException("another writer has come in between");
    }
    for (int number : pages.get(0, (int) pageCount() + 1).stream().toArray()) {
      if (inBTree(number)) {
        ByteBuffer page = read(file, offsetOf(number), PAGE_BYTES);
        int from = headerBytes(page.get(0)) + 2 * page.getChar(3);
        int to = page.getChar(5);
        if (!page.slice(from, to - from).equals(ByteBuffer.wrap(ZEROS, from, to - from))) {
          file.seek(offsetOf(number) + from);
          file.write(ZEROS, from, to - from);
        }
      }
    }
    file.getFD().sync();
  }

  /** Only the pointer map can tell, since another kind of page may begin with any bytes. */
  private boolean inBTree(int number) throws IOException {
    int entry = (number - 2) % MAP_SPACING;
    if (entry <= 0) {
      return false;
    }
    int kind = read(file(), offsetOf(number - entry) + ENTRY_BYTES * (entry - 1L), 1).get();
    return kind == ROOT_PAGE || kind == CHILD_PAGE;
  }

  private static int headerBytes(byte pageType) throws IOException {
    return switch (pageType) {
      case 2, 5 -> 12; // Interior pages
      case 10, 13 -> 8; // Leaves
      default -> throw new IOException("a b-tree page has the unknown type " + pageType);
    };
  }

  private static long offsetOf(int page) {
    return (page - 1L) * PAGE_BYTES;
  }

  private static ByteBuffer read(RandomAccessFile from, long at, int length) throws IOException {
    byte[] bytes = new byte[length];
    from.seek(at);
    from.readFully(bytes);
    return ByteBuffer.wrap(bytes);
  }

  private RandomAccessFile file() throws IOException {
    if (opened == null) {
      opened = new RandomAccessFile(path.toFile(), "rw");
    }
    return opened;
  }

  /** Only after the last connection: closing a file drops all this process's locks on it. */
  void close() {
    try (RandomAccessFile _ = opened) {
      opened = null;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
