package dev.cellar.drill;

import dev.cellar.drill.Sandbox.Link;
import dev.cellar.drill.Sandbox.Loss;
import dev.cellar.testkit.Http;
import dev.cellar.util.Deadline;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** The faults that pass. Each method returns when its fault is healed, but for ended processes. */
record Outages(DrillCluster site, DrillOperator watch) {
  /** A datastore of large bodies that no exercise reads. */
  static final String BALLAST = "ballast";

  /** A node answers for itself after 8 s. */
  private static final Duration PAST_A_DEADLINE = Duration.ofSeconds(11);

  private static final List<Duration> SKEWS =
      List.of(
          Duration.ofMillis(700),
          Duration.ofMillis(1_800), // Just under what a node notices.
          Duration.ofSeconds(5),
          Duration.ofMinutes(10),
          Duration.ofDays(400));

  void kill(ActiveFault strike, List<NodeMachine> victims) {
    if (!victims.isEmpty()) {
      strike.announce(victims);
      site.kill(NodeMachine.addresses(victims));
      strike.linger();
    }
  }

  void killDatabase(ActiveFault strike, NodeMachine victim) {
    strike.announce(victim);
    victim.database.kill();
    strike.linger();
  }

  void pause(ActiveFault strike, NodeMachine victim) {
    freeze(strike, List.of(victim), strike.fault.lasts());
  }

  /** For so long that the nodes which run must give up on the writes that they have taken. */
  void pauseMajority(ActiveFault strike) {
    freeze(
        strike, strike.majority(), Collections.max(List.of(PAST_A_DEADLINE, strike.fault.lasts())));
  }

  void pauseDatabase(ActiveFault strike, NodeMachine victim) {
    strike.announce(victim);
    victim.database.process().signal("STOP");
    strike.linger();
    victim.database.process().signal("CONT");
  }

  /** One node is cut off, or several; or some are left out of it, and still reach both sides. */
  void cut(ActiveFault strike) {
    List<NodeMachine> all = strike.targets();
    int size = strike.dice.nextInt(3) > 0 ? 1 : strike.dice.nextInt(1, all.size() / 2 + 1);
    int bridges = strike.dice.nextInt(5) > 0 ? 0 : (all.size() - size) / 2;
    List<NodeMachine> few = all.subList(0, size);
    List<NodeMachine> rest = all.subList(size + bridges, all.size());
    strike.announce(few + " from " + rest);
    drop(strike, Stream.concat(links(few, rest), links(rest, few)), Loss.PACKETS);
  }

  void cutOneWay(ActiveFault strike) {
    List<NodeMachine> all = strike.targets();
    List<List<NodeMachine>> sides = Arrays.asList(all.subList(0, 1), all.subList(1, all.size()));
    Collections.shuffle(sides, strike.dice);
    Loss loss = strike.dice.nextInt(3) > 0 ? Loss.CALLS : Loss.PACKETS;
    strike.announce("loses " + loss + " from " + sides.getFirst() + " to " + sides.getLast());
    drop(strike, links(sides.getFirst(), sides.getLast()), loss);
  }

  /** The clock jumps twice and then back. Other faults may restart the node meanwhile. */
  void skewClock(ActiveFault strike) {
    NodeMachine victim = strike.targets().getFirst();
    for (int jump = 0; jump < 2; jump++) {
      Duration skew = strike.any(SKEWS).multipliedBy(strike.dice.nextBoolean() ? 1 : -1);
      strike.announce(victim + " by " + skew);
      victim.skewClock(skew);
      ActiveFault.pause(strike.fault.lasts().dividedBy(2));
    }
    victim.skewClock(Duration.ZERO);
  }

  /** Logs and tables take space ahead of need, so large writes go on until that is used up. */
  void fill(ActiveFault strike, NodeMachine victim, Disk disk) {
    strike.announce(victim);
    disk.fill();
    Deadline end = Deadline.inMillis(strike.fault.lasts().toMillis());
    for (int row = 0; row < 32 && !end.passed(); row++) {
      writeBallast(watch, row);
    }
    end.pause(strike.fault.lasts().toMillis());
    disk.makeRoom();
  }

  /** Sends half a megabyte, whatever comes of it. */
  static void writeBallast(DrillOperator watch, int row) {
    String body = '"' + "x".repeat(500_000) + '"';
    var _ = watch.send("PUT", Http.cell(BALLAST, "r" + row % 32, "c"), body);
  }

  private void freeze(ActiveFault strike, List<NodeMachine> victims, Duration time) {
    if (!victims.isEmpty()) {
      strike.announce(victims);
      victims.forEach(victim -> site.freeze(victim.address));
      ActiveFault.pause(time);
      victims.forEach(victim -> site.thaw(victim.address));
    }
  }

  private void drop(ActiveFault strike, Stream<Link> links, Loss loss) {
    Runnable heal = site.sandbox.cut(links.toList(), loss);
    strike.linger();
    heal.run();
  }

  private static Stream<Link> links(List<NodeMachine> from, List<NodeMachine> to) {
    return from.stream().flatMap(a -> to.stream().map(b -> new Link(a.address, b.address)));
  }
}
