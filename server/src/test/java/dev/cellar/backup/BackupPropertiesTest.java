package dev.cellar.backup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class BackupPropertiesTest {
  private static CellVersion cell(int row, long version, long position) {
    Bytes name = Bytes.ofLong(row);
    return new CellVersion(new CellKey(name, name, name), version, 1, position, 0, 0, null);
  }

  @Property(seed = "7", tries = 300)
  void onlyEachCellsLastLifeIsLoaded(
      @ForAll @Size(max = 30) List<@IntRange(min = 0, max = 14) Integer> writes) {
    List<CellVersion> page = new ArrayList<>();
    Map<CellKey, List<CellVersion>> lives = new HashMap<>();
    Set<CellKey> reborn = new HashSet<>();
    for (int write : writes) {
      CellVersion cell = cell(write % 3, 1 + write / 3, page.size() + 1);
      page.add(cell);
      List<CellVersion> life = lives.computeIfAbsent(cell.key(), _ -> new ArrayList<>());
      if (!life.isEmpty() && life.getLast().version() >= cell.version()) {
        life.clear();
        reborn.add(cell.key());
      }
      life.add(cell);
    }

    assertThat(PartitionBackup.lastIncarnations(page))
        .isEqualTo(
            new PartitionBackup.Incarnations(
                page.stream().filter(it -> lives.get(it.key()).contains(it)).toList(), reborn));
  }

  /** Batches of these sizes are written, and read in two runs, of which the second starts over. */
  @Property(seed = "7", tries = 300)
  void theSieveTakesEachBatchThatHadBegunWholeAndOnce(
      @ForAll @Size(max = 10) List<@IntRange(min = 1, max = 4) Integer> sizes,
      @ForAll @IntRange(min = 0, max = 30) int until,
      @ForAll @IntRange(min = 0, max = 30) int firstRun) {
    List<CellVersion> all = new ArrayList<>();
    List<CellVersion> expected = new ArrayList<>();
    for (int batch = 0; batch < sizes.size(); batch++) {
      boolean begun = all.size() + 1 <= until;
      for (int i = 0; i < sizes.get(batch); i++) {
        all.add(cell(batch, i + 1, all.size() + 1));
        if (begun) {
          expected.add(all.getLast());
        }
      }
    }

    RestoreFilter sieve = new RestoreFilter(until);

    assertThat(Stream.concat(all.stream().limit(firstRun), all.stream()).filter(sieve::admits))
        .containsExactlyElementsOf(expected);
  }
}
