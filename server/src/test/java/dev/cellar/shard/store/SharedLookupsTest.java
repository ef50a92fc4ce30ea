package dev.cellar.shard.store;

import static dev.cellar.shard.store.SharedLookups.MAX_KEYS;
import static dev.cellar.shard.store.SharedLookups.MAX_THREADS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;
import static org.awaitility.Awaitility.await;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.shard.Rig;
import dev.cellar.sql.CellTable;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import dev.cellar.util.Parallel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class SharedLookupsTest {
  private static final CellTable TRIPS = CellTable.of(1, "trips");
  private static final CellTable RIDERS = CellTable.of(2, "riders");

  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final List<Runnable> threads = new CopyOnWriteArrayList<>();
  private final List<List<CellKey>> queries = new CopyOnWriteArrayList<>();
  private final AtomicLong stored = new AtomicLong(1);
  private volatile Runnable duringQuery = () -> {};
  private volatile Executor executor = threads::add;

  private final SharedLookups lookups =
      new SharedLookups(
          (table, keys) -> {
            if (keys.equals(keys("lone"))) {
              ended.join();
              return Map.of();
            }
            queries.add(keys);
            long version = stored.get();
            duringQuery.run();
            return versions(table, keys, version);
          },
          work -> executor.execute(work));

  @AfterEach
  void end() {
    ended.complete(true);
  }

  @Test
  void aLoneCallerMakesItsOwnQuery() {
    executor = _ -> fail("a thread was asked for");
    for (String row : List.of("a", "b")) {
      assertThat(lookups.find(TRIPS, keys(row))).isEqualTo(versions(TRIPS, keys(row), 1));
    }
  }

  @Test
  void lookupsOfOneTableShareAQueryAndEachGetsOnlyItsOwnCells() {
    var _ = ask(TRIPS, "lone");
    var a = ask(TRIPS, "a", "absent");
    var rider = ask(RIDERS, "a");
    var b = ask(TRIPS, "b", "a");
    threads.forEach(Runnable::run);

    assertThat(queries).containsExactly(keys("a", "absent", "b"), keys("a"));
    assertThat(a.join()).isEqualTo(versions(TRIPS, keys("a"), 1));
    assertThat(b.join()).isEqualTo(versions(TRIPS, keys("a", "b"), 1));
    assertThat(rider.join()).isEqualTo(versions(RIDERS, keys("a"), 1));
  }

  @Test
  void aLookupNeverJoinsAQueryThatHasBegun() {
    var _ = ask(TRIPS, "lone");
    var first = ask(TRIPS, "a");
    List<CompletableFuture<Map<CellKey, CellVersion>>> second = new ArrayList<>();
    duringQuery =
        () -> {
          duringQuery = () -> {};
          stored.set(2);
          second.add(ask(TRIPS, "a"));
        };
    threads.get(0).run();
    threads.get(1).run();

    assertThat(first.join()).isEqualTo(versions(TRIPS, keys("a"), 1));
    assertThat(second.getFirst().join()).isEqualTo(versions(TRIPS, keys("a"), 2));
  }

  @Test
  void groupsAndThreadsAreBoundedAndThenCallersMakeTheirOwnQueries() {
    var _ = ask(TRIPS, "lone");
    String[] many = IntStream.range(0, MAX_KEYS).mapToObj(i -> "r" + i).toArray(String[]::new);
    var full = Stream.generate(() -> ask(TRIPS, many)).limit(MAX_THREADS).toList();

    assertThat(lookups.find(TRIPS, keys("a"))).isEqualTo(versions(TRIPS, keys("a"), 1));
    assertThat(threads).hasSize(MAX_THREADS);
    threads.forEach(Runnable::run);
    assertThat(full).allSatisfy(it -> assertThat(it.join()).hasSize(MAX_KEYS));

    var later = ask(TRIPS, "b");
    threads.get(MAX_THREADS).run();
    assertThat(later.join()).containsOnlyKeys(keys("b"));
  }

  @Test
  void aFailedQueryFailsAllItsLookupsWithItsOwnProblem() {
    var _ = ask(TRIPS, "lone");
    ProblemException problem = ProblemException.unavailable("the database failed");
    duringQuery =
        () -> {
          throw problem;
        };
    for (int round = 0; round <= MAX_THREADS; round++) {
      var failing = List.of(ask(TRIPS, "a"), ask(TRIPS, "b"));
      threads.get(round).run();
      failing.forEach(it -> assertThatThrownBy(it::join).cause().isSameAs(problem));
    }
  }

  @Test
  void aThreadThatCannotStartLeavesNoGroupBehind() {
    var _ = ask(TRIPS, "lone");
    executor =
        _ -> {
          throw new RejectedExecutionException();
        };
    for (int round = 0; round <= MAX_THREADS; round++) {
      assertThatThrownBy(() -> lookups.find(TRIPS, keys("a")))
          .isInstanceOf(RejectedExecutionException.class);
    }

    executor = work -> Thread.ofPlatform().daemon().start(work);
    assertThat(lookups.find(TRIPS, keys("b"))).containsOnlyKeys(keys("b"));
    assertThat(queries).containsExactly(keys("b"));
  }

  @Test
  void underLoadEachCallerSeesAllThatWasStoredBeforeItAsked() {
    executor = work -> Environment.current().execute("look-ups", work);
    duringQuery = Thread::yield;
    Parallel.map(
        IntStream.range(0, 48).boxed().toList(),
        seed -> {
          Random random = new Random(seed);
          for (int i = 0; i < 100; i++) {
            CellTable table = random.nextBoolean() ? TRIPS : RIDERS;
            List<CellKey> keys = keys("r" + random.nextInt(8));
            long least = stored.incrementAndGet();
            Map<CellKey, CellVersion> found = lookups.find(table, keys);
            long version = found.get(keys.getFirst()).version();
            assertThat(found).isEqualTo(versions(table, keys, Math.max(least, version)));
          }
          return true;
        });
  }

  /** Returns once the caller waits. */
  private CompletableFuture<Map<CellKey, CellVersion>> ask(CellTable table, String... rows) {
    List<CellKey> keys = keys(rows);
    List<Thread> caller = new ArrayList<>();
    var found =
        CompletableFuture.supplyAsync(
            () -> lookups.find(table, keys),
            work -> caller.add(Thread.ofPlatform().daemon().start(work)));
    List<Thread.State> waits = List.of(Thread.State.WAITING, Thread.State.TIMED_WAITING);
    await()
        .pollInterval(Duration.ofMillis(1))
        .until(() -> waits.contains(caller.getFirst().getState()));
    return found;
  }

  private static List<CellKey> keys(String... rows) {
    return Stream.of(rows).map(Rig::key).toList();
  }

  private static Map<CellKey, CellVersion> versions(
      CellTable table, List<CellKey> keys, long version) {
    return keys.stream()
        .filter(key -> !key.equals(Rig.key("absent")))
        .collect(Collectors.toMap(key -> key, key -> cell(table, key, version)));
  }

  private static CellVersion cell(CellTable table, CellKey key, long version) {
    Bytes body = Bytes.utf8(table.cells());
    return new CellVersion(
        key, version, 1, 1, 1, 0, 0, Lifetime.Source.UNRECORDED, body.length(), body);
  }
}
