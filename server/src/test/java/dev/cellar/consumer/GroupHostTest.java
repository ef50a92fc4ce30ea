package dev.cellar.consumer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.consumer.GroupHost.Checked;
import dev.cellar.shard.state.PartitionState;
import java.util.List;
import org.junit.jupiter.api.Test;

class GroupHostTest {
  @Test
  void anErasureIsDealtWithOnceForEachGroup() {
    assertThat(checked(5, 1L).hasNewErasure(null)).isTrue();
    assertThat(checked(5, 1L).hasNewErasure(checked(4, 1L))).isTrue();
    assertThat(checked(5, 1L).hasNewErasure(checked(5, 1L, 2L))).isFalse();
    assertThat(checked(0, 1L).hasNewErasure(null)).isFalse();
  }

  @Test
  void aGroupThatTheCatalogShowsLateStillHearsOfTheErasure() {
    assertThat(checked(5, 1L).hasNewErasure(checked(5))).isTrue();
    assertThat(checked(5, 2L).hasNewErasure(checked(5, 1L))).isTrue();
  }

  private static Checked checked(long lastErasure, Long... groups) {
    return new Checked(PartitionState.Extent.EMPTY, lastErasure, List.of(groups));
  }
}
