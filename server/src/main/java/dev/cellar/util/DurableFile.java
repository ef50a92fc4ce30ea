package dev.cellar.util;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.cellar.error.ProblemException;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.Set;

/**
 * Files and folders that only their owner can read, and that survive a power cut. A name is on disk
 * only once the folder that holds it has been synced.
 */
public final class DurableFile {
  /** Ends the name of a file while it is written. Ratis clears such leftovers of its own. */
  public static final String TEMPORARY = ".tmp";

  private static final Set<PosixFilePermission> FILE_MODE =
      PosixFilePermissions.fromString("rw-------");
  private static final Set<PosixFilePermission> FOLDER_MODE =
      PosixFilePermissions.fromString("rwx------");

  private DurableFile() {}

  public static Optional<Bytes> read(Path file) {
    try {
      return Files.exists(file)
          ? Optional.of(Bytes.wrap(Files.readAllBytes(file)))
          : Optional.empty();
    } catch (IOException e) {
      throw ProblemException.unavailable("cannot read " + file + ": " + e);
    }
  }

  /** Replaces a small file whole, and creates its folder if need be. */
  public static void write(Path file, Bytes content) {
    Path temporary = file.resolveSibling(file.getFileName() + TEMPORARY);
    try {
      createFolder(folderOf(file));
      Files.deleteIfExists(temporary);
      try (FileChannel channel = open(temporary, CREATE_NEW, WRITE)) {
        Channels.newOutputStream(channel).write(content.array());
        channel.force(true);
      }
      move(temporary, file);
    } catch (IOException e) {
      throw ProblemException.unavailable("cannot write " + file + ": " + e);
    }
  }

  /** Opens a file, which is private if this creates it. The caller syncs it and its folder. */
  public static FileChannel open(Path file, OpenOption... options) throws IOException {
    return FileChannel.open(file, Set.of(options), PosixFilePermissions.asFileAttribute(FILE_MODE));
  }

  /**
   * Creates a folder and those above it. One that exists, such as a mount point, stays as it is.
   */
  public static void createFolder(Path folder) throws IOException {
    if (Files.isDirectory(folder)) {
      return;
    }
    createFolder(folderOf(folder));
    try {
      Files.createDirectory(folder, PosixFilePermissions.asFileAttribute(FOLDER_MODE));
    } catch (FileAlreadyExistsException e) {
      if (!Files.isDirectory(folder)) {
        throw e;
      }
    }
    syncFolder(folderOf(folder));
  }

  /** Renames a file or folder in one step, over any file of the new name. */
  public static void move(Path from, Path to) throws IOException {
    Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
    syncFolder(folderOf(to));
    if (!folderOf(from).equals(folderOf(to))) {
      syncFolder(folderOf(from));
    }
  }

  /** Deletes a file or an empty folder, if it exists. */
  public static void delete(Path file) throws IOException {
    if (Files.deleteIfExists(file)) {
      syncFolder(folderOf(file));
    }
  }

  public static void syncFolder(Path folder) throws IOException {
    try (FileChannel channel = FileChannel.open(folder)) {
      channel.force(true);
    }
  }

  /** Makes a file private, or a folder and all in it, if it exists. Links are not followed. */
  public static void makePrivate(Path path) throws IOException {
    if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
      setMode(path, FOLDER_MODE);
      try (DirectoryStream<Path> children = Files.newDirectoryStream(path)) {
        for (Path child : children) {
          makePrivate(child);
        }
      }
    } else if (Files.isRegularFile(path, NOFOLLOW_LINKS)) {
      setMode(path, FILE_MODE);
    }
  }

  private static void setMode(Path path, Set<PosixFilePermission> mode) throws IOException {
    if (!Files.getPosixFilePermissions(path).equals(mode)) {
      Files.setPosixFilePermissions(path, mode);
    }
  }

  /** Puts an error of the file system into words. For the common ones, Java gives only the path. */
  public static String reason(IOException error) {
    return switch (error) {
      case NoSuchFileException it -> it.getFile() + " does not exist";
      case AccessDeniedException it -> "permission is denied for " + it.getFile();
      case FileAlreadyExistsException it -> it.getFile() + " is a file that is in the way";
      case NotDirectoryException it -> it.getFile() + " is not a folder";
      default -> String.valueOf(error.getMessage());
    };
  }

  public static Path folderOf(Path path) {
    return requireNonNull(path.toAbsolutePath().getParent());
  }
}
