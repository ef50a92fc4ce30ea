package dev.cellar.backup;

import dev.cellar.backup.Manifest.Saved;
import dev.cellar.backup.Manifest.Segment;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Times;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Reads as much of a backup's manifests as one restore needs: the chain that leads to its time, and
 * what later runs tell of erasures. All of them would not fit in memory after some months.
 */
final class NeededRuns {
  private NeededRuns() {}

  /** Oldest first. */
  static List<Manifest> read(BackupFolder folder, Manifest last, Restore.Wish wish) {
    long time = Objects.requireNonNullElse(wish.until(), Long.MAX_VALUE);
    if (time < last.keptSince()) {
      throw ProblemException.refused(
          "the backup reaches back only to %s, since --keep has deleted its earlier runs"
              .formatted(Times.format(last.keptSince())));
    }
    Manifest chosen = time > last.cut() ? last : new Chains(folder::run).reaching(last, time);
    boolean between = time < chosen.cut() && chosen.number() > last.oldest();
    int first = between ? folder.run(chosen.number() - 1).base() : chosen.base();
    List<Manifest> runs = new ArrayList<>();
    List<Manifest> recent = new ArrayList<>();
    folder.forEachRun(
        first,
        last.number(),
        run -> {
          recent.add(run);
          if (recent.size() == 3) {
            Manifest before = recent.removeFirst();
            Manifest middle = recent.getFirst();
            if (middle.number() > chosen.number() && alike(before, middle) && alike(middle, run)) {
              runs.removeLast();
              keepErasures(middle, runs);
            }
          }
          boolean mayBeRestored =
              run.number() == chosen.number() || run.number() == chosen.number() - 1;
          runs.add(mayBeRestored ? run : withoutDefinitions(run));
        });
    String name = wish.name();
    if (name != null && runs.stream().noneMatch(it -> it.has(name))) {
      // The refusal can then say which time to ask for.
      IntStream.iterate(first - 1, it -> it >= last.oldest(), it -> it - 1)
          .mapToObj(folder::run)
          .filter(it -> it.has(name))
          .findFirst()
          .ifPresent(runs::addFirst);
    }
    return runs;
  }

  /** Whether no datastore came or went between the two, and format 1 erased nothing. */
  private static boolean alike(Manifest one, Manifest other) {
    return unrecordedErasures(one).equals(unrecordedErasures(other));
  }

  private static Map<Long, List<Long>> unrecordedErasures(Manifest run) {
    return run.datastores().stream()
        .collect(
            Collectors.toMap(
                Saved::id,
                saved ->
                    saved.segments().stream()
                        .map(it -> it.losses().erasedAt())
                        .filter(time -> time > 0)
                        .toList()));
  }

  private static void keepErasures(Manifest run, List<Manifest> runs) {
    List<Saved> erasing = new ArrayList<>();
    for (Saved saved : run.datastores()) {
      List<Segment> some = saved.segments().stream().filter(it -> it.erasures() != null).toList();
      if (!some.isEmpty()) {
        erasing.add(saved.reducedTo(some));
      }
    }
    if (!erasing.isEmpty()) {
      runs.add(run.with(erasing));
    }
  }

  private static Manifest withoutDefinitions(Manifest run) {
    return run.with(run.datastores().stream().map(it -> it.reducedTo(it.segments())).toList());
  }
}
