package dev.cellar.leaderless;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.Lifetime;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class HintsTest {
  @Test
  void hintsStopAtTheirLimitAndDeliveryMakesRoom() {
    Hints hints = new Hints(100_000);
    Member member = new Member("n2", "n2:1", "");
    Entry entry =
        new Entry(
            Entry.version(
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
