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
import dev.cellar.util.Sha256;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * The layout of a backup in its store. Each run has a numbered folder, and counts once that has its
 * manifest. The head file then records that the run must exist.
 */
record BackupFolder(BackupStore store) {
  static final String HEAD = "cellar-backup";
  static final String MANIFEST = "manifest";

  /** Where format 1 wrote a run until it was finished. */
  static final String UNFINISHED = "unfinished";

  private static final int FORMAT = 2;
  private static final int MAX_MANIFEST_BYTES = 1 << 30;
  private static final int MANIFESTS_AT_ONCE = 16;
  private static final Pattern RUN = Pattern.compile("[0-9]{6}|[1-9][0-9]{6,8}");

  /** The first line of the head and of each manifest. JSON follows it. */
  private static final Pattern SEAL =
      Pattern.compile("cellar-backup format (\\d{1,9}) sha256 ([0-9a-f]{64})");

  private static final ObjectMapper JSON =
      JsonMapper.builder()
          .visibility(PropertyAccessor.IS_GETTER, JsonAutoDetect.Visibility.NONE)
          .enable(SerializationFeature.INDENT_OUTPUT)
          .build();

  /** {@code runs} may trail, after a crash or a race between two writers. */
  record Head(String cluster, int runs) {}

  static ProblemException damaged(String file, String how) {
    return ProblemException.refused("the backup is damaged: " + file + " " + how);
  }

  static String nameOf(int run) {
    return String.format(Locale.ROOT, "%06d", run);
  }

  static String manifestOf(int run) {
    return nameOf(run) + "/" + MANIFEST;
  }

  static boolean isOwn(String entry) {
    return entry.equals(HEAD) || entry.equals(UNFINISHED) || RUN.matcher(entry).matches();
  }

  /** The numbers of the runs' folders among a store's entries, in order. */
  static List<Integer> runsAmong(Collection<String> entries) {
    return entries.stream().filter(RUN.asMatchPredicate()).map(Integer::valueOf).sorted().toList();
  }

  /** The content of the head or of a manifest. */
  static Bytes sealed(Object value) {
    try {
      String json = JSON.writeValueAsString(value) + "\n";
      return Bytes.utf8(
          "cellar-backup format %d sha256 %s\n%s".formatted(FORMAT, checksum(json), json));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  Optional<Bytes> content(String name) {
    return store.read(name, 0, MAX_MANIFEST_BYTES);
  }

  Optional<Head> findHead() {
    return read(HEAD, Head.class);
  }

  Head head() {
    return findHead()
        .orElseThrow(() ->
            ProblemException.refused(
                store.list("").isEmpty()
                    ? store.locate("") + " holds no backup: no such folder, or an empty one"
                    : "%s is not a backup, or is damaged: it has no file named %s"
                        .formatted(store.locate(""), HEAD)));
  }

  /** The last finished run, given a head that was read before the store's entries were listed. */
  Optional<Manifest> lastRun(Head head, Collection<String> entries) {
    Optional<Manifest> last =
        runsAmong(entries).reversed().stream()
            .filter(run -> run > head.runs)
            .flatMap(run -> findRun(run).stream())
            .findFirst()
            .or(() -> head.runs == 0 ? Optional.empty() : Optional.of(run(head.runs)));
    if (last.isPresent() && !last.get().cluster().equals(head.cluster)) {
      throw foreign(last.get().number());
    }
    return last;
  }

  Optional<Manifest> findRun(int number) {
    Optional<Manifest> run = read(manifestOf(number), Manifest.class);
    if (run.isPresent() && run.get().number() != number) {
      throw foreign(number);
    }
    return run;
  }

  Manifest run(int number) {
    return findRun(number)
        .orElseThrow(() -> damaged(store.locate(manifestOf(number)), "is missing"));
  }

  /** Shows these runs to the visitor, oldest first, and checks that each follows the one before. */
  void forEachRun(int first, int last, Consumer<Manifest> visitor) {
    Manifest before = null;
    for (int from = first; from <= last; from += MANIFESTS_AT_ONCE) {
      int to = Math.min(last, from + MANIFESTS_AT_ONCE - 1);
      List<Integer> numbers = IntStream.rangeClosed(from, to).boxed().toList();
      for (Manifest run : BackupSession.inParallel(numbers, this::run)) {
        if (before != null
            && (run.follows() != before.cut() || !run.cluster().equals(before.cluster()))) {
          throw foreign(run.number());
        }
        visitor.accept(run);
        before = run;
      }
    }
  }

  private ProblemException foreign(int run) {
    return damaged(store.locate(manifestOf(run)), "belongs to another backup");
  }

  private <T> Optional<T> read(String name, Class<T> type) {
    return content(name).map(it -> unsealed(store.locate(name), it, type));
  }

  private static <T> T unsealed(String file, Bytes content, Class<T> type) {
    String[] parts = content.text().split("\n", 2);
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
