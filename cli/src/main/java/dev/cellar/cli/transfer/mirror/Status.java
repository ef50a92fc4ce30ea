package dev.cellar.cli.transfer.mirror;

import static java.util.stream.Collectors.joining;

import dev.cellar.cli.Terminal;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The progress and the lag of {@code mirror --from}, as lines that suit a terminal and a log. */
final class Status {
  private static final Duration PERIOD = Duration.ofSeconds(5);

  private final Terminal terminal;
  private final Map<String, Long> read = new HashMap<>();
  private final Map<String, Long> estimates = new HashMap<>();
  private final Set<String> announced = new HashSet<>();
  private long shownAt = System.nanoTime() - PERIOD.toNanos();
  private String shown = "";

  Status(Terminal terminal) {
    this.terminal = terminal;
  }

  void comparing(String table, String why) {
    if (announced.add(table)) {
      terminal.note("Comparing all of " + table + ", since " + why);
    }
  }

  void passed(MirroredTable table, Pass pass, int rows, boolean done) {
    String name = table.name();
    if (pass.after() == null && pass.stage() != Pass.Stage.CELLS) {
      read.remove(name);
    }
    long total = read.merge(name, (long) rows, Long::sum);
    if (done) {
      terminal.note(
          "%s %s: %d rows read"
              .formatted(pass.stage() == Pass.Stage.COPY ? "Copied" : "Compared", name, total));
      announced.remove(name);
      estimates.remove(name);
    } else {
      estimates.computeIfAbsent(name, _ -> table.source().count());
    }
  }

  /** {@code reached} is the time of the last event that was read, or null at the log's end. */
  void show(long written, @Nullable Instant reached, List<String> passing, boolean undecided) {
    boolean firstAtRest = passing.isEmpty() && !shown.startsWith("Following");
    if (!firstAtRest && System.nanoTime() - shownAt < PERIOD.toNanos()) {
      return;
    }
    long lag =
        reached == null ? 0 : Math.max(0, Duration.between(reached, Instant.now()).toSeconds());
    String tables =
        passing.stream()
            .limit(3)
            .map(name ->
                estimates.containsKey(name)
                    ? "%s (%d of about %d rows)"
                        .formatted(name, read.get(name), estimates.get(name))
                    : name)
            .collect(
                joining(
                    ", ",
                    "Reading ",
                    passing.size() > 3 ? " and " + (passing.size() - 3) + " more" : ""));
    String line =
        "%s: %d writes, lag %d s%s"
            .formatted(
                passing.isEmpty() ? "Following" : tables,
                written,
                lag,
                undecided ? ", waiting for a prepared XA transaction" : "");
    if (!line.equals(shown)) {
      terminal.note(line);
    }
    shown = line;
    shownAt = System.nanoTime();
  }
}
