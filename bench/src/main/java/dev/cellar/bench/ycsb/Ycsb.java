package dev.cellar.bench.ycsb;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Measured;
import dev.cellar.bench.rig.Profiler;
import dev.cellar.bench.rig.Table;
import dev.cellar.testkit.DatabaseServer.Engine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import site.ycsb.DB;
import site.ycsb.WorkloadException;
import site.ycsb.measurements.Measurements;
import site.ycsb.workloads.CoreWorkload;

/** YCSB load, A and C on Cellar and on a peer in turn, ending with the ratios of the medians. */
@Command(
    name = "ycsb",
    description = "YCSB's load, A and C on Cellar and on a peer, after a restart of the nodes.")
public final class Ycsb implements Callable<Integer> {
  /** Cellar's rate as a multiple of MongoDB's, with three copies. Its p99 should be no worse. */
  private static final Map<String, Double> TARGETS = Map.of("load", 3.0, "a", 4.0, "c", 2.5);

  enum Peer {
    MONGO,
    MYSQL,
    MARIADB,
    CASSANDRA,
    /** Cellar alone, for profiling. */
    NONE
  }

  @Option(
      names = "--peer",
      description = "mongo, mysql, mariadb (one copy only), cassandra or none")
  Peer peer = Peer.MONGO;

  @Option(
      names = "--rounds",
      description = "Each is on new servers, and the table has their medians.")
  int rounds = 3;

  @Option(names = "--records", description = "Of 1 KB each")
  int records = 100_000;

  @Option(names = "--threads", description = "They share one client.")
  int threads = 32;

  @Option(names = "--uniform", description = "After C, also reads all records equally often.")
  boolean uniform;

  @Option(names = "--warm-up", paramLabel = "S", description = "Seconds before each of A and C")
  int warmUp = 10;

  @Option(
      names = "--seconds",
      paramLabel = "S",
      description = "Seconds measured for each of A and C")
  int seconds = 15;

  @Mixin Layout layout = new Layout();
  @Mixin Profiler profiler = new Profiler();

  @Override
  public Integer call() throws Exception {
    int copies = layout.copies;
    if (copies != 1 && peer == Peer.MARIADB) {
      System.err.println("mariadb runs with --copies 1 only");
      return 2;
    }
    List<List<Measured>> ours = new ArrayList<>();
    List<List<Measured>> theirs = new ArrayList<>();
    for (int round = 0; round < rounds; round++) {
      CellarContender cellar = new CellarContender(layout);
      ours.add(run("cellar", cellar, (phase, work) -> profiler.during(phase, cellar.rig(), work)));
      switch (peer) {
        case MONGO -> theirs.add(run("mongo", new MongoContender(copies)));
        case MYSQL -> theirs.add(run("mysql", new SqlContender(Engine.MYSQL, copies)));
        case MARIADB -> theirs.add(run("mariadb", new SqlContender(Engine.MARIADB, 1)));
        case CASSANDRA -> theirs.add(run("cassandra", Contender.cassandra(copies)));
        case NONE -> {}
      }
    }
    if (!theirs.isEmpty()) {
      System.out.println(compare(ours, theirs));
    }
    return 0;
  }

  private List<String> phases() {
    return uniform ? List.of("load", "a", "c", "uniform") : List.of("load", "a", "c");
  }

  private Table compare(List<List<Measured>> ours, List<List<Measured>> theirs) {
    Table table =
        new Table(
            "Workload",
            "Cellar, a second",
            "Peer",
            "Ratio",
            "Target",
            "Cellar's p99, ms",
            "Peer's");
    for (int phase = 0; phase < phases().size(); phase++) {
      double ourRate = median(ours, phase, Measured::perSecond);
      double theirRate = median(theirs, phase, Measured::perSecond);
      Double target =
          peer == Peer.MONGO && layout.copies == 3 ? TARGETS.get(phases().get(phase)) : null;
      table.add(
          phases().get(phase),
          Table.number(ourRate),
          Table.number(theirRate),
          Table.ratio(ourRate / theirRate),
          target == null ? "" : Table.number(target),
          Table.number(median(ours, phase, Measured::p99Millis)),
          Table.number(median(theirs, phase, Measured::p99Millis)));
    }
    return table;
  }

  private List<Measured> run(String name, Contender peer) throws Exception {
    return run(name, peer, (_, work) -> work.get());
  }

  private List<Measured> run(
      String name, Contender contender, BiFunction<String, Supplier<Measured>, Measured> observer)
      throws Exception {
    try (contender) {
      List<DB> sessions = new ArrayList<>();
      while (sessions.size() < threads) {
        sessions.add(new YcsbBinding(contender.open()));
      }
      List<Measured> results = new ArrayList<>();
      for (String phase : phases()) {
        CoreWorkload workload = workload(phase);
        boolean load = phase.equals("load");
        Calls.Call call =
            (thread, _) -> {
              DB session = sessions.get(thread);
              return (load
                      ? workload.doInsert(session, null)
                      : workload.doTransaction(session, null))
                  ? 1
                  : 0;
            };
        if (!load) {
          Calls.during(Duration.ofSeconds(warmUp), threads, call);
        }
        Supplier<Calls> calls =
            () ->
                load
                    ? Calls.times(records, threads, call)
                    : Calls.during(Duration.ofSeconds(seconds), threads, call);
        results.add(observer.apply(phase, () -> Measured.of(calls, () -> {})));
        System.out.println(name + " " + phase + ": " + results.getLast());
      }
      return results;
    }
  }

  private CoreWorkload workload(String phase) throws WorkloadException {
    double readShare = phase.equals("a") ? 0.5 : 1;
    Properties settings = new Properties();
    settings.setProperty("recordcount", "" + records);
    settings.setProperty("operationcount", "0");
    settings.setProperty("fieldcount", "" + YcsbBinding.FIELDS);
    settings.setProperty("fieldlength", "100");
    settings.setProperty("writeallfields", "true");
    settings.setProperty("requestdistribution", phase.equals("uniform") ? phase : "zipfian");
    settings.setProperty("readproportion", "" + readShare);
    settings.setProperty("updateproportion", "" + (1 - readShare));
    Measurements.setProperties(settings);
    CoreWorkload workload = new CoreWorkload();
    workload.init(settings);
    return workload;
  }

  private static double median(
      List<List<Measured>> rounds, int phase, ToDoubleFunction<Measured> figure) {
    double[] sorted =
        rounds.stream().map(round -> round.get(phase)).mapToDouble(figure).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }
}
