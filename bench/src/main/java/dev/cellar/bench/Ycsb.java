package dev.cellar.bench;

import dev.cellar.testkit.DatabaseServer.Engine;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import site.ycsb.DB;
import site.ycsb.WorkloadException;
import site.ycsb.measurements.Measurements;
import site.ycsb.workloads.CoreWorkload;

/** YCSB load, A and C on Cellar and on a peer in turn, ending with the ratios of the medians. */
@CommandLine.Command(
    name = "scripts/bench",
    mixinStandardHelpOptions = true,
    showDefaultValues = true)
public final class Ycsb implements Callable<Integer> {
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
      required = true,
      description = "mongo, mysql, mariadb, cassandra or none")
  Peer peer;

  @Option(names = "--copies", description = "1 or 3; mariadb runs with 1 only")
  int copies = 1;

  @Option(names = "--rounds")
  int rounds = 3;

  @Option(names = "--records", description = "of 1 KB each")
  int records = 100_000;

  @Option(names = "--threads")
  int threads = 32;

  @Option(names = "--uniform", description = "after C, also read all records equally often")
  boolean uniform;

  @Option(names = "--warmup", description = "seconds before each of A and C")
  int warmup = 10;

  @Option(names = "--seconds", description = "seconds measured for each of A and C")
  int seconds = 15;

  private record Measured(double perSecond, double p99Millis, String cpuMicros) {}

  public static void main(String[] args) {
    System.exit(
        new CommandLine(new Ycsb()).setCaseInsensitiveEnumValuesAllowed(true).execute(args));
  }

  @Override
  public Integer call() throws Exception {
    if (copies != 1 && peer == Peer.MARIADB) {
      System.err.println("mariadb runs with --copies 1 only");
      return 2;
    }
    List<List<Measured>> ours = new ArrayList<>();
    List<List<Measured>> theirs = new ArrayList<>();
    for (int round = 0; round < rounds; round++) {
      ours.add(run("cellar", new CellarContender(copies)));
      switch (peer) {
        case MONGO -> theirs.add(run("mongo", new MongoContender(copies)));
        case MYSQL -> theirs.add(run("mysql", new SqlContender(Engine.MYSQL, copies)));
        case MARIADB -> theirs.add(run("mariadb", new SqlContender(Engine.MARIADB, 1)));
        case CASSANDRA -> theirs.add(run("cassandra", Contender.cassandra(copies)));
        case NONE -> {}
      }
    }
    if (!theirs.isEmpty()) {
      StringBuilder line = new StringBuilder("ratio");
      for (int phase = 0; phase < phases().size(); phase++) {
        line.append(
            String.format(
                Locale.ROOT,
                " %s=%.1f",
                phases().get(phase),
                median(ours, phase) / median(theirs, phase)));
      }
      System.out.println(line);
    }
    return 0;
  }

  private List<String> phases() {
    return uniform ? List.of("load", "a", "c", "uniform") : List.of("load", "a", "c");
  }

  private List<Measured> run(String name, Contender contender) throws Exception {
    try (contender) {
      List<DB> sessions = new ArrayList<>();
      while (sessions.size() < threads) {
        sessions.add(new YcsbBinding(contender.open()));
      }
      List<Measured> results = new ArrayList<>();
      for (String phase : phases()) {
        CoreWorkload workload = workload(phase);
        if (phase.equals("load")) {
          results.add(
              drive(
                  sessions,
                  records,
                  Integer.MAX_VALUE,
                  session -> workload.doInsert(session, null)));
        } else {
          drive(sessions, Long.MAX_VALUE, warmup, session -> workload.doTransaction(session, null));
          results.add(
              drive(
                  sessions,
                  Long.MAX_VALUE,
                  seconds,
                  session -> workload.doTransaction(session, null)));
        }
        System.out.printf(
            Locale.ROOT,
            "%s copies=%d %s ops/s=%.0f p99_ms=%.1f cpu_us_per_op=%s%n",
            name,
            copies,
            phase,
            results.getLast().perSecond,
            results.getLast().p99Millis,
            results.getLast().cpuMicros);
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

  /** Each session repeats the operation on a thread of its own, until the count or time is up. */
  private static Measured drive(List<DB> sessions, long count, int seconds, Consumer<DB> operation)
      throws Exception {
    Histogram micros = new ConcurrentHistogram(3_600_000_000L, 3);
    AtomicLong begun = new AtomicLong();
    CpuTimes before = CpuTimes.now();
    long start = System.nanoTime();
    try (ExecutorService pool = Executors.newCachedThreadPool()) {
      List<Future<?>> loops = new ArrayList<>();
      for (DB session : sessions) {
        loops.add(
            pool.submit(() -> {
              for (long at;
                  (at = System.nanoTime()) - start < seconds * 1_000_000_000L
                      && begun.getAndIncrement() < count; ) {
                operation.accept(session);
                micros.recordValue((System.nanoTime() - at) / 1000);
              }
            }));
      }
      for (Future<?> loop : loops) {
        loop.get();
      }
    }
    return new Measured(
        micros.getTotalCount() * 1e9 / (System.nanoTime() - start),
        micros.getValueAtPercentile(99) / 1e3,
        CpuTimes.now().perOperationSince(before, micros.getTotalCount()));
  }

  private static double median(List<List<Measured>> rounds, int phase) {
    double[] sorted =
        rounds.stream().mapToDouble(round -> round.get(phase).perSecond).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }
}
