package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.shard.Rig;
import dev.cellar.sql.CellTable;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class SharedLookupsTest {
  private static final CellTable TRIPS = CellTable.of(1, "trips");
  private static final CellTable RIDERS = CellTable.of(2, "riders");

  /** A query that the test ends. */
  private record Running(CellTable table, List<CellKey> keys, CompletableFuture<Long> version) {}

  private final BlockingQueue<Running> begun = new LinkedBlockingQueue<>();
  private final List<Running> held = new ArrayList<>();
  private final SharedLookups lookups =
      new SharedLookups((table, keys) -> {
        Running query = new Running(table, keys, new CompletableFuture<>());
        begun.add(query);
        return versions(table, keys, query.version.join());
      });

  @AfterEach
  void endQueries() {
    held.forEach(query -> query.version.complete(0L));
  }

  @Test
  void aLookupNeverJoinsAQueryThatHasBegunNorWaitsForIt() throws Exception {
    var first = ask(TRIPS, "a");
    Running older = nextQuery();
    var second = ask(TRIPS, "a");

    nextQuery().version.complete(2L);
    assertThat(second.get().version()).isEqualTo(2);
    older.version.complete(1L);
    assertThat(first.get().version()).isEqualTo(1);
  }

  @Test
  void waitingLookupsOfOneTableShareAQuery() throws Exception {
    Running busy = occupyAll();
    var a = ask(TRIPS, "a");
    var rider = ask(RIDERS, "a");
    var b = ask(TRIPS, "b");
    var again = ask(TRIPS, "a");

    busy.version.complete(0L);
    Running trips = nextQuery();
    assertThat(trips.keys).containsExactly(Rig.key("a"), Rig.key("b"));
    trips.version.complete(7L);
    nextQuery().version.complete(8L);

    assertThat(List.of(a.get(), b.get(), again.get(), rider.get()))
        .containsExactly(
            cell(TRIPS, Rig.key("a"), 7),
            cell(TRIPS, Rig.key("b"), 7),
            cell(TRIPS, Rig.key("a"), 7),
            cell(RIDERS, Rig.key("a"), 8));
  }

  @Test
  void aFailedQueryFailsAllItsLookupsAndNoOthers() throws Exception {
    Running busy = occupyAll();
    var failing = List.of(ask(TRIPS, "a"), ask(TRIPS, "b"));
    var other = ask(RIDERS, "a");

    busy.version.complete(0L);
    nextQuery().version.completeExceptionally(ProblemException.unavailable("the database failed"));
    nextQuery().version.complete(3L);

    failing.forEach(
        it -> assertThatThrownBy(it::get).rootCause().hasMessage("the database failed"));
    assertThat(other.get().version()).isEqualTo(3);
  }

  @Test
  void aLookupThatGetsNoTurnIsRefusedAndNeverQueried() throws Exception {
    Running busy = occupyAll();

    assertThatThrownBy(() -> lookups.find(TRIPS, List.of(Rig.key("late"))))
        .isInstanceOfSatisfying(
            ProblemException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.OVERLOADED));

    var next = ask(TRIPS, "next");
    busy.version.complete(0L);
    Running query = nextQuery();
    assertThat(query.keys).containsExactly(Rig.key("next"));
    query.version.complete(1L);
    assertThat(next.get().version()).isEqualTo(1);
  }

  @Test
  void underLoadEachCallerSeesAllThatWasStoredBeforeItAsked() {
    AtomicLong stored = new AtomicLong();
    SharedLookups shared =
        new SharedLookups((table, keys) -> {
          long version = stored.get();
          Thread.yield();
          return versions(table, keys, version);
        });
    Parallel.map(
        IntStream.range(0, 48).boxed().toList(),
        seed -> {
          Random random = new Random(seed);
          for (int i = 0; i < 200; i++) {
            CellTable table = random.nextBoolean() ? TRIPS : RIDERS;
            CellKey key = Rig.key("r" + random.nextInt(8));
            long least = stored.incrementAndGet();
            CellVersion found = shared.find(table, List.of(key)).get(key);
            assertThat(found).isEqualTo(cell(table, key, Math.max(least, found.version())));
          }
          return true;
        });
  }

  /** Holds the lone caller's query and every shared one. Returns one of the latter. */
  private Running occupyAll() throws InterruptedException {
    for (int i = 0; i <= SharedLookups.MAX_QUERIES; i++) {
      var _ = ask(TRIPS, "busy" + i);
      nextQuery();
    }
    return held.getLast();
  }

  /** Returns once the caller waits. */
  private CompletableFuture<CellVersion> ask(CellTable table, String row) {
    CellKey key = Rig.key(row);
    List<Thread> caller = new ArrayList<>();
    CompletableFuture<CellVersion> found =
        CompletableFuture.supplyAsync(
            () -> lookups.find(table, List.of(key)).get(key),
            work -> caller.add(Thread.ofPlatform().daemon().start(work)));
    List<Thread.State> waits = List.of(Thread.State.WAITING, Thread.State.TIMED_WAITING);
    await()
        .pollInterval(Duration.ofMillis(1))
        .until(() -> waits.contains(caller.getFirst().getState()));
    return found;
  }

  private Running nextQuery() throws InterruptedException {
    Running query = begun.poll(30, TimeUnit.SECONDS);
    assertThat(query).isNotNull();
    held.add(query);
    return query;
  }

  private static Map<CellKey, CellVersion> versions(
      CellTable table, List<CellKey> keys, long version) {
    return keys.stream().collect(Collectors.toMap(key -> key, key -> cell(table, key, version)));
  }

  private static CellVersion cell(CellTable table, CellKey key, long version) {
    Bytes body = Bytes.utf8(table.cells());
    return new CellVersion(
        key, version, 1, 1, 1, 0, 0, Lifetime.Source.UNRECORDED, body.length(), body);
  }
}
