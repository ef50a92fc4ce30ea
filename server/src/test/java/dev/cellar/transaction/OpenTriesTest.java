package dev.cellar.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellOp;
import dev.cellar.model.Outcome;
import dev.cellar.simulation.Script;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class OpenTriesTest {
  private static final long HOUR = Duration.ofHours(1).toNanos() / 1000;

  @Test
  void aTryIsInDoubtElsewhereOrADayLaterUnlessItWasCancelled() {
    Script.run(script -> {
      OpenTries tries = new OpenTries(Script.key("a"));
      CellOp get = CellOp.get(tries.cell());
      Outcome both =
          Script.plain(
                  script.router(),
                  tries.begin("old", "here", 0),
                  tries.begin("new", "here", 10 * HOUR),
                  get)
              .getLast();
      assertThat(OpenTries.covered(both, "here", 22 * HOUR)).isTrue();
      assertThat(OpenTries.covered(both, "here", 24 * HOUR)).isFalse();
      assertThat(OpenTries.covered(both, "there", 11 * HOUR)).isFalse();

      Outcome one = Script.plain(script.router(), tries.cancel("old"), get).getLast();

      assertThat(OpenTries.covered(one, "here", 24 * HOUR)).isTrue();
      assertThat(OpenTries.covered(one, "there", 24 * HOUR)).isFalse();
    });
  }
}
