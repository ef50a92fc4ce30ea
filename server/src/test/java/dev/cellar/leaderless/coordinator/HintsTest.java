package dev.cellar.leaderless.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellKey;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class HintsTest {
  @Test
  void hintsStopAtTheirLimitAndDeliveryMakesRoom() {
    Hints hints = new Hints(100_000);
    RingMember member = new RingMember("n2", "n2:1", "");
    ReplicatedVersion entry =
        new ReplicatedVersion(
            ReplicatedVersion.version(
                CellKey.first(Bytes.EMPTY), 0, 1, Lifetime.ENDLESS, Bytes.wrap(new byte[9000])),
            null);
    hints.keep(member, 1, Collections.nCopies(50, entry));
    assertThat(hints.take("n2").get(1L)).hasSize(10);
    hints.keep(member, 1, Collections.nCopies(50, entry));
    assertThat(hints.count(1)).isEqualTo(10);
    hints.retain(Set.of());
    hints.keep(member, 1, List.of(entry));
    assertThat(hints.count(1)).isEqualTo(1);
  }
}
