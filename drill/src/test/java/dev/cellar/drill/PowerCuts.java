package dev.cellar.drill;

import dev.cellar.drill.PageCache.Survivors;
import dev.cellar.util.Deadline;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * The faults that end a node in the middle of its writes. Its fsyncs are stalled first, since on a
 * disk in memory they take no time, and a kill would next to never find one under way.
 */
record PowerCuts(DrillCluster site, DrillOperator watch, Timeline timeline) {
  private static final Duration LAST_MOMENT = Duration.ofMillis(300);
  private static final int LARGE_APPEND = 100_000;

  /**
   * The machines stop at once. Their databases stop first, so that the last writes to be
   * acknowledged are in the logs alone.
   */
  void cut(ActiveFault strike, List<NodeMachine> victims) {
    if (victims.isEmpty()) {
      return;
    }
    strike.announce(victims);
    victims.forEach(PowerCuts::stopDatabase);
    ActiveFault.pause(LAST_MOMENT);
    victims.forEach(machine -> machine.pageCache.stall(0));
    ActiveFault.pause(LAST_MOMENT);
    site.kill(NodeMachine.addresses(victims));
    victims.forEach(machine -> machine.database.kill());
    victims.forEach(machine -> drop(strike, machine, strike.any(List.of(Survivors.values()))));
    strike.linger();
  }

  /** The nodes end while they append a large entry, of which only a first part is left. */
  void tearLogs(ActiveFault strike, List<NodeMachine> victims) {
    if (victims.isEmpty()) {
      return;
    }
    strike.announce(victims);
    victims.forEach(machine -> machine.pageCache.stall(LARGE_APPEND));
    BooleanSupplier stalled = () -> victims.stream().allMatch(it -> it.pageCache.stalled());
    Deadline end = Deadline.inMillis(6_000);
    for (int row = 0; !stalled.getAsBoolean() && !end.passed(); row++) {
      Outages.writeBallast(watch, row);
    }
    site.kill(NodeMachine.addresses(victims));
    victims.forEach(machine -> drop(strike, machine, Survivors.FIRST));
    strike.linger();
  }

  /** One whose disk was full a moment ago may have ended. */
  private static void stopDatabase(NodeMachine machine) {
    if (machine.database.process().isAlive()) {
      machine.database.process().signal("STOP");
    }
  }

  private void drop(ActiveFault strike, NodeMachine machine, Survivors survivors) {
    timeline.detail(machine + " " + machine.pageCache.cut(survivors, strike.dice));
  }
}
