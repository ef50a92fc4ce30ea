package dev.cellar.simulation;

import static dev.cellar.simulation.Scheduler.MILLIS;

import dev.cellar.history.Acknowledgements;
import dev.cellar.history.ClientCall;
import dev.cellar.history.Linearizability;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.shard.sequencer.LeaseTerms;
import dev.cellar.simulation.SimulatedCluster.Rows;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The run of one seed: a cluster that goes through a series of histories. A history is a second of
 * calls on fresh cells, among faults, splits and moves. Then the cluster must settle, and what the
 * clients were told is checked against the replicas' tables.
 */
final class Simulation {
  static final int HISTORIES = 25;

  private static final int CALLS = 16;
  private static final long HISTORY_MILLIS = 1000;

  /** All that a run did. Two runs of one seed give equal results. */
  record Result(List<ClientCall> calls, Map<String, Integer> counts, long events) {}

  private final Scheduler scheduler;
  private final SimulatedCluster cluster;
  private final Faults faults;
  private final List<ClientCall> calls = new ArrayList<>();

  private Simulation(Scheduler scheduler, SimulatedCluster cluster) {
    this.scheduler = scheduler;
    this.cluster = cluster;
    faults = new Faults(scheduler, cluster);
  }

  /** It throws at the first broken promise. With {@code tracing} it prints all that happens. */
  static Result run(long seed, LeaseTerms lease, boolean tracing) {
    Scheduler scheduler = new Scheduler(seed, tracing);
    try (var cluster = new SimulatedCluster(scheduler, lease, scheduler.chance(0.25) ? 3 : 2)) {
      return new Simulation(scheduler, cluster).run();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError(
          "%s%nat %.4f s; replay it with -Dcellar.seed=%d"
              .formatted(e.getMessage(), scheduler.now() / 1e9, seed),
          e);
    }
  }

  private Result run() {
    cluster.start();
    for (int number = 0; number < HISTORIES; number++) {
      runHistory(List.of("a" + (100 + number), "n" + (100 + number)));
    }
    // Later moves and crashes must have kept the cells of earlier histories.
    check(calls, reader -> reader.stored(0, 0, Integer.MAX_VALUE));
    cluster.catalog().events().forEach(event -> scheduler.note(event.kind(), event.detail()));
    return new Result(calls, Map.copyOf(scheduler.counts), scheduler.scheduled());
  }

  private void runHistory(List<String> rows) {
    scheduler.note("history", rows);
    Workload workload = new Workload(scheduler, cluster, rows);
    cluster.network.mishaps = scheduler.pick(List.of(0.0, 0.0, 0.01, 0.04));
    sometime(CALLS, HISTORY_MILLIS, workload::call);
    sometime(scheduler.random.nextInt(4), HISTORY_MILLIS / 2, faults::strike);
    sometime(
        scheduler.random.nextInt(2),
        HISTORY_MILLIS / 2,
        () -> cluster.splitOrMove(cluster.datastore(), scheduler.pick(workload.cells).token()));
    scheduler.runFor(HISTORY_MILLIS * MILLIS);
    cluster.network.mishaps = 0;
    scheduler.runUntil(
        "the cluster to settle", () -> faults.over() && workload.over() && cluster.settled());
    check(workload.calls, Rows.of(workload.cells));
    calls.addAll(workload.calls);
  }

  private void sometime(int times, long withinMillis, Runnable action) {
    for (int i = 0; i < times; i++) {
      scheduler.after(scheduler.upTo(withinMillis), action);
    }
  }

  /** Rows count wherever they are, so a copy that a move left behind shows as a repeat. */
  private void check(List<ClientCall> told, Rows rows) {
    List<Violation> found = new ArrayList<>();
    List<Version> stored =
        cluster.stored(rows, found).stream()
            .map(cell ->
                new Version(cell.key().row().text(), cell.version(), Workload.valueOf(cell.body())))
            .toList();
    found.addAll(Acknowledgements.check(told, stored));
    found.addAll(Linearizability.check(told, stored));
    if (!found.isEmpty()) {
      throw new AssertionError(String.join("\n", Violation.report("the simulation", found)));
    }
  }
}
