package dev.cellar.cluster.plan;

import static dev.cellar.cluster.plan.MoveDebouncer.MICROS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Move;
import java.util.List;
import org.junit.jupiter.api.Test;

class MoveDebouncerTest {
  private static final List<Step> PLAN =
      List.of(new Step.StartMove(1, 2, "s2", false, "s1 is fuller"));

  private final MoveDebouncer hesitation = new MoveDebouncer();

  @Test
  void aGapThatComesAndGoesMovesNothing() {
    assertThat(hesitation.filter(PLAN, List.of(), 0)).isEmpty();
    assertThat(hesitation.filter(List.of(), List.of(), 1)).isEmpty();
    assertThat(hesitation.filter(PLAN, List.of(), MICROS)).isEmpty();
  }

  @Test
  void aPinDoesNotWait() {
    List<Step> plan = List.of(new Step.StartMove(1, 2, "s2", true, "it is pinned there"));
    assertThat(hesitation.filter(plan, List.of(), 0)).isEqualTo(plan);
  }

  @Test
  void aLastingGapWaitsOnlyOnce() {
    List<Move> underWay = List.of(new Move(9, 1, 2, "s1", "s2", Move.Phase.COPYING));
    assertThat(hesitation.filter(PLAN, List.of(), 0)).isEmpty();
    assertThat(hesitation.filter(PLAN, List.of(), MICROS)).isEqualTo(PLAN);
    assertThat(hesitation.filter(List.of(), underWay, MICROS + 1)).isEmpty();
    assertThat(hesitation.filter(PLAN, List.of(), MICROS + 2)).isEqualTo(PLAN);
  }
}
