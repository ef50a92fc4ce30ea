package dev.cellar.bench.everyday;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Measured;
import dev.cellar.bench.rig.MongoRig;
import dev.cellar.bench.rig.Profiler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Runs the jobs on Cellar and then on MongoDB, so that neither competes with the other's servers.
 */
@Command(
    name = "everyday",
    description = "Everyday jobs on Cellar and on MongoDB, and the geometric mean of the ratios.",
    footer = "%nA round takes about six minutes. docs/performance.md describes the jobs.")
public final class Everyday implements Runnable {
  private static final int TRIPS = 300_000;
  private static final String MEASURED = "trips";

  /**
   * A later job can undo what the JIT compiled for an earlier one, so the warm-up goes round twice.
   */
  private static final List<String> WARM_UPS = List.of("warm-up-1", "warm-up-2");

  private static final int WARM_UP_TRIPS_PER_SECOND = 450;

  enum Peer {
    MONGO,
    NONE
  }

  @Option(
      names = "--only",
      split = ",",
      paramLabel = "JOB",
      showDefaultValue = CommandLine.Help.Visibility.NEVER,
      description = "Some of: ${COMPLETION-CANDIDATES}")
  List<Job> only = List.of(Job.values());

  @Option(names = "--peer", description = "mongo or none")
  Peer peer = Peer.MONGO;

  @Option(
      names = "--scale",
      paramLabel = "X",
      description = "The data as a multiple of 300,000 trips, such as 0.1 or 10")
  double scale = 1;

  @Option(
      names = "--warm-up",
      paramLabel = "S",
      description = "Seconds of the same jobs on other data")
  double warmUp = 45;

  @Option(
      names = "--seconds",
      paramLabel = "S",
      description = "For each job but the load and the index build, which run once")
  double seconds = 5;

  @Option(
      names = "--rounds",
      description = "Each is on new servers, and the table has each job's median round.")
  int rounds = 1;

  @Mixin Layout layout = new Layout();
  @Mixin Profiler profiler = new Profiler();

  @Override
  public void run() {
    if (layout.shards == 1 && only.contains(Job.TRANSFER_ACROSS)) {
      System.out.println(Job.TRANSFER_ACROSS + " is left out, since it needs --shards 2");
    }
    System.out.printf("%,d trips, %s%n", wholeBatches(TRIPS * scale), layout);
    List<Report> reports = new ArrayList<>();
    do {
      reports.add(round());
    } while (reports.size() < rounds);
    System.out.println(Report.median(reports));
  }

  private Report round() {
    Map<Job, Measured> cellar;
    CellarRig rig =
        new CellarRig(layout, Stream.concat(WARM_UPS.stream(), Stream.of(MEASURED)).toList());
    try (Store store = new CellarStore(rig)) {
      cellar = run("cellar", store, (job, work) -> profiler.during(job.toString(), rig, work));
    }
    Map<Job, Measured> mongo = Map.of();
    if (peer == Peer.MONGO) {
      try (Store store = new MongoStore(new MongoRig(layout.copies))) {
        mongo = run("mongo", store, (_, work) -> work.get());
      }
    }
    return new Report(cellar, mongo);
  }

  private Map<Job, Measured> run(
      String name, Store store, BiFunction<Job, Supplier<Measured>, Measured> observer) {
    List<Job> jobs =
        only.stream()
            .filter(job -> job != Job.TRANSFER_ACROSS || layout.shards > 1)
            .distinct()
            .sorted()
            .toList();
    if (warmUp > 0) {
      warmUp(store, jobs);
    }
    Dataset data = new Dataset(store, MEASURED, wholeBatches(TRIPS * scale));
    Map<Job, Measured> results = new EnumMap<>(Job.class);
    for (Job job : jobs) {
      data.prepare(job);
      Trial.Meter meter =
          (writes, calls) ->
              observer.apply(
                  job, () -> Measured.of(calls, writes ? store::awaitWritten : () -> {}));
      Measured measured = job.run(new Trial(data, job.callers(), Calls.seconds(seconds), meter));
      System.out.println(name + " " + job + ": " + measured);
      results.put(job, measured);
    }
    return results;
  }

  /** Each job gets an equal share of the time that is left. */
  private void warmUp(Store store, List<Job> jobs) {
    long end = System.nanoTime() + Calls.seconds(warmUp).toNanos();
    int left = WARM_UPS.size() * jobs.size();
    for (String name : WARM_UPS) {
      Dataset data = new Dataset(store, name, wholeBatches(warmUp * WARM_UP_TRIPS_PER_SECOND));
      for (Job job : jobs) {
        data.prepare(job);
        Duration share = Duration.ofNanos((end - System.nanoTime()) / left--);
        job.run(new Trial(data, job.callers(), share, (_, calls) -> Measured.of(calls, () -> {})));
      }
    }
    store.awaitWritten();
  }

  private static int wholeBatches(double trips) {
    return Math.toIntExact(Math.max(2, Math.round(trips / Dataset.BATCH)) * Dataset.BATCH);
  }
}
