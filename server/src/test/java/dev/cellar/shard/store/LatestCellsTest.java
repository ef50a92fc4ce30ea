package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.shard.Rig;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LatestCellsTest {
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
      LatestCells cold =
          new LatestCells(rig.database, new LazyTables(rig.database), rig.store::state);

      Map<CellKey, CellVersion> found =
          cold.get(rig.store.state().datastore(Rig.DATASTORE).table(), keys);

      assertThat(cold.misses()).isEqualTo(count);
      assertThat(found).containsOnlyKeys(keys.subList(1, count));
      assertThat(found.values()).map(CellVersion::body).containsOnly(Bytes.utf8("2"));
    }
  }
}
