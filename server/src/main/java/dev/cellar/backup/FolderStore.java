package dev.cellar.backup;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A backup's files on this machine, which only their owner can read. */
public final class FolderStore implements BackupStore {
  static final String LOCK = "lock";

  private final Path root;
  private @Nullable FileChannel lock;
  private boolean madePrivate;

  private interface Change {
    void make() throws IOException;
  }

  public FolderStore(Path root) {
    this.root = root;
    if (Files.exists(root) && !Files.isDirectory(root)) {
      throw ProblemException.refused(root + " is a file, not a folder");
    }
  }

  @Override
  public String locate(String name) {
    return root.resolve(name).toString();
  }

  @Override
  public Optional<Bytes> read(String name, long offset, int maxBytes) {
    try (FileChannel file = FileChannel.open(root.resolve(name))) {
      byte[] content = new byte[Math.clamp(file.size() - offset, 0, maxBytes)];
      Channels.newInputStream(file.position(offset)).readNBytes(content, 0, content.length);
      return Optional.of(Bytes.wrap(content));
    } catch (NoSuchFileException _) {
      return Optional.empty();
    } catch (IOException e) {
      throw failure("read", name, e);
    }
  }

  @Override
  public Map<String, Long> list(String folder) {
    Map<String, Long> sizes = new HashMap<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(root.resolve(folder))) {
      for (Path entry : entries) {
        long size = Files.isRegularFile(entry) ? entry.toFile().length() : 0;
        sizes.put(String.valueOf(entry.getFileName()), size);
      }
      return sizes;
    } catch (NoSuchFileException _) {
      return Map.of();
    } catch (IOException e) {
      throw failure("list", folder, e);
    }
  }

  @Override
  public void put(String name, Bytes content) {
    Path file = root.resolve(name);
    change(
        "write",
        name,
        () -> {
          DurableFile.createFolder(DurableFile.folderOf(file));
          try (FileChannel channel = DurableFile.open(file, CREATE_NEW, WRITE)) {
            Channels.newOutputStream(channel).write(content.array());
            channel.force(true);
          }
        });
  }

  /** The lock keeps another writer from coming between the check and the write. */
  @Override
  public boolean create(String name, Bytes content) {
    Path file = root.resolve(name);
    if (Files.exists(file)) {
      return false;
    }
    change(
        "write",
        name,
        () -> {
          DurableFile.createFolder(DurableFile.folderOf(file));
          DurableFile.syncFolder(DurableFile.folderOf(file));
        });
    replace(name, content);
    return true;
  }

  @Override
  public void replace(String name, Bytes content) {
    DurableFile.write(root.resolve(name), content);
  }

  @Override
  public void delete(String folder, Collection<String> names) {
    change(
        "delete from",
        folder,
        () -> {
          for (String name : names) {
            Files.deleteIfExists(root.resolve(folder).resolve(name));
          }
          if (list(folder).isEmpty()) {
            DurableFile.delete(root.resolve(folder));
          }
        });
  }

  @Override
  public boolean lock() {
    change(
        "write",
        LOCK,
        () -> {
          DurableFile.createFolder(root);
          FileChannel file = DurableFile.open(root.resolve(LOCK), CREATE, WRITE);
          lock = file;
          if (!tryLock(file)) {
            throw ProblemException.refused("another backup is writing to " + root);
          }
          if (!madePrivate) {
            for (String name : list("").keySet()) {
              if (name.equals(LOCK) || BackupFolder.isOwn(name)) {
                // Format 1 left them open to others, and so may a copy.
                DurableFile.makePrivate(root.resolve(name));
              }
            }
            madePrivate = true;
          }
        });
    return true;
  }

  @Override
  public void unlock() {
    FileChannel held = lock;
    lock = null;
    if (held != null) {
      change("close", LOCK, held::close);
    }
  }

  @Override
  public void close() {
    unlock();
  }

  private static boolean tryLock(FileChannel file) throws IOException {
    try {
      return file.tryLock() != null;
    } catch (OverlappingFileLockException _) {
      return false;
    }
  }

  private void change(String verb, String name, Change change) {
    try {
      change.make();
    } catch (IOException e) {
      throw failure(verb, name, e);
    }
  }

  private ProblemException failure(String verb, String name, IOException error) {
    return ProblemException.unavailable(
        "cannot %s %s: %s".formatted(verb, locate(name), DurableFile.reason(error)));
  }
}
