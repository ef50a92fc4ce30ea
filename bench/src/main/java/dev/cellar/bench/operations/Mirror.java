package dev.cellar.bench.operations;

import static dev.cellar.testkit.Cluster.eventually;
import static java.util.stream.Collectors.joining;

import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Servers;
import dev.cellar.client.Datastore;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.ProcessCluster;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code cellar mirror} in a small heap, from a MySQL that syncs every commit. */
@Command(name = "mirror", description = "Copying and following a live MySQL.")
public final class Mirror implements Callable<Integer> {
  private static final int ROW_BYTES = 1000;
  private static final int WRITERS = 16;

  @Option(names = "--heap", paramLabel = "MB", description = "The mirror's heap")
  int heap = 96;

  @Option(names = "--heaps", paramLabel = "N", description = "The table's size, in heaps")
  double heaps = 10;

  @Option(names = "--rate", paramLabel = "N", description = "Changes a second, for the lag")
  int rate = 1000;

  @Option(names = "--seconds", paramLabel = "S", description = "For each load")
  int seconds = 30;

  @Mixin Layout layout = new Layout();

  private final Path logs = Folders.temporary("mirror");
  private final AtomicLong commits = new AtomicLong();
  private List<String> command = List.of();
  private String url = "";
  private int rows;

  @Override
  public Integer call() throws SQLException {
    System.out.println(layout);
    rows = (int) (heaps * heap * (1 << 20) / ROW_BYTES);
    try (DatabaseServer source = Servers.start(Engine.MYSQL);
        CellarRig rig = new CellarRig(layout, List.of())) {
      url = source.newDatabaseUrl();
      source.administer("GRANT REPLICATION SLAVE, REPLICATION CLIENT, PROCESS ON *.* TO cellar1");
      command =
          List.of("mirror", "--from", url, "--url", String.join(",", rig.cluster().addresses()));
      fill();
      System.out.printf(
          "Copied %,d rows of 1 kB in a heap of %d MB: %,.0f a second%n",
          rows, heap, rows / timed("--until-caught-up"));
      lag(rig.client().datastore("trips"));
      timed("--until-caught-up");
      commits.set(0);
      load(0).join();
      System.out.printf(
          "The source committed %,d changes a second, and the mirror followed %,.0f a second, its start included%n",
          commits.get() / seconds, commits.get() / timed("--until-caught-up"));
      System.out.printf("Verified %,.0f rows a second%n", rows / timed("--verify"));
    }
    return 0;
  }

  private void fill() throws SQLException {
    try (Connection connection = DatabaseServer.connect(url);
        Statement sql = connection.createStatement()) {
      sql.execute("CREATE TABLE trips (id INT PRIMARY KEY, n BIGINT, note VARCHAR(1000))");
      for (int from = 0; from < rows; from += 1000) {
        sql.execute(
            IntStream.range(from, Math.min(rows, from + 1000))
                .mapToObj(id -> "(" + id + ", 0, TO_BASE64(RANDOM_BYTES(730)))")
                .collect(joining(",", "INSERT INTO trips VALUES ", "")));
      }
    }
  }

  /** The time from the commit of a marked row until Cellar has it, under a steady load. */
  private void lag(Datastore trips) throws SQLException {
    ChildProcess mirror = start("--resume");
    try (Connection connection = DatabaseServer.connect(url);
        Statement sql = connection.createStatement()) {
      eventually().until(() -> mirror.log().contains("Following"));
      CompletableFuture<Void> load = load(rate);
      List<Long> millis = new ArrayList<>();
      while (!load.isDone()) {
        rows++;
        String key = Integer.toString(-rows);
        sql.execute("INSERT INTO trips (id) VALUES (" + key + ")");
        long start = System.nanoTime();
        eventually()
            .pollInterval(Duration.ofMillis(5))
            .until(() -> trips.get(key, "BASE").isPresent());
        millis.add((System.nanoTime() - start) / 1_000_000);
      }
      load.join();
      millis.sort(null);
      System.out.printf(
          "Lag at %,d changes a second: median %d ms, longest %d ms, in %d samples%n",
          commits.get() / seconds, millis.get(millis.size() / 2), millis.getLast(), millis.size());
    } finally {
      mirror.kill();
    }
  }

  /** Updates random rows, one to a commit. A rate of 0 is as fast as the source goes. */
  private CompletableFuture<Void> load(int perSecond) {
    int keys = rows;
    long start = System.nanoTime();
    long end = start + Duration.ofSeconds(seconds).toNanos();
    AtomicLong tickets = new AtomicLong();
    Runnable writer =
        () -> {
          try (Connection connection = DatabaseServer.connect(url);
              Statement sql = connection.createStatement()) {
            while (System.nanoTime() < end) {
              if (perSecond > 0) {
                LockSupport.parkNanos(
                    start
                        + tickets.getAndIncrement() * 1_000_000_000 / perSecond
                        - System.nanoTime());
              }
              commits.addAndGet(
                  sql.executeUpdate(
                      "UPDATE trips SET n = n + 1 WHERE id = "
                          + ThreadLocalRandom.current().nextInt(keys)));
            }
          } catch (SQLException e) {
            throw new IllegalStateException(e);
          }
        };
    return CompletableFuture.allOf(
        IntStream.range(0, WRITERS)
            .mapToObj(_ -> CompletableFuture.runAsync(writer, Thread::startVirtualThread))
            .toArray(CompletableFuture<?>[]::new));
  }

  /** The seconds that a run takes, which must succeed. */
  private double timed(String option) {
    long start = System.nanoTime();
    ChildProcess mirror = start(option);
    if (mirror.awaitExit(Duration.ofHours(1)) != 0) {
      throw new IllegalStateException("cellar mirror " + option + " failed:\n" + mirror.logTail());
    }
    return (System.nanoTime() - start) / 1e9;
  }

  private ChildProcess start(String... options) {
    return ProcessCluster.cellar(
        List.of("-XX:TieredStopAtLevel=4", "-Xmx" + heap + "m"),
        Stream.concat(command.stream(), Stream.of(options)).toList(),
        logs.resolve("log" + System.nanoTime()));
  }
}
