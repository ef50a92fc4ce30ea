package dev.cellar.util;

import static java.nio.file.StandardOpenOption.WRITE;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.error.ProblemException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A large value on disk that changes a little at a time: a snapshot, and beside it a journal of the
 * changes since. Every write is durable when it returns. One thread writes at a time.
 *
 * <p>The journal begins with the hash of its snapshot, so a new snapshot voids it. Then comes a
 * length that is known to be synced, which tells damage from an append that a crash cut short. Each
 * change follows, after its length and its hash.
 */
public final class JournaledFile {
  private static final int HEADER_BYTES = 2 * Long.BYTES;
  private static final int FRAME_BYTES = Integer.BYTES + Long.BYTES;

  /** A journal may grow as large as its snapshot, and at least this large. */
  private static final int LEAST_JOURNAL_BYTES = 64 << 10;

  /** The changes are in the order in which they were made. */
  public record Contents(Bytes snapshot, List<Bytes> changes) {}

  private final Path file;
  private long snapshotHash;
  private long length;

  /** 0 at first and after a failure, when the journal's end is unknown and a snapshot is due. */
  private long limit;

  public JournaledFile(Path file) {
    this.file = file;
  }

  /** A damaged journal is an {@link UncheckedIOException}. */
  public static Optional<Contents> read(Path file) {
    return DurableFile.read(file).map(snapshot -> new Contents(snapshot, changes(file, snapshot)));
  }

  public void replace(Bytes snapshot) {
    limit = 0;
    DurableFile.write(file, snapshot);
    try {
      DurableFile.delete(journalOf(file));
    } catch (IOException e) {
      throw unwritable(e);
    }
    snapshotHash = hash(snapshot.array());
    length = 0;
    limit = Math.max(LEAST_JOURNAL_BYTES, snapshot.length());
  }

  /** Stores a change or, when a snapshot is due, the whole value that it leads to. */
  public void append(Bytes change, Supplier<Bytes> whole) {
    long allowed = limit;
    if (length + change.length() >= allowed) {
      replace(whole.get());
      return;
    }
    limit = 0;
    ByteBuffer out =
        ByteBuffer.allocate((length == 0 ? HEADER_BYTES : 0) + FRAME_BYTES + change.length());
    if (length == 0) {
      out.putLong(snapshotHash).putLong(out.capacity());
    }
    out.putInt(change.length()).putLong(hash(change.array())).put(change.array()).flip();
    if (length == 0) {
      DurableFile.write(journalOf(file), Bytes.wrap(out.array()));
    } else {
      extend(out);
    }
    length += out.capacity();
    limit = allowed;
  }

  private void extend(ByteBuffer frame) {
    try (FileChannel journal = DurableFile.open(journalOf(file), WRITE)) {
      while (frame.hasRemaining()) {
        journal.write(frame, length + frame.position());
      }
      journal.force(false);
      journal.write(
          ByteBuffer.allocate(Long.BYTES).putLong(0, length + frame.capacity()), Long.BYTES);
    } catch (IOException e) {
      throw unwritable(e);
    }
  }

  private static List<Bytes> changes(Path file, Bytes snapshot) {
    Bytes journal = DurableFile.read(journalOf(file)).orElse(null);
    if (journal == null) {
      return List.of();
    }
    if (journal.length() < HEADER_BYTES) {
      throw damaged(file);
    }
    ByteBuffer in = ByteBuffer.wrap(journal.array());
    if (in.getLong() != hash(snapshot.array())) {
      return List.of();
    }
    long synced = in.getLong();
    List<Bytes> changes = new ArrayList<>();
    int end = HEADER_BYTES;
    while (end + FRAME_BYTES <= in.limit()) {
      int size = in.getInt(end);
      int start = end + FRAME_BYTES;
      if (size < 0 || size > in.limit() - start) {
        break;
      }
      byte[] change = Arrays.copyOfRange(in.array(), start, start + size);
      if (hash(change) != in.getLong(end + Integer.BYTES)) {
        break;
      }
      changes.add(Bytes.wrap(change));
      end = start + size;
    }
    if (end < synced) {
      throw damaged(file);
    }
    return changes;
  }

  private static Path journalOf(Path file) {
    return file.resolveSibling(file.getFileName() + ".changes");
  }

  private static long hash(byte[] bytes) {
    return Hashing.xxh3_64().hashBytesToLong(bytes);
  }

  private static UncheckedIOException damaged(Path file) {
    return new UncheckedIOException(new IOException(journalOf(file) + " is damaged"));
  }

  private ProblemException unwritable(IOException e) {
    return ProblemException.unavailable("cannot write " + journalOf(file) + ": " + e);
  }
}
