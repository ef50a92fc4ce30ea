package dev.cellar.leaderless.ring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import dev.cellar.leaderless.Net;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Quorum;
import dev.cellar.util.Bytes;
import org.junit.jupiter.api.Test;

class HybridClockTest {
  private static final long NOW = 1_800_000_000_000_000L;
  private static final long YEAR = 365 * 86_400_000_000L;

  @Test
  void stampsOfOneCellRiseAndEndInTheNode() {
    HybridClock clock = new HybridClock(() -> NOW, () -> NOW);
    assertThat(clock.stamp(key("a"), clock.time(), 0, 7)).isEqualTo(NOW + 7);
    assertThat(clock.stamp(key("a"), clock.time(), 0, 7)).isEqualTo(NOW + 1007);
    assertThat(clock.stamp(key("a"), clock.time(), NOW + YEAR + 999, 7))
        .isEqualTo(NOW + YEAR + 1007);
    assertThat(clock.stamp(key("b"), clock.time(), 0, 7)).isEqualTo(NOW + 7);
  }

  @Test
  void aNodeThatIsALittleAheadIsFollowedAndAWildOneIsNot() {
    HybridClock clock = new HybridClock(() -> NOW, () -> NOW);
    clock.compare("wild", NOW + YEAR, NOW);
    assertThat(clock.now()).isEqualTo(NOW);
    clock.compare("ahead", NOW + 500_000, NOW);
    assertThat(clock.stamp(key("a"), clock.time(), 0, 1)).isEqualTo(NOW + 500_001);
  }

  @Test
  void noClockGivesAStampThatJsonCannotHold() {
    HybridClock clock = new HybridClock(() -> NOW + 5000 * YEAR, () -> NOW);
    assertThat(clock.stamp(key("a"), clock.time(), 0, 999)).isLessThan(CellOp.MAX_VERSION);
  }

  @Test
  void nodesWhoseNumbersEndAlikeGetDifferentDigits() {
    Catalog catalog =
        Net.catalog(3, Quorum.majorityOf(3)).edit().put(Node.spare("n1002", "x:1", "", "")).done();
    assertThat(catalog.nodes().keySet())
        .map(id -> HybridClock.digitsOf(id, catalog))
        .containsExactly(1, 2, 3, 4);
  }

  private static CellKey key(String row) {
    return new CellKey(Bytes.EMPTY, Bytes.utf8(row), Bytes.utf8("c"));
  }
}
