package dev.cellar.drill;

import dev.cellar.drill.Fault.Kind;
import dev.cellar.drill.Fault.Lane;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Carries out a schedule, with a thread for each lane. */
final class Nemesis {
  /** Longer than a status can lag behind a fault. */
  private static final Duration NOTICE = Duration.ofSeconds(5);

  private final DrillCluster site;
  private final DrillOperator watch;
  private final Timeline timeline;
  private final Outages outages;
  private final PowerCuts powerCuts;
  private final LastingFaults changes;
  private final List<String> datastores;
  private final Map<Kind, Integer> counts = new ConcurrentSkipListMap<>();
  private final List<String> failures = new CopyOnWriteArrayList<>();

  Nemesis(DrillCluster site, DrillOperator watch, Timeline timeline, List<String> datastores) {
    this.site = site;
    this.watch = watch;
    this.timeline = timeline;
    outages = new Outages(site, watch);
    this.datastores = datastores;
    powerCuts = new PowerCuts(site, watch, timeline);
    changes = new LastingFaults(site, watch, site.machines().size());
  }

  /** Returns once every fault is healed, with what went wrong that no fault accounts for. */
  List<String> blow(List<List<Fault>> lanes, Duration length) {
    long start = System.nanoTime();
    Supplier<Duration> elapsed = () -> Duration.ofNanos(System.nanoTime() - start);
    List<Thread> threads =
        lanes.stream()
            .map(lane -> Thread.ofPlatform().daemon().start(() -> follow(lane, elapsed, length)))
            .toList();
    while (threads.stream().anyMatch(Thread::isAlive)
        || (failures.isEmpty() && elapsed.get().compareTo(length) < 0)) {
      var _ = watch.look();
      site.machines().forEach(this::checkAlive);
      ActiveFault.pause(Duration.ofMillis(500));
    }
    return failures;
  }

  /** How many faults of each kind have struck. */
  Map<Kind, Integer> counts() {
    return counts;
  }

  private void follow(List<Fault> lane, Supplier<Duration> elapsed, Duration length) {
    BooleanSupplier over = () -> !failures.isEmpty() || elapsed.get().compareTo(length) >= 0;
    Duration planned = Duration.ZERO;
    for (Fault fault : lane) {
      // A lane that is late keeps half of its gap, for the cluster to get some work done.
      Duration rested = elapsed.get().plus(fault.at().minus(planned).dividedBy(2));
      Duration due = Collections.max(List.of(fault.at(), rested));
      planned = fault.at().plus(fault.lasts());
      boolean takesCopy = fault.kind().lane == Lane.COPIES && fault.kind() != Kind.JOIN;
      while (!over.getAsBoolean()
          && (elapsed.get().compareTo(due) < 0 || (takesCopy && !watch.unmended().isEmpty()))) {
        ActiveFault.pause(Duration.ofMillis(200));
      }
      if (over.getAsBoolean()) {
        return;
      }
      try (ActiveFault strike = new ActiveFault(fault, site, watch.latest(), timeline)) {
        inflict(strike);
        if (strike.struck()) {
          counts.merge(fault.kind(), 1, Integer::sum);
        }
      } catch (RuntimeException | AssertionError e) {
        fail(fault.kind() + " did not end well: " + e);
      }
      if (takesCopy && !over.getAsBoolean()) {
        ActiveFault.pause(NOTICE);
      }
    }
  }

  private void inflict(ActiveFault strike) {
    switch (strike.fault.kind()) {
      case KILL -> outages.kill(strike, strike.victim().stream().toList());
      case KILL_SHARD -> outages.kill(strike, strike.shard());
      case KILL_DATABASE -> strike.victim().ifPresent(it -> outages.killDatabase(strike, it));
      case PAUSE -> strike.victim().ifPresent(it -> outages.pause(strike, it));
      case PAUSE_MAJORITY -> outages.pauseMajority(strike);
      case PAUSE_DATABASE -> strike.victim().ifPresent(it -> outages.pauseDatabase(strike, it));
      case CUT -> outages.cut(strike);
      case CUT_ONE_WAY -> outages.cutOneWay(strike);
      case CLOCK -> outages.skewClock(strike);
      case FULL_DISK -> strike.victim().ifPresent(it -> outages.fill(strike, it, it.disk));
      case FULL_DATABASE ->
          strike.victim().ifPresent(it -> outages.fill(strike, it, it.databaseDisk));
      case TORN_LOG ->
          powerCuts.tearLogs(
              strike,
              strike.dice.nextBoolean() ? strike.majority() : strike.victim().stream().toList());
      case POWER_CUT -> powerCuts.cut(strike, strike.victim().stream().toList());
      case POWER_CUT_ALL -> powerCuts.cut(strike, strike.everyone());
      case WIPE_DATABASE -> strike.victim().ifPresent(it -> changes.wipeDatabase(strike, it));
      case WIPE_NODE -> strike.victim().ifPresent(it -> changes.wipeNode(strike, it));
      case JOIN -> changes.join(strike);
      case DRAIN -> strike.victim().ifPresent(it -> changes.drain(strike, it));
      case SPLIT -> changes.split(strike, strike.any(datastores));
      case MOVE -> changes.move(strike, toMove(strike));
    }
  }

  /** The first move goes to the table, so that its stream meets one in any run. */
  private String toMove(ActiveFault strike) {
    return counts.containsKey(Kind.MOVE) ? strike.any(datastores) : SdkTable.NAME;
  }

  /** A database may give up some time after its disk was full. A node has no such excuse. */
  private void checkAlive(NodeMachine machine) {
    if ((site.isRunning(machine.address) && machine.database.process().isAlive())
        || !site.claim(machine)) {
      return;
    }
    if (!site.isRunning(machine.address)) {
      fail(machine + " ended by itself");
    }
    site.bringUp(List.of(machine));
    site.release(machine);
  }

  private void fail(String reason) {
    timeline.note(reason);
    failures.add(reason);
  }
}
