package dev.cellar.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class LeaderJobTest {
  private final List<String> calls = new ArrayList<>();
  private @Nullable String replica;

  @Test
  void stepsOnlyWhileLeadingAndResetsOtherwise() {
    LeaderJob<String> job =
        new LeaderJob<>(() -> replica, "leader"::equals, this::step, () -> calls.add("reset"));
    assertThat(job.getAsLong()).isEqualTo(LeaderJob.POLL_MILLIS);
    replica = "leader";
    assertThat(job.getAsLong()).isEqualTo(7);
    replica = "follower";
    assertThat(job.getAsLong()).isEqualTo(LeaderJob.POLL_MILLIS);
    assertThat(calls).containsExactly("reset", "step as leader", "reset");
  }

  private long step(String role) {
    calls.add("step as " + role);
    return 7;
  }
}
