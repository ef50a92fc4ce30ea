package dev.cellar.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cellar.shard.sequencer.LeaseTerms;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/**
 * {@code -Dcellar.seed=N} replays one seed and prints its trace. {@code -Dcellar.seeds=N} runs so
 * many seeds.
 */
class DataPathSimulationTest {
  private static final int SEEDS = 80;
  private static final LeaseTerms STANDARD = LeaseTerms.STANDARD;

  @Test
  void everyHistoryKeepsThePromises() {
    Long replayed = Long.getLong("cellar.seed");
    if (replayed != null) {
      Simulation.run(replayed, STANDARD, true);
      return;
    }
    Map<String, Integer> counts = new TreeMap<>();
    for (int seed = 1; seed <= Integer.getInteger("cellar.seeds", SEEDS); seed++) {
      Simulation.run(seed, STANDARD, false)
          .counts()
          .forEach((kind, count) -> counts.merge(kind, count, Integer::sum));
    }
    System.out.println("simulated: " + counts);
    // A run in which one of these never happened has shown less than it claims.
    assertThat(counts)
        .containsKeys(
            "read OK",
            "write OK",
            "write REFUSED",
            "write UNKNOWN",
            "election",
            "crash",
            "hand-over",
            "pause",
            "suspension",
            "clock step",
            "isolation",
            "database failure",
            "ignored batch",
            "repeated request",
            "dropped reply",
            "split",
            "move-done",
            "move-aborted");
  }

  @Test
  void oneSeedGivesTheSameHistoriesTwice() {
    Simulation.Result first = Simulation.run(1, STANDARD, false);

    assertThat(Simulation.run(2, STANDARD, false).calls()).isNotEqualTo(first.calls());
    assertThat(Simulation.run(1, STANDARD, false)).isEqualTo(first);
  }

  @Test
  void catchesALeaderThatDoesNotWaitForTheOldLease() {
    assertCaught(new LeaseTerms(STANDARD.leaseMillis(), 0));
  }

  @Test
  void catchesALeaseThatNeverEnds() {
    assertCaught(new LeaseTerms(86_400_000, STANDARD.waitMillis()));
  }

  /** Some seed must show a stale read, and show the same one again when it is replayed. */
  private static void assertCaught(LeaseTerms unsafe) {
    for (int next = 1; next <= SEEDS; next++) {
      int seed = next;
      Throwable failure = catchThrowable(() -> Simulation.run(seed, unsafe, false));
      if (failure != null) {

        assertThat(failure).hasMessageStartingWith("LINEARIZABLE").hasMessageContaining("GET");
        assertThatThrownBy(() -> Simulation.run(seed, unsafe, false))
            .hasMessage(failure.getMessage());
        return;
      }
    }
    throw new AssertionError("no seed caught " + unsafe);
  }
}
