package dev.cellar.client.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.Json;
import dev.cellar.client.ReadOptions;
import dev.cellar.client.WriteOptions;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class LaneTest {
  private Lane lane = new Lane(1);
  private final Queue<Lane.InFlight> flights = new ArrayDeque<>();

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
    assertThat(take()).isZero();
    assertThat(arrive(1)).isEqualTo(8);
    long late = answer(8);
    assertThat(arrive(7)).isEqualTo(7);

    answer(7);
    assertThat(arrive(1)).isZero();
    lane.endPause(late);
    assertThat(take()).isZero();
  }

  @Test
  void aPauseThatBringsNobodyBackIsNotRepeatedAtOnce() {
    arrive(3);
    lane.endPause(answer(1));
    assertThat(take()).isEqualTo(2);
    arrive(2);
    assertThat(answer(2)).isZero();
    assertThat(take()).isEqualTo(2);
  }

  @Test
  void aSlowRequestHoldsUpNoOthers() {
    assertThat(arrive(3)).isOne();
    lane.tick();
    assertThat(take()).isZero();
    lane.tick();
    assertThat(take()).isEqualTo(2);
    lane.release(flights.remove());
    assertThat(arrive(1)).isZero();
  }

  @Test
  void callersThatArriveDuringAHoldLeaveTogether() {
    lane.hold();
    assertThat(arrive(5)).isZero();
    lane.letGo();
    assertThat(take()).isEqualTo(5);
  }

  @Test
  void aFewReadersGoSideBySideAndACrowdShares() {
    lane = new Lane(Lane.FEW_READERS);
    assertThat(arrive(Lane.FEW_READERS + 3)).isEqualTo(Lane.FEW_READERS);
    while (!flights.isEmpty()) {
      assertThat(take()).isZero();
      lane.release(flights.remove());
    }
    assertThat(take()).isEqualTo(3);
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
      OperationRequest put =
          new OperationRequest(
              OperationRequest.Kind.PUT, "r", "c", Json.NULL, WriteOptions.NONE, "id");
      lane.add(new Lane.Waiting(put, ReadOptions.LATEST, Duration.ZERO, new CompletableFuture<>()));
      left += take();
    }
    return left;
  }

  private int take() {
    Lane.InFlight flight = lane.take();
    if (flight == null) {
      return 0;
    }
    flights.add(flight);
    return flight.operations.size();
  }

  private long answer(int callers) {
    lane.release(flights.remove());
    return lane.pauseFor(callers);
  }
}
