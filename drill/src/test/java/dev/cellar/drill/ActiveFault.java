package dev.cellar.drill;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Random;

/** One fault as it happens. It chooses victims, holds their machines, and counts once it bites. */
final class ActiveFault implements AutoCloseable {
  final Fault fault;
  final Random dice;
  private final DrillCluster site;
  private final ClusterSnapshot status;
  private final Timeline timeline;
  private final List<NodeMachine> held = new ArrayList<>();
  private boolean struck;

  ActiveFault(Fault fault, DrillCluster site, ClusterSnapshot status, Timeline timeline) {
    this.fault = fault;
    this.dice = new Random(fault.dice());
    this.site = site;
    this.status = status;
    this.timeline = timeline;
  }

  /** All the machines, in the order to hit them: more often than not a leader comes first. */
  List<NodeMachine> targets() {
    List<NodeMachine> machines = new ArrayList<>(site.machines());
    Collections.shuffle(machines, dice);
    int roll = dice.nextInt(10);
    List<String> first =
        roll < 6 ? status.leaders() : roll < 7 ? List.of(status.catalogLeader()) : List.of();
    machines.sort(Comparator.comparing(machine -> !first.contains(machine.address)));
    return machines;
  }

  /** Holds the first target that no other fault holds. */
  Optional<NodeMachine> victim() {
    return targets().stream().filter(this::hold).findFirst();
  }

  /** Holds the voters of one shard. */
  List<NodeMachine> shard() {
    return hold(status.voters(any(status.shards())));
  }

  /** Holds all but one of a shard's voters. More often than not, the one that is left leads. */
  List<NodeMachine> majority() {
    List<String> voters = new ArrayList<>(status.voters(any(status.shards())));
    Collections.shuffle(voters, dice);
    if (dice.nextInt(4) > 0) {
      voters.sort(Comparator.comparing(voter -> !status.leaders().contains(voter)));
    }
    return hold(voters.stream().skip(1).toList());
  }

  /** Holds every machine that no other fault holds. */
  List<NodeMachine> everyone() {
    return hold(site.machineAddresses());
  }

  /** Holds a new machine. */
  NodeMachine newcomer() {
    held.add(site.build());
    return held.getLast();
  }

  <T> T any(List<T> choices) {
    return choices.get(dice.nextInt(choices.size()));
  }

  void announce(Object what) {
    struck = true;
    timeline.note(fault.kind() + " " + what);
  }

  boolean struck() {
    return struck;
  }

  /** Lets the fault last its time. */
  void linger() {
    pause(fault.lasts());
  }

  static void pause(Duration time) {
    try {
      Thread.sleep(time);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  /** Starts what has ended on the machines that it holds, and lets other faults have them. */
  @Override
  public void close() {
    held.retainAll(site.machines());
    site.bringUp(held);
    held.forEach(site::release);
    if (struck && fault.kind().lane != Fault.Lane.PARTITIONS) {
      timeline.note(fault.kind() + " is over");
    }
  }

  private List<NodeMachine> hold(List<String> addresses) {
    return site.machines().stream()
        .filter(it -> addresses.contains(it.address) && hold(it))
        .toList();
  }

  private boolean hold(NodeMachine machine) {
    return site.claim(machine) && held.add(machine);
  }
}
