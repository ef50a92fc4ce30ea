package dev.cellar.bench.operations;

import static dev.cellar.bench.rig.Checks.check;
import static dev.cellar.bench.rig.Trips.COLUMN;
import static dev.cellar.testkit.Cluster.eventually;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Table;
import dev.cellar.bench.rig.Trip;
import dev.cellar.bench.rig.Trips;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.testkit.Operator;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.IntToDoubleFunction;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * The slowest put of one caller who never rests, during each of several events. It includes the
 * client's own retries, since that is the pause which a program sees.
 */
@Command(
    name = "pauses",
    description = "How long writes pause when a leader is killed or stopped, or a partition moves.")
public final class Pauses implements Runnable {
  private static final String DATASTORE = "trips";

  /** Every row has this shard key, so all writes go to one partition. */
  private static final String KEY = "k";

  enum Event {
    KILL,
    TERM,
    MOVE
  }

  @Option(
      names = "--only",
      split = ",",
      paramLabel = "EVENT",
      showDefaultValue = CommandLine.Help.Visibility.NEVER,
      description = "Some of: kill, term, move. A move takes a second shard.")
  List<Event> only = List.of(Event.values());

  @Option(names = "--rounds", paramLabel = "N", description = "Of each event")
  int rounds = 5;

  @Option(
      names = "--warm-up",
      paramLabel = "S",
      description = "Seconds of writes before each round")
  double warmUp = 5;

  @Option(
      names = "--sqlite",
      description = "Nodes use embedded SQLite, and not a MySQL server each.")
  boolean sqlite;

  private final Table table =
      new Table(
          "Event",
          "Slowest write, ms: median",
          "Worst",
          "Target",
          "The same between events: median");

  @Override
  public void run() {
    if (only.contains(Event.KILL) || only.contains(Event.TERM)) {
      try (CellarRig rig = start(1);
          Writer writer = new Writer(rig)) {
        if (only.contains(Event.KILL)) {
          measure(
              "kill -9 of the leader",
              "1,000",
              writer,
              _ -> failOver(rig, writer, rig.cluster()::kill));
        }
        if (only.contains(Event.TERM)) {
          measure(
              "SIGTERM to the leader",
              "100",
              writer,
              _ -> failOver(rig, writer, rig.cluster()::stop));
        }
      }
    }
    if (only.contains(Event.MOVE)) {
      try (CellarRig rig = start(2);
          Writer writer = new Writer(rig)) {
        move(rig, "s1");
        measure(
            "A move of the partition",
            "",
            writer,
            round -> writer.slowestDuring(() -> move(rig, round % 2 == 0 ? "s2" : "s1")));
      }
    }
    System.out.println(table);
  }

  private CellarRig start(int shards) {
    Layout layout = new Layout();
    layout.shards = shards;
    layout.sqlite = sqlite;
    System.out.println(layout);
    CellarRig rig = new CellarRig(layout, List.of());
    rig.client()
        .createDatastore(DATASTORE, DatastoreOptions.NONE.partitions(1).shardKeyDelimiter("/"));
    return rig;
  }

  private void measure(String event, String target, Writer writer, IntToDoubleFunction round) {
    double[] quiet = new double[rounds];
    double[] pauses = new double[rounds];
    for (int number = 0; number < rounds; number++) {
      quiet[number] = writer.slowestDuring(() -> Calls.pause(Calls.seconds(warmUp)));
      pauses[number] = round.applyAsDouble(number);
      System.out.println(event + ": " + Table.number(pauses[number]) + " ms");
    }
    Arrays.sort(quiet);
    Arrays.sort(pauses);
    table.add(
        event,
        Table.number(pauses[rounds / 2]),
        Table.number(pauses[rounds - 1]),
        target,
        Table.number(quiet[rounds / 2]));
  }

  /** Ends the leader's process, and starts it again once the pause is known. */
  private static double failOver(CellarRig rig, Writer writer, Consumer<String> end) {
    String leader = rig.cluster().leader();
    double pause = writer.slowestDuring(() -> end.accept(leader));
    rig.cluster().revive();
    rig.awaitHealthy();
    return pause;
  }

  private static void move(CellarRig rig, String shard) {
    rig.client().admin().pin(DATASTORE, KEY, shard);
    new Operator(rig.cluster()).awaitPinned(DATASTORE, shard);
  }

  /** Writes until it is closed, and then checks that each write is stored once. */
  private static final class Writer implements AutoCloseable {
    private static final Trips TRIPS = new Trips(1, 1000);

    /** An event is over when this many writes have followed it. */
    private static final int WRITES_AFTER = 20;

    private final Datastore trips;
    private final AtomicInteger written = new AtomicInteger();
    private final AtomicLong slowestNanos = new AtomicLong();
    private final CompletableFuture<Void> loop;
    private volatile boolean closed;

    Writer(CellarRig rig) {
      trips = rig.client().datastore(DATASTORE);
      loop = CompletableFuture.runAsync(this::write, Thread.ofPlatform().daemon()::start);
    }

    /** In milliseconds. */
    double slowestDuring(Runnable event) {
      awaitWrites();
      slowestNanos.set(0);
      event.run();
      awaitWrites();
      return slowestNanos.get() / 1e6;
    }

    @Override
    public void close() {
      closed = true;
      loop.join();
      check(
          written.get(),
          trips.scan().stream().filter(cell -> cell.version() == 1).count(),
          "writes that are stored once");
    }

    private void awaitWrites() {
      int goal = written.get() + WRITES_AFTER;
      eventually().until(() -> written.get() >= goal || loop.isDone());
      loop.getNow(null); // Throws what the writer threw.
    }

    private void write() {
      while (!closed) {
        Trip trip = TRIPS.get(written.get());
        long start = System.nanoTime();
        trips.put(KEY + "/" + trip.id(), COLUMN, Json.from(trip));
        slowestNanos.accumulateAndGet(System.nanoTime() - start, Math::max);
        written.incrementAndGet();
      }
    }
  }
}
