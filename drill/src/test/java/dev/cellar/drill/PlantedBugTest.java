package dev.cellar.drill;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PlantedBugTest {
  @Test
  void everyBugStillHasItsOnePlaceAndCompiles(@TempDir Path folder) {
    Path classes = PlantedBug.compile(List.of(PlantedBug.values()), folder);

    assertThat(classes.resolve("dev/cellar/shard/sequencer/Sequencer.class")).exists();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "draft.undo(); draft.undo();"})
  void refusesASourceWithNoPlaceOrTwo(String source) {
    assertThatThrownBy(() -> PlantedBug.HALF_BATCH.plantIn(source))
        .hasMessageContaining("exactly once");
  }
}
