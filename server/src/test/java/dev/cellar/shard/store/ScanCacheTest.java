package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.shard.Rig;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.shard.state.Effect;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.ScanReader;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScanCacheTest {
  private static final long PARTITION = 2;

  @ParameterizedTest
  @CsvSource({
    "0, at once",
    "300000, at once",
    "300000, late",
    "1000000000, late",
    "1000000000, beside"
  })
  void givesWhatTheDatabaseHasThroughWritesAndRemovals(long capacity, String packing) {
    Random random = new Random(capacity);
    List<Runnable> late = new ArrayList<>();
    Executor packer =
        switch (packing) {
          case "late" -> late::add;
          case "beside" -> task -> late.add(CompletableFuture.runAsync(task)::join);
          default -> Runnable::run;
        };
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      ScanCache cache = new ScanCache(rig.store, capacity, packer);
      int hits = 0;
      for (int round = 0; round < 40; round++) {
        write(sequencer, random);
        if (round % 8 == 7) {
          List<CellVersion> stored = rig.cells();
          Slot gone = Slot.of(stored.get(random.nextInt(stored.size())));
          sequencer.submit(
              context -> {
                context.emit(
                    new Effect.Remove(Rig.DATASTORE, PARTITION, List.of(gone), List.of(), 0, 0));
                return true;
              },
              Deadline.inMillis(60_000));
        }
        late.reversed().forEach(Runnable::run);
        late.clear();
        // A read that the database trails must leave nothing behind that a later one would trust.
        if (round > 0) {
          scan(rig, cache, random, new ArrayList<>());
        }
        rig.store.flush();
        List<CellVersion> found = new ArrayList<>();
        hits += scan(rig, cache, random, found);

        assertThat(found)
            .isEqualTo(
                rig.database.read(sql ->
                    new ScanReader(new CellReader(sql, table(rig)))
                        .newestFirst(PARTITION, 0, Long.MAX_VALUE, 100_000)));
        assertThat(cache.bytes()).isLessThanOrEqualTo(capacity);
      }
      assertThat(hits > 40).isEqualTo(capacity > 0);
      cache.clear();
      assertThat(cache.bytes()).isZero();
    }
  }

  private static void write(Sequencer sequencer, Random random) {
    Rig.decide(
        sequencer,
        false,
        IntStream.rangeClosed(0, random.nextInt(80))
            .mapToObj(_ ->
                CellOp.put(
                    Rig.key("r" + random.nextInt(500)),
                    Bytes.utf8(
                        "7".repeat(1 + random.nextInt(random.nextInt(8) == 0 ? 10_000 : 300))),
                    Condition.NONE))
            .toArray(CellOp[]::new));
  }

  /**
   * Goes on from anywhere within a stretch, as a walk does. Returns how many came from the cache.
   */
  private static int scan(Rig rig, ScanCache cache, Random random, List<CellVersion> found) {
    int hits = 0;
    long next =
        rig.store.state().partition(Rig.DATASTORE, PARTITION).orElseThrow().extent().lastPosition()
            + 1;
    while (next > 1) {
      long below = next;
      int limit = 1 + random.nextInt(400);
      ScanCache.Stretch stretch = cache.find(Rig.DATASTORE, PARTITION, below, limit).orElse(null);
      if (stretch == null) {
        stretch =
            rig.database.read(sql ->
                cache.read(new CellReader(sql, table(rig)), PARTITION, PARTITION, 0, below, limit));
      } else {
        hits++;
      }
      List<CellVersion> rows = stretch.rows();
      boolean stopsEarly = rows.size() > 1 && random.nextBoolean();
      found.addAll(stopsEarly ? rows.subList(0, rows.size() / 2) : rows);
      next = stopsEarly ? found.getLast().position() : stretch.from();
    }
    return hits;
  }

  private static CellTable table(Rig rig) {
    return rig.store.state().table(Rig.DATASTORE);
  }
}
