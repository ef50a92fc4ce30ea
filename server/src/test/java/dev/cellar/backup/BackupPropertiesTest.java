package dev.cellar.backup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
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
  private static Cell cell(int row, long version, long position) {
    Bytes name = Bytes.ofLong(row);
    return new Cell(new CellKey(name, name, name), version, 1, position, 0, 0, null);
  }

  @Property(seed = "7", tries = 300)
  void onlyEachCellsLastLifeIsLoaded(
      @ForAll @Size(max = 30) List<@IntRange(min = 0, max = 14) Integer> writes) {
    List<Cell> page = new ArrayList<>();
    Map<CellKey, List<Cell>> lives = new HashMap<>();
    Set<CellKey> reborn = new HashSet<>();
    for (int write : writes) {
      Cell cell = cell(write % 3, 1 + write / 3, page.size() + 1);
      page.add(cell);
      List<Cell> life = lives.computeIfAbsent(cell.key(), _ -> new ArrayList<>());
      if (!life.isEmpty() && life.getLast().version() >= cell.version()) {
        life.clear();
        reborn.add(cell.key());
      }
      life.add(cell);
    }

    assertThat(PartLoader.lastLives(page))
        .isEqualTo(
            new PartLoader.Lives(
                page.stream().filter(it -> lives.get(it.key()).contains(it)).toList(), reborn));
  }

  /** Batches of these sizes are written, and read in two runs, of which the second starts over. */
  @Property(seed = "7", tries = 300)
  void theSieveTakesEachBatchThatHadBegunWholeAndOnce(
      @ForAll @Size(max = 10) List<@IntRange(min = 1, max = 4) Integer> sizes,
      @ForAll @IntRange(min = 0, max = 30) int until,
      @ForAll @IntRange(min = 0, max = 30) int firstRun) {
    List<Cell> all = new ArrayList<>();
    List<Cell> expected = new ArrayList<>();
    for (int batch = 0; batch < sizes.size(); batch++) {
      boolean begun = all.size() + 1 <= until;
      for (int i = 0; i < sizes.get(batch); i++) {
        all.add(cell(batch, i + 1, all.size() + 1));
        if (begun) {
          expected.add(all.getLast());
        }
      }
    }

    Sieve sieve = new Sieve(until);

    assertThat(Stream.concat(all.stream().limit(firstRun), all.stream()).filter(sieve::admits))
        .containsExactlyElementsOf(expected);
  }
}
