package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.RequestId.Lifetime;
import dev.cellar.model.RequestRecord;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RequestIdFilterTest {
  private static final long SECOND = 1_000_000;

  /** Through restarts, idle spells and records from a shard whose clock is ahead. */
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void noHeldRecordIsCalledAbsentAndNewIdsMostlyAre(long seed) {
    Random random = new Random(seed);
    RequestIdFilter known = new RequestIdFilter();
    List<RequestRecord> held = new ArrayList<>();
    long clock = SECOND;
    int spared = 0;
    for (int step = 0; step < 1000; step++) {
      clock += random.nextInt(random.nextInt(100) == 0 ? 1000 : 20) * SECOND;
      long position = clock + (random.nextInt(50) == 0 ? 400 * SECOND : 0);
      RequestRecord record =
          new RequestRecord(
              Bytes.ofLong(random.nextLong()), Lifetime.RETRY, Bytes.EMPTY, 1, position, 1, 0);
      held.add(record);
      known.add(record);
      if (random.nextInt(200) == 0) {
        known = new RequestIdFilter();
        known.distrust(held.stream().mapToLong(RequestRecord::position).max().orElseThrow());
      }
      known.advance(clock);
      long now = clock;
      held.removeIf(it -> !it.heldAt(now));
      for (RequestRecord it : held) {
        assertThat(known.absent(it.digest())).isFalse();
      }
      spared += known.absent(Bytes.ofLong(random.nextLong())) ? 1 : 0;
    }
    assertThat(spared).isGreaterThan(600);
  }
}
