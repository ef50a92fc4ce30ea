package dev.cellar.drill;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.function.LongPredicate;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What processes have changed under {@link #root} and not fsynced, and its loss in a power cut. The
 * library {@code src/test/c/unsynced.c} keeps the records, and describes them.
 *
 * <p>It promises what POSIX does and no more: a file's bytes last once the file is fsynced, and its
 * name once its folder is.
 */
final class PageCache {
  private static final Path LIBRARY = compile();
  private static final int SECTOR = 512;
  private static final int CHANGE_BYTES = 4 * Long.BYTES;

  /** Which of a file's unsynced sectors reach the disk all the same. */
  enum Survivors {
    NONE,
    /** Those before some point, as when a write is cut short. */
    FIRST,
    /** Any, as when the disk writes them out of order. */
    ANY
  }

  /** A write or a truncation, and what the file had in its range. */
  private record Undo(
      long offset, long length, long sizeBefore, boolean truncates, ByteBuffer old) {
    long end() {
      return offset + length;
    }
  }

  final Path root;
  private final Path folders;
  private final Path writes;

  /**
   * @param disk a folder on a tmpfs, which never uses an inode's number twice
   * @param writes a folder for undo logs, which must have room even when the disk is full
   */
  PageCache(Path disk, Path writes) {
    root = disk.resolve("files");
    folders = disk.resolve("synced-folders");
    this.writes = writes;
    wipe();
  }

  /** The words that run a command with its changes recorded, and with these other libraries. */
  List<String> enter(String... libraries) {
    return List.of(
        "env",
        ("LD_PRELOAD=" + LIBRARY + " " + String.join(" ", libraries)).strip(),
        "UNSYNCED_FOLDERS=" + folders,
        "UNSYNCED_WRITES=" + writes);
  }

  /** From now until the cut, an fsync of about this many overwritten bytes or more never ends. */
  void stall(int bytes) {
    unchecked(() ->
        Files.move(Files.write(writes.resolve("draft"), new byte[bytes]), writes.resolve("stall")));
  }

  boolean stalled() {
    return Files.exists(writes.resolve("stalled"));
  }

  /** Leaves an empty disk. No process may be using it. */
  void wipe() {
    List.of(root, folders, writes).forEach(PageCache::empty);
  }

  /** Drops what was not fsynced, and says what that was. No process may be using the disk. */
  List<String> cut(Survivors survivors, RandomGenerator random) {
    return unchecked(() -> {
      List<String> losses = new ArrayList<>();
      Path oldRoot = Files.move(root, root.resolveSibling("old-files"));
      Path oldFolders = Files.move(folders, folders.resolveSibling("old-folders"));
      List.of(root, folders).forEach(PageCache::empty);
      rebuild(oldFolders.resolve(inode(oldRoot)), root);
      Set<Path> before = contents(oldRoot);
      Set<Path> after = contents(root);
      before.stream().filter(it -> !after.contains(it)).forEach(it -> losses.add("lost " + it));
      for (Path name : after) {
        if (!before.contains(name)) {
          losses.add("got back " + name);
        }
        List<Undo> log = undoLog(writes.resolve(inode(root.resolve(name))));
        if (!log.isEmpty()) {
          Survivors kept = log.stream().anyMatch(Undo::truncates) ? Survivors.NONE : survivors;
          undo(root.resolve(name), log, kept, random);
          long bytes = log.stream().mapToLong(Undo::length).sum();
          losses.add("kept %s of %d unsynced bytes of %s".formatted(kept, bytes, name));
        }
      }
      List.of(oldRoot, oldFolders).forEach(Folders::delete);
      empty(writes);
      return losses;
    });
  }

  /** Fills a new folder from a listing, and records it as fsynced. */
  private void rebuild(Path listing, Path folder) throws IOException {
    Path newListing = Files.createDirectory(folders.resolve(inode(folder)));
    if (!Files.exists(listing)) {
      return;
    }
    try (Stream<Path> entries = Files.list(listing)) {
      for (Path entry : entries.toList()) {
        Path name = entry.getFileName();
        if (Files.isSymbolicLink(entry)) {
          Path inner = Files.createDirectory(folder.resolve(name));
          Files.createSymbolicLink(newListing.resolve(name), Path.of(inode(inner)));
          rebuild(listing.resolveSibling(Files.readSymbolicLink(entry)), inner);
        } else {
          Files.createLink(folder.resolve(name), entry);
          Files.createLink(newListing.resolve(name), entry);
        }
      }
    }
  }

  private static void undo(Path path, List<Undo> log, Survivors survivors, RandomGenerator random)
      throws IOException {
    long tear = (log.getLast().offset + random.nextLong(log.getLast().length + 1)) / SECTOR;
    long salt = random.nextLong();
    LongPredicate survives =
        switch (survivors) {
          case NONE -> _ -> false;
          case FIRST -> sector -> sector < tear;
          case ANY -> sector -> new SplittableRandom(salt + sector).nextBoolean();
        };
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      // What was appended is cut off or zeroed where it stands, since the disk may be full.
      long size = survivors == Survivors.NONE ? log.getFirst().sizeBefore : file.length();
      for (Undo change : log.reversed()) {
        long end = Math.min(change.end(), size);
        for (long at = change.offset; at < end; at += SECTOR - at % SECTOR) {
          if (!survives.test(at / SECTOR)) {
            byte[] old = new byte[(int) Math.min(SECTOR - at % SECTOR, end - at)];
            int from = (int) Math.min(at - change.offset, change.old.limit());
            change.old.get(from, old, 0, Math.min(old.length, change.old.limit() - from));
            file.seek(at);
            file.write(old);
          }
        }
      }
      file.setLength(size);
    }
  }

  /** A record that the kill cut short is of a change that was never made. */
  private static List<Undo> undoLog(Path path) throws IOException {
    List<Undo> log = new ArrayList<>();
    ByteBuffer in = ByteBuffer.wrap(Files.exists(path) ? Files.readAllBytes(path) : new byte[0]);
    in.order(ByteOrder.nativeOrder());
    while (in.remaining() >= CHANGE_BYTES) {
      long offset = in.getLong();
      long length = in.getLong();
      long sizeBefore = in.getLong();
      boolean truncates = in.getLong() != 0;
      int saved = (int) Math.clamp(sizeBefore - offset, 0, length);
      if (in.remaining() < saved) {
        break;
      }
      log.add(new Undo(offset, length, sizeBefore, truncates, in.slice(in.position(), saved)));
      in.position(in.position() + saved);
    }
    return log;
  }

  private static Set<Path> contents(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.map(folder::relativize).collect(Collectors.toCollection(TreeSet::new));
    }
  }

  private static String inode(Path path) throws IOException {
    return Files.getAttribute(path, "unix:ino").toString();
  }

  private static void empty(Path folder) {
    Folders.delete(folder);
    unchecked(() -> Files.createDirectories(folder));
  }

  private static Path compile() {
    Path library = Folders.temporary("unsynced").resolve("unsynced.so");
    Path source = Folders.project().resolve("drill/src/test/c/unsynced.c");
    List<String> command =
        new ArrayList<>(List.of("gcc", "-shared", "-fPIC", "-O2", "-Wall", "-Wextra", "-Werror"));
    command.addAll(List.of("-o", library.toString(), source.toString()));
    ChildProcess.run(command);
    return library;
  }

  private interface Io<T> {
    T run() throws IOException;
  }

  private static <T> T unchecked(Io<T> work) {
    try {
      return work.run();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
