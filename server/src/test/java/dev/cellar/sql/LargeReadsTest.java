package dev.cellar.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellVersion;
import dev.cellar.shard.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class LargeReadsTest {
  private static final CellVersion LARGE = new CellVersion(Rig.key("k"), 1, 1, 1, 0, 1 << 20, null);

  @Test
  void aReadThatFindsNoTurnFreeEndsFirstAndThenWaits() {
    List<LargeReads> requests = new ArrayList<>();
    List<String> endings = new ArrayList<>();
    Supplier<Boolean> read =
        () -> {
          try {
            LargeReads.awaitTurn(LARGE);
            endings.add("read");
            return true;
          } catch (LargeReads.TurnNeeded needed) {
            endings.add("let go");
            requests.getFirst().close();
            throw needed;
          }
        };
    try {
      while (!endings.contains("let go")) {
        requests.add(LargeReads.begin());
        assertThat(LargeReads.waitingOutside(read)).isTrue();
      }
    } finally {
      requests.forEach(LargeReads::close);
    }
    assertThat(endings).endsWith("read", "let go", "read");
  }
}
