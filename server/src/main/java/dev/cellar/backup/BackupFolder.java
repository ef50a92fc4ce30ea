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
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A backup on disk. Each run is written under {@value #UNFINISHED}, renamed to its number once all
 * of it is durable, and never changed again. The head file then records that the run must exist.
 */
record BackupFolder(Path path) {
  static final int FORMAT = 2;
  static final String HEAD = "cellar-backup";
  static final String MANIFEST = "manifest";
  static final String UNFINISHED = "unfinished";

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

  static String nameOf(int run) {
    return String.format(Locale.ROOT, "%06d", run);
  }

  boolean hasHead() {
    return Files.exists(path.resolve(HEAD));
  }

  boolean hasUnfinishedRun() {
    return Files.exists(path.resolve(UNFINISHED));
  }

  Head head() {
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

  static void write(Path file, Object value) throws IOException {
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
}
