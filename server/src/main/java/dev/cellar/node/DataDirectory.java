package dev.cellar.node;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogFile;
import dev.cellar.catalog.Location;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.UnknownNameException;
import dev.cellar.rpc.WireCodec;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.util.DurableFile;
import dev.cellar.util.FileErrors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * A node's folder, locked against other processes. The identity lives among the Raft logs, so that
 * whoever deletes those makes a new node and not an old voter that has forgotten its votes.
 */
final class DataDirectory implements AutoCloseable {
  /** The folder may be a mount point, with a mode and other entries that are not the node's. */
  private static final List<String> OWN_NAMES =
      List.of("lock", "raft", "cellar.db", "cellar.db-wal", "cellar.db-shm");

  private final Path root;
  private final FileChannel lock;

  DataDirectory(Path root) {
    this.root = root;
    try {
      DurableFile.createFolder(root);
      lock =
          DurableFile.open(
              root.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw unusable(e);
    }
    if (!tryLock()) {
      close();
      throw ProblemException.refused("the data directory " + root + " is in use by another node");
    }
    try {
      for (String name : OWN_NAMES) {
        DurableFile.makePrivate(root.resolve(name));
      }
    } catch (IOException e) {
      close();
      throw unusable(e);
    }
  }

  /** Creates it empty if need be, since SQLite gives its other files the mode of this one. */
  Path sqlite() {
    Path file = root.resolve("cellar.db");
    try {
      if (!Files.exists(file)) {
        DurableFile.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE).close();
        DurableFile.syncFolder(root);
      }
    } catch (IOException e) {
      throw unusable(e);
    }
    return file;
  }

  Path catalogFile() {
    return catalogFile(root);
  }

  static Path catalogFile(Path root) {
    return root.resolve("raft/catalog");
  }

  /** It outlasts an identity, since it may have the only copy of an event. */
  Path eventsFile() {
    return root.resolve("raft/events.db");
  }

  /** The logs and votes of one identity. */
  Path logsOf(String node) {
    return root.resolve("raft").resolve(node);
  }

  Optional<OwnerStamp> identity() {
    return read(identityFile(), OwnerStamp.class);
  }

  /** The catalog of a directory that has an identity, and so must have one. */
  Catalog catalog() {
    return read(catalogFile(), CatalogFile::read)
        .orElseThrow(() -> broken(catalogFile(), "missing"));
  }

  /**
   * Where this very directory last ran. Its catalog cannot say, since that also takes in the moves
   * of copies.
   */
  Location location(OwnerStamp identity) {
    return read(locationFile(identity.node()), Location.class)
        .orElse(new Location(identity.node(), identity.address(), 0));
  }

  void moveTo(Location location) {
    DurableFile.write(locationFile(location.node()), WireCodec.encode(location));
  }

  /** The identity is written last: a crash before that leaves a node that simply joins again. */
  void become(OwnerStamp identity, Catalog catalog) {
    Optional<OwnerStamp> former = identity();
    new CatalogFile(catalogFile()).replace(catalog);
    DurableFile.write(identityFile(), WireCodec.encode(identity));
    former.ifPresent(it -> delete(logsOf(it.node())));
  }

  @Override
  public void close() {
    try {
      lock.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private ProblemException unusable(IOException e) {
    return ProblemException.refused(
        "cannot use " + root + " as the data directory: " + FileErrors.reason(e));
  }

  private Path identityFile() {
    return root.resolve("raft/identity");
  }

  private Path locationFile(String node) {
    return logsOf(node).resolve("location");
  }

  private boolean tryLock() {
    try {
      return lock.tryLock() != null;
    } catch (IOException | OverlappingFileLockException e) {
      return false;
    }
  }

  private static <T> Optional<T> read(Path file, Class<T> type) {
    return read(file, it -> DurableFile.read(it).map(bytes -> WireCodec.decode(bytes, type)));
  }

  private static <T> Optional<T> read(Path file, Function<Path, Optional<T>> reader) {
    try {
      return reader.apply(file);
    } catch (UnknownNameException e) {
      throw ProblemException.refused(file + ": " + e.getMessage());
    } catch (UncheckedIOException | IllegalArgumentException e) {
      throw broken(file, "damaged");
    }
  }

  private static ProblemException broken(Path file, String state) {
    return ProblemException.refused(
        file + " is " + state + "; empty the data directory and start the node with --join");
  }

  private static void delete(Path folder) {
    try {
      org.apache.ratis.util.FileUtils.deleteFully(folder);
      DurableFile.syncFolder(DurableFile.folderOf(folder));
    } catch (IOException e) {
      throw ProblemException.refused("cannot delete " + folder + ": " + e.getMessage());
    }
  }
}
