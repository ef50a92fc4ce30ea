package dev.cellar.backup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.backup.Manifest.Saved;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class ChainsTest {
  static final int MAX_GAP = 10;

  /** Deleted runs are gone from the map, so a look at one fails. */
  private static Manifest add(NavigableMap<Integer, Manifest> runs, long gap, @Nullable Long keep) {
    Chains chains = new Chains(it -> Objects.requireNonNull(runs.get(it)));
    Manifest last = runs.isEmpty() ? null : runs.lastEntry().getValue();
    long cut = (last == null ? 1000 : last.cut()) + gap;
    boolean base = last == null || chains.needsBase(last, cut, keep);
    // Each run has another datastore, so no base can stand in for the runs before it.
    Saved saved =
        new Saved(
            last == null ? 0 : last.number(),
            "d",
            0,
            DatastoreSettings.of(Partitioning.HASH, 1),
            Map.of(),
            0,
            List.of(),
            List.of());
    Manifest run =
        new NewRun(new FolderStore(Path.of("unused")), last, base)
            .manifest(new BackupCall.Inventory(1, "c", cut, 1, 0, List.of()), cut, List.of(saved));
    run = keep == null ? run : chains.keepingSince(run, cut - keep);
    runs.put(run.number(), run);
    runs.headMap(run.oldest()).clear();
    return run;
  }

  @Property(seed = "7", tries = 200)
  void everyMomentWithinKeepStaysRestorableAndLittleElseIsKept(
      @ForAll @Size(max = 80) List<@IntRange(min = 0, max = MAX_GAP) Integer> gaps,
      @ForAll @IntRange(min = 1, max = 100) int keep) {
    NavigableMap<Integer, Manifest> runs = new TreeMap<>();
    for (int gap : gaps) {
      Manifest last = add(runs, gap, (long) keep);

      Manifest oldest = runs.firstEntry().getValue();
      assertThat(oldest.base()).isEqualTo(oldest.number());
      assertThat(last.keptSince()).isEqualTo(oldest.number() == 1 ? 0 : oldest.cut());
      assertThat(last.keptSince()).isLessThanOrEqualTo(last.cut() - keep);
      assertThat(last.cut() - oldest.cut()).isLessThanOrEqualTo(keep + keep / 2 + MAX_GAP);
    }
  }

  @Test
  void aChainStaysShortWhenEverythingIsKept() {
    NavigableMap<Integer, Manifest> runs = new TreeMap<>();
    for (int i = 0; i <= 2 * Chains.MAX_RUNS; i++) {
      add(runs, 1, null);
    }

    assertThat(runs.values().stream().map(Manifest::base).distinct())
        .containsExactly(1, 2001, 4001);
  }
}
