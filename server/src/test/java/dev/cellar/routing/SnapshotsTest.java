package dev.cellar.routing;

import static dev.cellar.model.ReadConsistency.STALE;
import static dev.cellar.model.ReadConsistency.STRONG;
import static dev.cellar.simulation.Script.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.Snapshot;
import dev.cellar.simulation.Script;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.function.LongConsumer;
import org.junit.jupiter.api.Test;

/** What reads do to the shards' clocks, on a simulated cluster. */
class SnapshotsTest {
  private static final long SECOND = 1_000_000;

  @Test
  void aReadOfAFutureTimeWaitsForItAndExpiresNothingEarly() {
    Script.run(script -> {
      ShardRouter router = script.router();
      List<LongConsumer> reads =
          List.of(
              time -> Script.asOf(router, key("b"), time, STRONG),
              time -> Script.asOf(router, key("b"), time, STALE),
              time -> Script.scan(router, Snapshot.asOf(time), STRONG, 10),
              // As in a cursor that somebody has made up.
              time -> Script.scan(router, new Snapshot(time, time, false), STRONG, 10));
      for (LongConsumer read : reads) {
        Deadline lifetime = Deadline.inMillis(3000);
        long written = put(router, "a", 3 * SECOND);

        read.accept(written + 4 * SECOND);

        assertThat(lifetime.passed()).isTrue();
        long next = put(router, "b", 0);
        assertThat(next).isGreaterThan(written + 4 * SECOND);
        assertThatThrownBy(() -> read.accept(next + 7 * SECOND)).hasMessageContaining("5 s ahead");
      }
    });
  }

  @Test
  void aListingDoesNotWaitForAShardWhoseClockTrails() {
    Script.run(script -> {
      ShardRouter router = script.router();
      for (long lead : List.of(3 * SECOND, 4 * SECOND)) {
        put(router, "a", 0);
        script.advanceClock("s2", lead);
        put(router, "n", 0);
        Deadline simulated = Deadline.inMillis(500);

        assertThat(Script.scan(router, Snapshot.LATEST, STRONG, 1)).hasSize(2);

        assertThat(simulated.passed()).isFalse();
      }
    });
  }

  private static long put(ShardRouter router, String row, long ttl) {
    CellOp put =
        new CellOp(CellOp.Kind.PUT, key(row), Bytes.utf8("{}"), Condition.NONE, 0, ttl, null);
    return ((Outcome.Written) Script.plain(router, put).getFirst()).position();
  }
}
