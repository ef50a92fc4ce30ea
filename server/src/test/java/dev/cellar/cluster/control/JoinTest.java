package dev.cellar.cluster.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import dev.cellar.level.Build;
import org.junit.jupiter.api.Test;

class JoinTest {
  @Test
  void aBuildThatLacksTheClustersLevelIsRefused() {
    Catalog later =
        Catalog.founded("c", "a:1", "", "").atLeastLevel(Build.CURRENT.highestLevel() + 1);
    assertThatThrownBy(() -> Join.to(later, "b:1", "", "").enroll(later, 0))
        .hasMessageContaining("install a later version");
  }

  @Test
  void onlyARequestThatKnowsOfANodeTakesItsAddress() {
    Catalog founded = Catalog.founded("c", "a:1", "", "");
    Join first = Join.to(founded, "b:1", "", "");
    Catalog joined = first.enroll(founded, 0);
    assertThatThrownBy(() -> first.enroll(joined, 0)).hasMessageContaining("n2 has meanwhile");

    Catalog again = Join.to(joined, "b:1", "", "").enroll(joined, 0);
    assertThat(again.node("n2").standing()).isEqualTo(Node.Standing.LOST);
    assertThat(again.node("n3").address()).isEqualTo("b:1");
  }
}
