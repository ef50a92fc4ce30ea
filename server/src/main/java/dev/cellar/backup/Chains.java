package dev.cellar.backup;

import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * When a backup begins a new chain, and which runs it still needs. A chain is a base, which copies
 * everything, and the runs that add to it. Only a new base is rid of purged and erased versions.
 *
 * @param runs gives a run by its number
 */
record Chains(IntFunction<Manifest> runs) {
  /** Bounds the manifests and the files that a restore reads. */
  static final int MAX_RUNS = 2000;

  /** Whether the next run is a base. {@code keep} is in microseconds, and null for ever. */
  boolean needsBase(Manifest last, long now, @Nullable Long keep) {
    return last.number() - last.base() + 1 >= MAX_RUNS
        || (keep != null && now - runs.apply(last.base()).cut() >= keep / 2);
  }

  /** The first run that is still kept and whose cut is not before the time, or else the last. */
  Manifest reaching(Manifest last, long time) {
    Manifest found = last;
    for (int low = last.oldest(); low < found.number(); ) {
      Manifest middle = runs.apply((low + found.number()) >>> 1);
      if (middle.cut() >= time) {
        found = middle;
      } else {
        low = middle.number() + 1;
      }
    }
    return found;
  }

  /** The new run, saying that it keeps only what a restore to that time or a later one needs. */
  Manifest keepingSince(Manifest run, long time) {
    Manifest first = reaching(run, time);
    if (first.number() <= run.oldest()) {
      return run;
    }
    Manifest before = runs.apply(first.number() - 1);
    if (first.base() == first.number() && first.hasAllOf(before)) {
      return run.keeping(first.number(), before.cut() + 1);
    }
    return before.base() <= run.oldest()
        ? run
        : run.keeping(before.base(), runs.apply(before.base()).cut());
  }
}
