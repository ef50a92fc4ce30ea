package dev.cellar.cli.temporary;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import org.apache.ratis.util.FileUtils;

/**
 * The folder of all that a process writes for temporary nodes. The process holds a lock on a mark
 * in it, and the system frees that however the process ends. So a folder whose mark can be locked
 * was left by a killed process, and the next one deletes it.
 *
 * <p>A process may have only one, since looking at its own mark would release the lock.
 */
final class ScratchFolder implements AutoCloseable {
  /** The test kit names its folders in the same way. */
  static final String PREFIX = "cellar-temporary-";

  private static final String MARK = "in-use";

  private final Path root;
  private final FileChannel mark;

  /** Takes over a new, private folder, and clears away the abandoned ones beside it. */
  ScratchFolder(Path root) throws IOException {
    this.root = root.toAbsolutePath();
    mark = FileChannel.open(root.resolve(MARK), CREATE_NEW, WRITE);
    mark.lock();
    // An empty mark may not be locked yet, so only one with content counts.
    mark.write(ByteBuffer.wrap((ProcessHandle.current().pid() + "\n").getBytes(US_ASCII)));
    // SQLite's driver unpacks its native library there.
    System.setProperty(
        "org.sqlite.tmpdir", System.getProperty("org.sqlite.tmpdir", "" + this.root));
    clearAbandoned();
  }

  static ScratchFolder create() throws IOException {
    return new ScratchFolder(Files.createTempDirectory(PREFIX));
  }

  Path path() {
    return root;
  }

  @Override
  public void close() throws IOException {
    try (mark) {
      delete(root);
    }
  }

  private void clearAbandoned() {
    try (var folders = Files.newDirectoryStream(root.resolveSibling(""), PREFIX + "*")) {
      UserPrincipal user = Files.getOwner(root);
      for (Path folder : folders) {
        if (!folder.equals(root)) {
          clearIfAbandoned(folder, user);
        }
      }
    } catch (IOException | DirectoryIteratorException _) {
      // A temporary folder that cannot be listed can still be used.
    }
  }

  /** Others can write to the system's temporary folder, so it follows no link and checks owners. */
  private static void clearIfAbandoned(Path folder, UserPrincipal user) {
    try {
      Path file = folder.resolve(MARK);
      if (Files.isDirectory(folder, NOFOLLOW_LINKS)
          && Files.getOwner(folder, NOFOLLOW_LINKS).equals(user)
          && Files.isRegularFile(file, NOFOLLOW_LINKS)) {
        try (FileChannel other = FileChannel.open(file, WRITE, NOFOLLOW_LINKS)) {
          if (other.size() > 0 && other.tryLock() != null) {
            delete(folder);
          }
        }
      }
    } catch (IOException | DirectoryIteratorException _) {
      // Another process is deleting it, or a later one will.
    }
  }

  /** The mark goes last, so that a deletion that is cut short is taken up again. */
  private static void delete(Path folder) throws IOException {
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
      for (Path entry : entries) {
        if (!entry.endsWith(MARK)) {
          FileUtils.deleteFully(entry);
        }
      }
    }
    FileUtils.deleteFully(folder);
  }
}
