package dev.cellar.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import dev.cellar.util.Sha256;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A backup on disk. Each run is written under {@value #UNFINISHED}, renamed to its number once all
 * of it is durable, and never changed again. The head file then records that the run must exist.
 */
record BackupFolder(Path path) {
  private static final int FORMAT = 2;
  private static final String HEAD = "cellar-backup";
  private static final String MANIFEST = "manifest";
  private static final String UNFINISHED = "unfinished";

  /** The first line of the head and of each manifest. JSON follows it. */
  private static final Pattern SEAL =
      Pattern.compile("cellar-backup format (\\d{1,9}) sha256 ([0-9a-f]{64})");

  private static final ObjectMapper JSON =
      JsonMapper.builder()
          .visibility(PropertyAccessor.IS_GETTER, JsonAutoDetect.Visibility.NONE)
          .enable(SerializationFeature.INDENT_OUTPUT)
          .build();

  /** {@code runs} may trail by one, after a crash. */
  record Head(String cluster, int runs) {}

  static ProblemException damaged(Path file, String how) {
    return ProblemException.refused("the backup is damaged: " + file + " " + how);
  }

  private static String nameOf(int run) {
    return String.format(Locale.ROOT, "%06d", run);
  }

  private boolean hasHead() {
    return Files.exists(path.resolve(HEAD));
  }

  boolean hasUnfinishedRun() {
    return Files.exists(path.resolve(UNFINISHED));
  }

  private Head head() {
    if (!hasHead()) {
      throw ProblemException.refused(
          Files.exists(path)
              ? "%s is not a backup, or is damaged: it has no file named %s".formatted(path, HEAD)
              : path + ": no such folder");
    }
    return read(path.resolve(HEAD), Head.class);
  }

  /** Checks each finished run's manifest and shows it to the visitor, oldest first. */
  void forEachRun(Consumer<Manifest> visitor) {
    Head head = head();
    long lastCut = 0;
    for (int run = 1; run <= head.runs || Files.exists(path.resolve(nameOf(run))); run++) {
      Path file = path.resolve(nameOf(run)).resolve(MANIFEST);
      Manifest manifest = read(file, Manifest.class);
      if (manifest.number() != run
          || manifest.follows() != lastCut
          || !manifest.cluster().equals(head.cluster)) {
        throw damaged(file, "belongs to another backup");
      }
      lastCut = manifest.cut();
      visitor.accept(manifest);
    }
  }

  private static void write(Path file, Object value) throws IOException {
    String json = JSON.writeValueAsString(value) + "\n";
    DurableFile.write(
        file,
        Bytes.utf8(
            "cellar-backup format %d sha256 %s\n%s".formatted(FORMAT, checksum(json), json)));
  }

  private static <T> T read(Path file, Class<T> type) {
    String[] parts =
        DurableFile.read(file).orElseThrow(() -> damaged(file, "is missing")).text().split("\n", 2);
    Matcher seal = SEAL.matcher(parts[0]);
    if (parts.length < 2 || !seal.matches() || !seal.group(2).equals(checksum(parts[1]))) {
      throw damaged(file, "does not match its checksum");
    }
    if (Integer.parseInt(seal.group(1)) > FORMAT) {
      throw ProblemException.refused(
          "%s is in format %s, but this Cellar reads up to format %d; upgrade it"
              .formatted(file, seal.group(1), FORMAT));
    }
    try {
      return JSON.readValue(parts[1], type);
    } catch (JsonProcessingException e) {
      throw damaged(file, "cannot be read: " + e.getOriginalMessage());
    }
  }

  private static String checksum(String text) {
    return HexFormat.of().formatHex(Sha256.newDigest().digest(text.getBytes(UTF_8)));
  }

  /** The one writer of a backup's folder, adding one run. */
  static final class Writer implements AutoCloseable {
    private static final String LOCK = "lock";

    /** What a folder may hold before its first backup, beside hidden files. */
    private static final Set<String> HARMLESS =
        Set.of(LOCK, "lost+found", HEAD + DurableFile.TEMPORARY);

    private static final Pattern OWN =
        Pattern.compile(String.join("|", "[0-9]{6,}", LOCK, HEAD, UNFINISHED));

    private final BackupFolder folder;
    private final Path unfinished;
    private final FileChannel lock;
    private final AtomicLong files = new AtomicLong();
    private @Nullable Manifest last;

    Writer(Path path) throws IOException {
      folder = new BackupFolder(path);
      unfinished = path.resolve(UNFINISHED);
      if (Files.exists(path) && !Files.isDirectory(path)) {
        throw ProblemException.refused(path + " is a file, not a folder");
      }
      DurableFile.createFolder(path);
      if (!folder.hasHead() && entries(path).stream().anyMatch(Writer::isForeign)) {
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
        write(folder.path.resolve(HEAD), new Head(cluster, 0));
      }
      String owner = folder.head().cluster();
      if (!owner.equals(cluster)) {
        throw ProblemException.refused(
            "%s is a backup of the cluster %s, and this is %s; name a new folder"
                .formatted(folder.path, owner, cluster));
      }
      folder.forEachRun(run -> {
        run.files().forEach(file -> file.checkSize(folder.path));
        last = run;
      });
      for (Path entry : entries(folder.path)) {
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
      return new CellFile.Writer(unfinished.resolve(name), nameOf(number()) + "/" + name);
    }

    void finish(Manifest manifest) throws IOException {
      write(unfinished.resolve(MANIFEST), manifest);
      DurableFile.move(unfinished, folder.path.resolve(nameOf(number())));
      write(folder.path.resolve(HEAD), new Head(manifest.cluster(), number()));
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
}
