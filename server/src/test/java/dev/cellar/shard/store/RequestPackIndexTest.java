package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.RequestId.Lifetime;
import dev.cellar.model.RequestRecord;
import dev.cellar.sql.RequestPack;
import dev.cellar.sql.RequestRows;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RequestPackIndexTest {
  private static final long SECOND = 1_000_000;

  /** Through bursts, idle spells and records from a shard whose clock is ahead. */
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void everyHeldRecordIsFoundAndNewIdsMostlyAreNot(long seed) {
    Random random = new Random(seed);
    RequestPackIndex index = new RequestPackIndex();
    List<RequestPack> held = new ArrayList<>();
    long clock = SECOND;
    int inVain = 0;
    for (int step = 0; step < 500; step++) {
      clock += random.nextInt(random.nextInt(100) == 0 ? 1000 : 10) * SECOND;
      long position = clock + (random.nextInt(50) == 0 ? 400 * SECOND : 0);
      List<RequestRecord> records = new ArrayList<>();
      for (int left = random.nextInt(random.nextBoolean() ? 5 : 800); left > 0; left--) {
        Bytes digest = Bytes.ofLong(random.nextLong());
        records.add(
            new RequestRecord(
                digest, Lifetime.RETRY, Bytes.EMPTY, random.nextInt(3), position + left, 1, 0));
      }
      List<RequestPack> packs = RequestRows.of(records).packs();
      assertThat(packs.stream().mapToInt(pack -> pack.records().size()).sum())
          .isEqualTo(records.size());
      packs.forEach(index::add);
      held.addAll(packs);
      index.advance(clock);
      long now = clock;
      held.removeIf(pack -> !pack.records().getLast().heldAt(now));
      for (RequestPack pack : held) {
        RequestRecord any = pack.records().get(random.nextInt(pack.records().size()));
        assertThat(index.candidates(any.digest()).contains(pack.key())).isTrue();
      }
      inVain += index.candidates(Bytes.ofLong(random.nextLong())).size();
    }
    assertThat(inVain).isLessThan(5);
  }
}
