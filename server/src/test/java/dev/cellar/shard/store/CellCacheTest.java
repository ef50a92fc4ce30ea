package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.shard.Rig;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CellCacheTest {
  private static final long CAPACITY = 16 << 20;

  private final CellCache cache = new CellCache(CAPACITY);

  /** Hashes are cut short, so that cells collide. */
  @ParameterizedTest
  @ValueSource(longs = {1, 2})
  void itGivesWhatWasLastPutOrNothing(long seed) {
    Random random = new Random(seed);
    Map<CellRef, Optional<CellVersion>> model = new HashMap<>();
    int hits = 0;
    for (int step = 0; step < 150_000; step++) {
      CellRef ref = new CellRef(random.nextInt(2), Rig.key("r" + random.nextInt(10_000)));
      long hash = CellCache.hash(ref) & 0x1f_0000_0fffL;
      if (random.nextBoolean()) {
        Optional<CellVersion> found = cache.get(ref, hash);
        if (found != null) {
          assertThat(found).isEqualTo(model.get(ref));
          hits++;
        }
      } else if (random.nextInt(20_000) == 0) {
        cache.forget(it -> it.datastore() == 1);
        model.keySet().removeIf(it -> it.datastore() == 1);
      } else {
        int size = random.nextInt(random.nextInt(100) == 0 ? 80_000 : 600);
        Optional<CellVersion> cell =
            Optional.of(version(ref, size, random)).filter(_ -> size % 7 != 1);
        cache.putIf(() -> true, ref, hash, cell);
        model.put(ref, cell.map(it -> size > CellCache.MAX_BODY_BYTES ? it.withBody(null) : it));
      }
    }
    assertThat(hits).isGreaterThan(20_000);
    assertThat(cache.bytes()).isBetween(CAPACITY / 2, CAPACITY);
  }

  @Test
  void aFloodOfWritesLeavesTheCellsThatAreRead() {
    Random random = new Random(1);
    for (int i = 0; i < 200_000; i++) {
      put(i, 300, random);
      assertThat(contains(i % 1000)).isTrue();
    }
    assertThat(contains(1000)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(ints = {10, 300, 5000})
  void aFloodOfOverwritesLeavesTheOtherCellsWhileTheyFit(int size) {
    Random random = new Random(size);
    int cells = (int) (CAPACITY / 3 / (size + 160));
    for (int i = 0; i < cells * 12; i++) {
      int some = random.nextInt(random.nextBoolean() ? 10 : cells / 2);
      put(i < cells ? i : some, size, random);
    }
    assertThat(IntStream.range(0, cells).filter(i -> !contains(i))).isEmpty();
  }

  @Test
  void smallCellsAmongOverwritesStayNearTheCapacity() {
    Random random = new Random(1);
    for (int i = 0; i < 1_500_000; i++) {
      put(i % 10 == 0 ? i : i % 10, 10, random);
    }
    assertThat(cache.bytes()).isBetween(CAPACITY / 2, CAPACITY * 21 / 20);
  }

  @Test
  void forgottenCellsMakeRoomForOthers() {
    Random random = new Random(1);
    IntStream.range(0, 20_000).forEach(i -> put(i, 300, random));
    long before = cache.bytes();
    cache.forget(_ -> true);
    IntStream.range(20_000, 35_000).forEach(i -> put(i, 300, random));
    assertThat(cache.bytes()).isLessThanOrEqualTo(before);
  }

  private void put(int number, int size, Random random) {
    CellRef ref = new CellRef(1, Rig.key("r" + number));
    cache.putIf(() -> true, ref, CellCache.hash(ref), Optional.of(version(ref, size, random)));
  }

  private boolean contains(int number) {
    CellRef ref = new CellRef(1, Rig.key("r" + number));
    return cache.contains(ref, CellCache.hash(ref));
  }

  private static CellVersion version(CellRef ref, int size, Random random) {
    byte[] body = new byte[size];
    random.nextBytes(body);
    Lifetime.Source[] sources = Lifetime.Source.values();
    return new CellVersion(
        ref.key(),
        random.nextLong(),
        random.nextInt(),
        random.nextLong(),
        random.nextLong(),
        random.nextLong(),
        random.nextLong(),
        sources[random.nextInt(sources.length)],
        size,
        size == 0 ? null : Bytes.wrap(body));
  }
}
