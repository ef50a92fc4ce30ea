package dev.cellar.shard.store;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.metrics.Scrape;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.shard.Rig;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Blocking;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Gets that miss the cache, which share queries only on a database server. */
class UncachedGetsTest {
  private static final int CALLERS = 16;
  private static final int ROWS = 64;

  @ParameterizedTest
  @MethodSource("dev.cellar.testkit.DatabaseServer#engines")
  void eachSeesItsOwnCellAndEveryWriteThatWasAcknowledged(DatabaseServer.Engine engine) {
    try (Rig rig = new Rig(Database.connect(DatabaseServer.shared(engine).newDatabaseUrl()));
        Sequencer sequencer = rig.leadAlone()) {
      CellTable table = rig.store.state().datastore(Rig.DATASTORE).table();
      LatestCells cells = rig.store.memory().latestCells();
      AtomicIntegerArray acknowledged = new AtomicIntegerArray(ROWS);
      IntStream.range(0, ROWS).forEach(row -> write(sequencer, row, acknowledged));
      long missesBefore = cells.misses();

      Parallel.map(
          IntStream.range(0, CALLERS).boxed().toList(),
          caller -> {
            Random random = new Random(caller);
            for (int step = 0; step < 100; step++) {
              if (step % 10 == 0) {
                write(sequencer, caller + CALLERS * random.nextInt(ROWS / CALLERS), acknowledged);
                rig.store.flush();
                cells.forget(_ -> true);
              }
              int row = random.nextInt(ROWS);
              int least = acknowledged.get(row);
              CellVersion found = cells.get(table, List.of(key(row))).get(key(row));
              assertThat(found.version()).isGreaterThanOrEqualTo(least);
              assertThat(found.body()).isEqualTo(body(row, found.version()));
            }
            return true;
          });

      assertThat(cells.misses() - missesBefore).isGreaterThan(ROWS);
    }
  }

  @ParameterizedTest
  @MethodSource("dev.cellar.testkit.DatabaseServer#engines")
  void anAttemptThatMissesPrefetchesWhatTheNextOneNeeds(DatabaseServer.Engine engine) {
    try (Rig rig = new Rig(Database.connect(DatabaseServer.shared(engine).newDatabaseUrl()));
        Sequencer sequencer = rig.leadAlone()) {
      CellTable table = rig.store.state().datastore(Rig.DATASTORE).table();
      LatestCells cells = rig.store.memory().latestCells();
      AtomicIntegerArray acknowledged = new AtomicIntegerArray(ROWS);
      IntStream.range(0, 3).forEach(row -> write(sequencer, row, acknowledged));
      rig.store.flush();
      cells.forget(ref -> ref.key().equals(key(0)));
      long hits = cells.hits();
      long misses = cells.misses();
      Supplier<Map<CellKey, CellVersion>> get =
          () -> cells.get(table, List.of(key(0), key(1), key(2)));

      Blocking first = Blocking.first();
      // The store lets go of what it has written a moment after it says so.
      eventually().until(() -> !cells.inMemory(new CellRef(Rig.DATASTORE, key(0))));
      assertThat(first.run(get)).isNull();
      first.prefetch().join();

      assertThat(Blocking.repeat().run(get).get(key(0)).body()).isEqualTo(body(0, 1));
      assertThat(cells.hits() - hits).isEqualTo(2);
      assertThat(cells.misses() - misses).isEqualTo(1);
    }
  }

  @ParameterizedTest
  @MethodSource("dev.cellar.testkit.DatabaseServer#engines")
  void byHttpEachIsRightAndCountsAsOneMiss(DatabaseServer.Engine engine) {
    try (LocalCluster cluster = LocalCluster.unreplicated(1, engine)) {
      cluster.create("d", "{\"partitions\":1}");
      List<Integer> rows = IntStream.range(0, ROWS).boxed().toList();
      // Every eighth is too large for the cache, and needs a thread after all.
      IntFunction<String> body = row -> '"' + "x".repeat(row % 8 == 0 ? 100_000 : row) + '"';
      rows.forEach(row -> cluster.http().put(cell(row), body.apply(row)).ok());
      cluster.restart(cluster.leader());
      cluster.awaitHealthy(1);

      Http http = cluster.http();
      Function<Integer, Object> check =
          row -> assertThat(http.get(cell(row)).ok().text()).isEqualTo(body.apply(row));
      for (int row : rows.subList(0, ROWS / 2)) {
        var _ = check.apply(row);
      }
      // A get that goes on to a thread, as for its body or a lapsed lease, looks a second time.
      assertThat(lookups(http, "hit")).isLessThan(ROWS / 2.0);
      Parallel.map(rows.subList(ROWS / 2, ROWS), check);
      assertThat(lookups(http, "miss")).isBetween(1.0 * ROWS, ROWS + 1.0); // The node's own dry run
      assertThat(http.get(cell(ROWS)).status()).isEqualTo(404);
    }
  }

  private static String cell(int row) {
    return Http.cell("d", "r" + row, "c");
  }

  private static double lookups(Http http, String result) {
    return Scrape.of(http).value("cellar_cache_lookups_total", "result=" + result);
  }

  /** Each row has one writer. */
  private static void write(Sequencer sequencer, int row, AtomicIntegerArray acknowledged) {
    int version = acknowledged.get(row) + 1;
    Rig.decide(sequencer, false, CellOp.put(key(row), body(row, version), Condition.NONE));
    acknowledged.set(row, version);
  }

  private static CellKey key(int row) {
    return Rig.key("r" + row);
  }

  private static Bytes body(int row, long version) {
    return Bytes.utf8("[" + row + "," + version + "]");
  }
}
