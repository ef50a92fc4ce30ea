package dev.cellar.backup;

import dev.cellar.error.ProblemException;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The one writer of a backup's folder, adding one run. */
final class FolderWriter implements AutoCloseable {
  private static final String LOCK = "lock";

  /** What a folder may hold before its first backup, beside hidden files. */
  private static final Set<String> HARMLESS =
      Set.of(LOCK, "lost+found", BackupFolder.HEAD + DurableFile.TEMPORARY);

  private static final Pattern OWN =
      Pattern.compile(
          String.join("|", "[0-9]{6,}", LOCK, BackupFolder.HEAD, BackupFolder.UNFINISHED));

  private final BackupFolder folder;
  private final Path unfinished;
  private final FileChannel lock;
  private final AtomicLong files = new AtomicLong();
  private @Nullable Manifest last;

  FolderWriter(Path path) throws IOException {
    folder = new BackupFolder(path);
    unfinished = path.resolve(BackupFolder.UNFINISHED);
    if (Files.exists(path) && !Files.isDirectory(path)) {
      throw ProblemException.refused(path + " is a file, not a folder");
    }
    DurableFile.createFolder(path);
    if (!folder.hasHead() && entries(path).stream().anyMatch(FolderWriter::isForeign)) {
      throw ProblemException.refused(
          path + " holds files that are not a backup; name a new folder");
    }
    lock =
        DurableFile.open(path.resolve(LOCK), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    if (!tryLock()) {
      lock.close();
      throw ProblemException.refused("another backup is writing to " + path);
    }
  }

  /** Checks what is there, clears away a run that did not finish, and gives the last that did. */
  Optional<Manifest> begin(String cluster) throws IOException {
    if (!folder.hasHead()) {
      BackupFolder.write(
          folder.path().resolve(BackupFolder.HEAD), new BackupFolder.Head(cluster, 0));
    }
    String owner = folder.head().cluster();
    if (!owner.equals(cluster)) {
      throw ProblemException.refused(
          "%s is a backup of the cluster %s, and this is %s; name a new folder"
              .formatted(folder.path(), owner, cluster));
    }
    folder.forEachRun(run -> {
      run.files().forEach(file -> file.checkSize(folder.path()));
      last = run;
    });
    for (Path entry : entries(folder.path())) {
      if (OWN.matcher(String.valueOf(entry.getFileName())).matches()) {
        DurableFile.makePrivate(entry); // Format 1 left them open to others, and so may a copy.
      }
    }
    DurableFile.createFolder(unfinished);
    for (Path leftOver : entries(unfinished)) {
      Files.delete(leftOver);
    }
    return Optional.ofNullable(last);
  }

  int number() {
    return last == null ? 1 : last.number() + 1;
  }

  long lastCut() {
    return last == null ? 0 : last.cut();
  }

  /** {@code kind} is part of its name. */
  CellFile.Writer newFile(String kind) throws IOException {
    String name = files.incrementAndGet() + "." + kind + ".gz";
    return new CellFile.Writer(
        unfinished.resolve(name), BackupFolder.nameOf(number()) + "/" + name);
  }

  void finish(Manifest manifest) throws IOException {
    BackupFolder.write(unfinished.resolve(BackupFolder.MANIFEST), manifest);
    DurableFile.move(unfinished, folder.path().resolve(BackupFolder.nameOf(number())));
    BackupFolder.write(
        folder.path().resolve(BackupFolder.HEAD),
        new BackupFolder.Head(manifest.cluster(), number()));
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }

  private boolean tryLock() throws IOException {
    try {
      return lock.tryLock() != null;
    } catch (OverlappingFileLockException _) {
      return false;
    }
  }

  private static boolean isForeign(Path entry) {
    String name = String.valueOf(entry.getFileName());
    return !name.startsWith(".") && !HARMLESS.contains(name);
  }

  private static List<Path> entries(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.toList();
    }
  }
}
