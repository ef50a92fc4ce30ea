package dev.cellar.simulation;

import dev.cellar.shard.ShardHost;
import dev.cellar.sql.SimulatedDatabase;
import java.util.List;

/** Strikes machines at random, leaders most of all. Each fault ends by itself. */
final class Faults {
  private static final long LONGEST_MILLIS = 1000;

  private final Scheduler scheduler;
  private final SimulatedCluster cluster;

  /**
   * A run has either suspended machines or wall clocks that step. The lease rests on one of the two
   * clocks being right.
   */
  private final boolean suspends;

  private int sides;
  private int active;

  Faults(Scheduler scheduler, SimulatedCluster cluster) {
    this.scheduler = scheduler;
    this.cluster = cluster;
    suspends = scheduler.chance(0.5);
  }

  boolean over() {
    return active == 0;
  }

  void strike() {
    SimulatedRaft group = scheduler.pick(cluster.shards);
    Machine victim = scheduler.chance(0.7) ? group.leader() : scheduler.pick(cluster.replicas);
    switch (scheduler.random.nextInt(12)) {
      case 0, 1, 2 -> isolate(victim);
      case 3 -> crash(victim);
      case 4 -> crash(scheduler.chance(0.5) ? victim : cluster.orchestrator);
      case 5 -> pause(victim, false);
      case 6 -> pause(scheduler.chance(0.5) ? victim : cluster.orchestrator, false);
      case 7 -> upsetClock(victim);
      case 8 -> failCommit(victim);
      case 9, 10 -> stopGently(victim);
      default -> group.elect();
    }
  }

  /** Gateways coordinate transactions. A pause can outlast the patience of their participants. */
  void strikeGateway() {
    Machine victim = scheduler.pick(cluster.gateways);
    if (scheduler.chance(0.7)) {
      crash(victim);
    } else if (victim.process.running()) {
      long nanos = scheduler.upTo(4000);
      scheduler.note("frozen coordinator", victim);
      victim.process.pause(nanos, false);
    }
  }

  /** A gateway is often cut off with it, and so goes on asking a deposed leader. */
  private void isolate(Machine victim) {
    List<Machine> apart =
        scheduler.chance(0.7) ? List.of(victim, scheduler.pick(cluster.gateways)) : List.of(victim);
    int side = ++sides;
    apart.forEach(machine -> machine.side = side);
    last("isolation", apart, () -> apart.forEach(machine -> machine.side = 0));
  }

  void crash(Machine victim) {
    if (victim.process.alive()) {
      victim.process.kill();
      last("crash", victim, () -> cluster.boot(victim));
    }
  }

  /** As on SIGTERM, a leader surrenders its lease and hands over. The process then restarts. */
  private void stopGently(Machine victim) {
    SimulatedProcess process = victim.process;
    ShardHost host = victim.host;
    if (host == null || !process.running()) {
      return;
    }
    victim.host = null;
    scheduler.note("hand-over", victim);
    active++;
    process.start(
        "stopping",
        () -> {
          try {
            host.close();
          } finally {
            scheduler.after(
                0,
                () -> {
                  active--;
                  if (victim.process.equals(process)) {
                    crash(victim);
                  }
                });
          }
        });
  }

  private void pause(Machine victim, boolean suspended) {
    if (victim.process.running()) {
      victim.process.pause(last(suspended ? "suspension" : "pause", victim, () -> {}), suspended);
    }
  }

  private void upsetClock(Machine victim) {
    if (suspends) {
      pause(victim, true);
    } else {
      scheduler.note("clock step", victim);
      victim.process.stepWallClock();
    }
  }

  private void failCommit(Machine victim) {
    victim.database.failNextCommit(scheduler.pick(List.of(SimulatedDatabase.Failure.values())));
    last("database failure", victim, () -> victim.database.failNextCommit(null));
  }

  /** Returns how long the fault lasts. */
  private long last(String kind, Object victim, Runnable end) {
    long nanos = scheduler.upTo(LONGEST_MILLIS);
    scheduler.note(kind, victim + " for " + nanos / Scheduler.MILLIS + " ms");
    active++;
    scheduler.after(
        nanos,
        () -> {
          active--;
          end.run();
        });
    return nanos;
  }
}
