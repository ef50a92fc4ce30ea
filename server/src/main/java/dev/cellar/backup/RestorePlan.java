package dev.cellar.backup;

import dev.cellar.api.ErrorCode;
import dev.cellar.backup.Manifest.Saved;
import dev.cellar.backup.Manifest.Segment;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Times;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Which datastores a restore makes, and from which files.
 *
 * @param time the moment that it restores
 * @param targets each after the one that owns it
 * @param remarks where the result may differ from what was there at that time
 */
record RestorePlan(int run, long time, List<Target> targets, List<String> remarks) {
  /**
   * A datastore to make.
   *
   * @param history the datastore in each run that has it, oldest first, up to the one that counts
   * @param until later versions are left out
   */
  record Target(
      String name, List<Saved> history, long until, List<Piece> pieces, KnownErasures erasures) {
    Saved saved() {
      return history.getLast();
    }

    /** The segments whose versions are read. Each has a file. */
    List<Segment> segments() {
      return reads().stream().flatMap(run -> run.keySet().stream()).toList();
    }

    List<CellFile> files() {
      List<Segment> read = segments();
      return Stream.concat(
              read.stream().map(Segment::file), erasures.bearingOn(read).files().stream())
          .toList();
    }

    /** For each run, the segments whose files are needed, with the pieces that need them. */
    List<Map<Segment, List<Piece>>> reads() {
      List<Map<Segment, List<Piece>>> runs = new ArrayList<>();
      for (int run = 0; run < history.size(); run++) {
        Map<Segment, List<Piece>> segments = new LinkedHashMap<>();
        for (Piece piece : pieces) {
          Segment segment = history.get(run).segmentAt(piece.range.from());
          if (run >= piece.firstRun && segment.file() != null) {
            segments.computeIfAbsent(segment, _ -> new ArrayList<>()).add(piece);
          }
        }
        runs.add(segments);
      }
      return runs;
    }
  }

  /** A partition to make, from its segments in {@code history} at that index and after. */
  record Piece(TokenRange range, int firstRun) {}

  /** A datastore that stands alone, as one run has it. */
  private record Choice(Saved saved, int run) {}

  /** {@code runs} is oldest first. The wish's names have been checked. */
  static RestorePlan of(List<Manifest> runs, Restore.Wish wish) {
    List<String> remarks = new ArrayList<>();
    long end = runs.getLast().cut();
    long time = Math.min(end, Objects.requireNonNullElse(wish.until(), end));
    if (wish.until() != null && wish.until() > end) {
      remarks.add("The backup ends at %s, and holds nothing later".formatted(Times.format(end)));
    }
    int run =
        wish.until() == null || wish.until() > end
            ? runs.size() - 1
            : (int) runs.stream().filter(it -> it.cut() < time).count();
    List<Target> targets = new ArrayList<>();
    for (Choice choice : select(existing(runs, run, time), runs, wish)) {
      Saved owner = choice.saved;
      String name =
          wish.as() == null ? owner.name() : DatastoreNames.renamed(owner.name(), wish.as());
      long cut = runs.get(choice.run).cut();
      if (choice.run < run) {
        remarks.add(
            "%s was dropped after the backup of %s, so it comes back as it was then"
                .formatted(owner.name(), Times.format(cut)));
      }
      if (time < cut && owner.segments().stream().anyMatch(RestorePlan::hasGaps)) {
        remarks.add(
            ("%s was purged from before the backup of %s, so versions that no backup"
                    + " saw are missing; the time of a backup is exact")
                .formatted(owner.name(), Times.format(cut)));
      }
      if (time < cut && owner.settings().leaderless()) {
        remarks.add(
            owner.name()
                + " is leaderless, so versions that were purged before any backup saw them are missing");
      }
      if (owner.pins() > 0) {
        remarks.add("%s had %d pinned keys; pin them again".formatted(owner.name(), owner.pins()));
      }
      List<Manifest> upToChoice = runs.subList(0, choice.run + 1);
      for (Saved saved : upToChoice.getLast().datastores()) {
        if (saved.id() != owner.id() && saved.owner() != owner.id()) {
          continue;
        }
        List<Saved> history =
            upToChoice.stream().flatMap(it -> it.datastore(saved.id()).stream()).toList();
        // A lookup directory is restored whole, since a placement can be later than its cell's
        // time.
        boolean whole =
            DatastoreNames.isLookupDirectory(saved.name())
                || (saved.settings().leaderless() && time >= cut);
        Target target =
            new Target(
                name + saved.name().substring(owner.name().length()),
                history,
                whole ? Long.MAX_VALUE : Math.min(time, cut),
                saved.segments().stream()
                    .map(it -> new Piece(it.range(), firstRun(history, it.range(), time < cut)))
                    .toList(),
                KnownErasures.of(runs, choice.run, saved));
        targets.add(target);
        if (saved.owner() == 0
            && !target.erasures.bearingOn(target.segments()).unrecorded().isEmpty()) {
          remarks.add(
              owner.name()
                  + " had a row erased by Cellar 0.1.0, which did not record which; rows whose old"
                  + " versions were all purged at about that time are left out with it");
        }
      }
    }
    return new RestorePlan(runs.get(run).number(), time, targets, remarks);
  }

