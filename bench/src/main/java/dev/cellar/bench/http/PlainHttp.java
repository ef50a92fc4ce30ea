package dev.cellar.bench.http;

import static dev.cellar.bench.rig.Checks.check;
import static dev.cellar.bench.rig.Trips.COLUMN;
import static java.util.Objects.requireNonNull;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.Comparison;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Measured;
import dev.cellar.bench.rig.Profiler;
import dev.cellar.bench.rig.Table;
import dev.cellar.bench.rig.Trip;
import dev.cellar.bench.rig.Trips;
import dev.cellar.client.Json;
import dev.cellar.testkit.Http;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Puts and gets of one trip a request, sent to the leader, as a program with no client library
 * would.
 */
@Command(name = "http", description = "Plain HTTP puts and gets, on Cellar and on etcd.")
public final class PlainHttp implements Runnable {
  /** Cellar's rate of puts as a multiple of etcd's. */
  private static final double PUT_TARGET = 1;

  /** Gets choose among the first trips, so that the faster store does not have more to read. */
  private static final int READ_TRIPS = 10_000;

  private static final Trips TRIPS = new Trips(1, 1000);

  enum Peer {
    ETCD,
    NONE
  }

  private record Job(boolean puts, int connections) {
    @Override
    public String toString() {
      return (puts ? "put-" : "get-") + connections;
    }
  }

  @Option(names = "--peer", description = "etcd or none")
  Peer peer = Peer.ETCD;

  @Option(
      names = "--connections",
      split = ",",
      paramLabel = "N",
      description = "A put job and a get job run for each.")
  List<Integer> connections = List.of(1, 32);

  @Option(names = "--warm-up", paramLabel = "S", description = "Seconds of the same jobs")
  double warmUp = 45;

  @Option(names = "--seconds", paramLabel = "S", description = "For each job")
  double seconds = 5;

  @Mixin Layout layout = new Layout();
  @Mixin Profiler profiler = new Profiler();

  @Override
  public void run() {
    System.out.println(layout);
    Map<Job, Measured> cellar;
    try (CellarRig rig = new CellarRig(layout, List.of("trips"))) {
      cellar =
          run("cellar", new Cellar(rig), (job, work) -> profiler.during(job.toString(), rig, work));
    }
    if (peer == Peer.ETCD) {
      try (Etcd etcd = new Etcd(layout.copies)) {
        System.out.println(compare(cellar, run("etcd", etcd, (_, work) -> work.get())));
      }
    }
  }

  private Map<Job, Measured> run(
      String name, Endpoint store, BiFunction<Job, Supplier<Measured>, Measured> observer) {
    List<Job> jobs =
        Stream.of(true, false)
            .flatMap(puts -> connections.stream().map(count -> new Job(puts, count)))
            .toList();
    AtomicInteger stored = new AtomicInteger();
    for (Job job : jobs) {
      drive(store, store.leader(), job, warmUp / jobs.size(), stored);
    }
    Map<Job, Measured> results = new LinkedHashMap<>();
    for (Job job : jobs) {
      store.awaitWritten();
      String leader = store.leader();
      Measured measured =
          observer.apply(
              job,
              () ->
                  Measured.of(
                      () -> drive(store, leader, job, seconds, stored),
                      job.puts ? store::awaitWritten : () -> {}));
      try (Wire wire = new Wire(leader)) {
        checkGet(store, wire, stored.get() - 1);
      }
      System.out.println(name + " " + job + ": " + measured);
      results.put(job, measured);
    }
    return results;
  }

  private static Calls drive(
      Endpoint store, String leader, Job job, double seconds, AtomicInteger stored) {
    List<Wire> wires = Stream.generate(() -> new Wire(leader)).limit(job.connections).toList();
    try {
      return Calls.during(
          Calls.seconds(seconds),
          job.connections,
          (caller, _) -> {
            if (job.puts) {
              Trip trip = TRIPS.get(stored.getAndIncrement());
              store.put(wires.get(caller), trip.id(), Json.from(trip).text());
            } else {
              checkGet(
                  store,
                  wires.get(caller),
                  ThreadLocalRandom.current().nextInt(Math.min(READ_TRIPS, stored.get())));
            }
            return 1;
          });
    } finally {
      wires.forEach(Wire::close);
    }
  }

  private static void checkGet(Endpoint store, Wire wire, int number) {
    Trip trip = TRIPS.get(number);
    check(Json.from(trip).text(), store.get(wire, trip.id()));
  }

  private static Table compare(Map<Job, Measured> cellar, Map<Job, Measured> etcd) {
    Table table = Comparison.table("etcd");
    cellar.forEach((job, ours) ->
        new Comparison(ours, requireNonNull(etcd.get(job)))
            .addTo(table, job.toString(), job.puts ? PUT_TARGET : Comparison.NO_TARGET));
    return table;
  }

  private record Cellar(CellarRig rig) implements Endpoint {
    @Override
    public String leader() {
      return rig.cluster().leader();
    }

    @Override
    public void put(Wire wire, String key, String value) {
      wire.call("PUT", Http.cell("trips", key, COLUMN), value);
    }

    @Override
    public String get(Wire wire, String key) {
      return wire.call("GET", Http.cell("trips", key, COLUMN), "");
    }

    @Override
    public void awaitWritten() {
      rig.awaitWritten();
    }
  }
}
