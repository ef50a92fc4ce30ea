package dev.cellar.bench.consuming;

import static dev.cellar.bench.rig.Checks.check;
import static dev.cellar.bench.rig.Trips.COLUMN;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.Trips;
import dev.cellar.client.Datastore;
import dev.cellar.client.From;
import dev.cellar.client.Handler;
import dev.cellar.client.Index;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Query;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import org.HdrHistogram.Histogram;

/**
 * How soon others hear of writes that arrive at a steady rate, whether or not earlier ones are
 * done.
 *
 * @param warmUp how many of the writes are not measured
 */
record SteadyWrites(int rate, int warmUp, int total) {
  /** No two trips have the same driver. */
  private static final Trips TRIPS = new Trips(1, Integer.MAX_VALUE);

  private static final int WRITES_PER_QUERY = 10;

  /** A position is the time of the leader's decision, and one machine's clock gives both times. */
  void triggerLatency(Datastore trips) throws InterruptedException {
    Histogram latency = Calls.newHistogram();
    Set<Integer> handled = ConcurrentHashMap.newKeySet();
    CountDownLatch left = new CountDownLatch(total);
    Handler handler =
        (change, _) -> {
          long micros = ChronoUnit.MICROS.between(change.time(), Instant.now());
          int number = TRIPS.number(change.row());
          if (handled.add(number)) {
            record(latency, number, Math.max(0, micros));
            left.countDown();
          }
        };
    try (Trigger _ =
        trips.trigger("g", COLUMN, From.NOW, TriggerOptions.DEFAULT.threads(16), handler)) {
      write(trips, _ -> {});
      left.await();
    }
    Consumers.print("From the leader's decision to a trigger", latency);
  }

  /**
   * Times strong queries from a write's acknowledgement. One for a driver with no trips only waits
   * until the index has that write, so it bounds the lag. The other also returns the write.
   */
  void indexLag(Datastore trips) throws InterruptedException {
    Index index = trips.index("by-driver");
    index.create(IndexOptions.on(COLUMN, "driver"));
    index.awaitReady(_ -> {});
    Histogram lag = Calls.newHistogram();
    Histogram found = Calls.newHistogram();
    write(
        trips,
        number -> {
          if (number % WRITES_PER_QUERY == 0) {
            boolean own = number / WRITES_PER_QUERY % 2 == 0;
            long start = System.nanoTime();
            check(
                own ? 1 : 0,
                index.query(Query.where("driver", own ? number : -1)).stream().count(),
                "a driver's trips");
            record(own ? found : lag, number, (System.nanoTime() - start) / 1000);
          }
        });
    Consumers.print("Index lag", lag);
    Consumers.print("A query that finds the write just made", found);
  }

  private void record(Histogram histogram, int number, long micros) {
    if (number >= warmUp) {
      histogram.recordValue(micros);
    }
  }

  private void write(Datastore trips, IntConsumer afterwards) {
    List<CompletableFuture<Void>> writes = new ArrayList<>();
    long start = System.nanoTime();
    for (int next = 0; next < total; next++) {
      int number = next;
      LockSupport.parkNanos(start + number * 1_000_000_000L / rate - System.nanoTime());
      writes.add(
          CompletableFuture.runAsync(
              () -> {
                trips.put(TRIPS.key(number), COLUMN, Json.from(TRIPS.get(number)));
                afterwards.accept(number);
              },
              Thread::startVirtualThread));
    }
    writes.forEach(CompletableFuture::join);
  }
}
