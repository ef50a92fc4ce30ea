package dev.cellar.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class LaneTest {
  private final Lane lane = new Lane();

  @Test
  void aLoneCallerIsNeverPausedFor() {
    assertThat(arrive(1)).isOne();
    assertThat(answer(1)).isZero();
    assertThat(lane.idle()).isTrue();
  }

  @Test
  void callersThatComeStraightBackShareOneRequest() {
    assertThat(arrive(8)).isEqualTo(1);
    answer(1);
    assertThat(lane.take()).isEmpty();
    assertThat(arrive(1)).isEqualTo(8);
    long late = answer(8);
    assertThat(arrive(7)).isEqualTo(7);

    answer(7);
    assertThat(arrive(1)).isZero();
    lane.endPause(late);
    assertThat(lane.take()).isEmpty();
  }

  @Test
  void aPauseThatBringsNobodyBackIsNotRepeatedAtOnce() {
    arrive(3);
    lane.endPause(answer(1));
    assertThat(lane.take()).hasSize(2);
    arrive(2);
    assertThat(answer(2)).isZero();
    assertThat(lane.take()).hasSize(2);
  }

  @Test
  void aSlowRequestHoldsUpNoOthers() {
    Lane.Flight slow = new Lane.Flight();
    assertThat(arrive(3)).isOne();
    lane.overtake(slow);
    assertThat(lane.take()).hasSize(2);
    lane.release(slow);
    assertThat(arrive(1)).isZero();
  }

  @Test
  void aFullRequestWaitsForNothing() {
    arrive(1);
    assertThat(arrive(Lane.MAX_OPERATIONS)).isEqualTo(Lane.MAX_OPERATIONS);
  }

  /** Returns how many operations left meanwhile. */
  private int arrive(int callers) {
    int left = 0;
    for (int i = 0; i < callers; i++) {
      Envelope put = new Envelope(Operation.put("r", "c", Json.NULL, WriteOptions.NONE), "id");
      lane.add(new Lane.Waiting(put, ReadOptions.LATEST, Duration.ZERO, new CompletableFuture<>()));
      left += lane.take().size();
    }
    return left;
  }

  private long answer(int callers) {
    lane.release(new Lane.Flight());
    return lane.pauseFor(callers);
  }
}
