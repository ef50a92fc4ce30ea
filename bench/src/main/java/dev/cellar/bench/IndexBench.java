package dev.cellar.bench;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.Index;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Query;
import dev.cellar.client.Result;
import dev.cellar.client.WriteOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** An index's lag, its backfill, and a query's time as the data grows, on nodes with MySQL. */
@CommandLine.Command(
    name = "scripts/bench IndexBench",
    mixinStandardHelpOptions = true,
    showDefaultValues = true)
public final class IndexBench implements Callable<Integer> {
  private static final int WRITES_PER_SECOND = 500;
  private static final int WRITES_PER_PROBE = 10;
  private static final int TRIPS_PER_DRIVER = 20;
  private static final IndexOptions BY_DRIVER = IndexOptions.on("BASE", "driver.id", "fare");

  enum Figure {
    BACKFILL,
    QUERY,
    LAG
  }

  @Option(names = "--only", split = ",", description = "some of backfill, query and lag")
  List<Figure> figures = List.of(Figure.values());

  @Option(names = "--copies")
  int copies = 1;

  @Option(names = "--cells", description = "backfilled, and queried at a tenth and in full")
  int cells = 100_000;

  @Option(names = "--seconds", description = "of warm-up, and then of each timed run")
  int seconds = 8;

  public static void main(String[] args) {
    System.exit(
        new CommandLine(new IndexBench()).setCaseInsensitiveEnumValuesAllowed(true).execute(args));
  }

  @Override
  public Integer call() throws Exception {
    try (CellarContender cellar = new CellarContender(copies)) {
      CellarClient client = cellar.client();
      if (figures.contains(Figure.BACKFILL) || figures.contains(Figure.QUERY)) {
        Index small = backfill(client, "small", cells / 10);
        Index large = backfill(client, "large", cells);
        if (figures.contains(Figure.QUERY)) {
          queries(small, large);
        }
      }
      if (figures.contains(Figure.LAG)) {
        lag(client);
      }
    }
    return 0;
  }

  private static Index backfill(CellarClient client, String name, int count)
      throws InterruptedException {
    client.createDatastore(name);
    Datastore trips = client.datastore(name);
    for (int from = 0; from < count; from += 5000) {
      trips
          .batch(
              IntStream.range(from, Math.min(count, from + 5000))
                  .mapToObj(n ->
                      Operation.put(
                          "trip-" + n, "BASE", trip(n / TRIPS_PER_DRIVER, n), WriteOptions.NONE))
                  .toList())
          .forEach(Result::written);
    }
    Index index = trips.index("by-driver");
    long start = System.nanoTime();
    index.create(BY_DRIVER);
    while (!index.describe().ready()) {
      Thread.sleep(100);
    }
    System.out.printf(
        Locale.ROOT,
        "backfill cells=%d cells/s=%.0f%n",
        count,
        count * 1e9 / (System.nanoTime() - start));
    return index;
  }

  /** The two sizes take turns, so that warming up and noise favour neither. */
  private void queries(Index small, Index large) {
    Histogram onSmall = histogram();
    Histogram onLarge = histogram();
    Random random = new Random(1);
    for (int run = 0; run < 2; run++) {
      onSmall.reset();
      onLarge.reset();
      for (long start = System.nanoTime(); System.nanoTime() - start < seconds * 1_000_000_000L; ) {
        onSmall.recordValue(
            microsToFind(small, random.nextInt(cells / 10 / TRIPS_PER_DRIVER), TRIPS_PER_DRIVER));
        onLarge.recordValue(
            microsToFind(large, random.nextInt(cells / TRIPS_PER_DRIVER), TRIPS_PER_DRIVER));
      }
    }
    print("query cells=" + cells / 10, onSmall);
    print("query cells=" + cells, onLarge);
  }

  /**
   * Times strong queries from a write's acknowledgement. One for a driver with no trips waits until
   * the index has that write, so it bounds the lag. One that returns the write waits for a database
   * commit too.
   */
  private void lag(CellarClient client) throws Exception {
    client.createDatastore("live");
    Datastore trips = client.datastore("live");
    Index index = trips.index("by-driver");
    index.create(BY_DRIVER);
    index.awaitReady(_ -> {});
    int warmUp = seconds * WRITES_PER_SECOND;
    Histogram lag = histogram();
    Histogram found = histogram();
    List<Future<?>> writes = new ArrayList<>();
    long start = System.nanoTime();
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < 2 * warmUp; i++) {
        int number = i;
        TimeUnit.NANOSECONDS.sleep(
            start + i * 1_000_000_000L / WRITES_PER_SECOND - System.nanoTime());
        writes.add(
            threads.submit(() -> {
              trips.put("trip-" + number, "BASE", trip(number, number));
              if (number % WRITES_PER_PROBE == 0) {
                boolean own = number / WRITES_PER_PROBE % 2 == 0;
                long taken = own ? microsToFind(index, number, 1) : microsToFind(index, -1, 0);
                if (number >= warmUp) {
                  (own ? found : lag).recordValue(taken);
                }
              }
            }));
      }
      for (Future<?> write : writes) {
        write.get();
      }
    }
    print("lag writes/s=" + Math.round(writes.size() * 1e9 / (System.nanoTime() - start)), lag);
    print("query-own-write", found);
  }

  private static long microsToFind(Index index, int driver, int expected) {
    long start = System.nanoTime();
    long found = index.query(Query.where("driver.id", driver)).stream().count();
    if (found != expected) {
      throw new IllegalStateException(
          "driver " + driver + " has " + found + " trips, not " + expected);
    }
    return (System.nanoTime() - start) / 1000;
  }

  /** About 300 bytes. */
  private static Json trip(int driver, int number) {
    return Json.parse(
        "{\"driver\":{\"id\":"
            + driver
            + "},\"fare\":"
            + number % 97
            + ".5,\"route\":\""
            + "x".repeat(256)
            + "\"}");
  }

  private static Histogram histogram() {
    return new ConcurrentHistogram(3_600_000_000L, 3);
  }

  private static void print(String what, Histogram micros) {
    System.out.printf(
        Locale.ROOT,
        "%s samples=%d p50_ms=%.1f p99_ms=%.1f%n",
        what,
        micros.getTotalCount(),
        micros.getValueAtPercentile(50) / 1e3,
        micros.getValueAtPercentile(99) / 1e3);
  }
}
