package dev.cellar.backup;

import dev.cellar.util.Bytes;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;

/**
 * Where a backup's files lie: a folder or a bucket. Names are relative, with slashes. It may be
 * used by several threads, and fails with a {@code ProblemException} that names the cause.
 */
public interface BackupStore extends AutoCloseable {
  /** The name as users know it. The empty one stands for the store itself. */
  String locate(String name);

  /** At most so many bytes from an offset, and fewer only at the end. Empty for a missing file. */
  Optional<Bytes> read(String name, long offset, int maxBytes);

  /** The sizes of the files directly in a folder, by their own names. Inner folders have 0. */
  Map<String, Long> list(String folder);

  /** Writes a file under a name that was never used. A failure may leave a part of it. */
  void put(String name, Bytes content);

  /**
   * Writes a file whole, unless it exists. The files that were put beside it are durable first.
   * False may also mean that an attempt of this very call wrote it.
   */
  boolean create(String name, Bytes content);

  /** Writes a file whole, over any of that name. */
  void replace(String name, Bytes content);

  /** Deletes some files of a folder, and the folder too if it is then empty. */
  void delete(String folder, Collection<String> names);

  /** Keeps other writers out until {@link #unlock}. False if this kind of store cannot. */
  boolean lock();

  void unlock();

  @Override
  void close();
}
