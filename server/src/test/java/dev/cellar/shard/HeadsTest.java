package dev.cellar.shard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HeadsTest {
  @ParameterizedTest
  @ValueSource(ints = {4, 5, 23, 200})
  void cellsThatAreNotInMemoryAllComeFromTheDatabase(int count) {
    List<CellKey> keys = IntStream.range(0, count).mapToObj(i -> Rig.key("r" + i)).toList();
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      for (String body : List.of("1", "2")) {
        Rig.decide(
            sequencer,
            false,
            keys.stream()
                .skip(1)
                .map(key -> CellOp.put(key, Bytes.utf8(body), Condition.NONE))
                .toArray(CellOp[]::new));
      }
      rig.store.flush();
      Heads cold = new Heads(rig.database, rig.store.state());

      Map<CellKey, Cell> found = cold.get(rig.store.state().holding(Rig.DATASTORE).table(), keys);

      assertThat(cold.misses()).isEqualTo(count);
      assertThat(found).containsOnlyKeys(keys.subList(1, count));
      assertThat(found.values()).map(Cell::body).containsOnly(Bytes.utf8("2"));
    }
  }
}