  List<CellFile> files() {
    return targets.stream().flatMap(target -> target.files().stream()).distinct().toList();
  }

  /** How many versions are read, those that are then left out included. */
  long versions() {
    return targets.stream()
        .flatMap(target -> target.segments().stream())
        .mapToLong(Segment::versions)
        .sum();
  }

  /**
   * Between two runs, a datastore that only the earlier has may still have existed. It gives way to
   * a namesake only if that had been written to by then.
   */
  private static Collection<Choice> existing(List<Manifest> runs, int run, long time) {
    Map<String, Choice> byName = new TreeMap<>();
    if (run > 0 && time < runs.get(run).cut()) {
      runs.get(run - 1).owners().forEach(it -> byName.put(it.name(), new Choice(it, run - 1)));
    }
    for (Saved saved : runs.get(run).owners()) {
      Choice earlier = byName.get(saved.name());
      if (earlier == null || earlier.saved.id() == saved.id() || saved.writtenBy(time)) {
        byName.put(saved.name(), new Choice(saved, run));
      }
    }
    return byName.values();
  }

  private static Collection<Choice> select(
      Collection<Choice> all, List<Manifest> runs, Restore.Wish wish) {
    String name = wish.name();
    if (name == null) {
      return all;
    }
    List<Choice> named = all.stream().filter(it -> it.saved.name().equals(name)).toList();
    if (!named.isEmpty()) {
      return named;
    }
    throw new ProblemException(
        ErrorCode.DATASTORE_NOT_FOUND,
        runs.reversed().stream()
            .filter(run -> run.has(name))
            .findFirst()
            .map(run ->
                "'%s' did not exist at that time; the last backup that has it is --until %s"
                    .formatted(name, Times.format(run.cut())))
            .orElse("the backup has nothing named '" + name + "'"));
  }

  /**
   * The last run that copied the range whole. For a moment before the last run, the earlier ones
   * still count, since they hold what was purged after that moment.
   */
  private static int firstRun(List<Saved> history, TokenRange range, boolean beforeLast) {
    int run = history.size() - 1;
    if (beforeLast && run > 0 && history.get(run).segmentAt(range.from()).start().repeats()) {
      run--;
    }
    while (history.get(run).segmentAt(range.from()).start() == Manifest.Start.CONTINUES) {
      run--;
    }
    return run;
  }

  private static boolean hasGaps(Segment segment) {
    return segment.start() != Manifest.Start.CONTINUES
        && segment.start() != Manifest.Start.RENEWED
        && segment.losses().purgedThrough() > 0;
  }
}
