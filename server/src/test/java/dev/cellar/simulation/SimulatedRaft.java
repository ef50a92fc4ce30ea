package dev.cellar.simulation;

import static dev.cellar.simulation.Scheduler.MILLIS;

import dev.cellar.raft.LogEntry;
import dev.cellar.shard.state.ShardState;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What Raft promises one group, and no more. There is one committed log, and only the leader of the
 * latest term adds to it. An election may come at any moment, and the old leader goes on believing
 * that it leads until it hears of the new one.
 */
final class SimulatedRaft {
  final String shard;
  final List<String> voters;
  final List<LogEntry> committed = new ArrayList<>();

  private final Scheduler scheduler;
  private final SimulatedNetwork network;
  private final Runnable onNewState;
  private final Map<String, SimulatedMember> members = new TreeMap<>();

  /** The state after each entry, as the first replica to apply it had it. */
  private final List<ShardState> states = new ArrayList<>();

  private SimulatedMember leader;
  private long term;

  SimulatedRaft(
      Scheduler scheduler,
      SimulatedNetwork network,
      String shard,
      List<String> voters,
      Runnable onNewState) {
    this.scheduler = scheduler;
    this.network = network;
    this.shard = shard;
    this.voters = voters;
    this.onNewState = onNewState;
    heartbeat();
  }

  void join(SimulatedMember member) {
    members.put(member.machine.name, member);
  }

  /** The machine of the latest term's leader, or null before the first election. */
  Machine leader() {
    return leader == null ? null : leader.machine;
  }

  /** The newest state that any replica has. */
  ShardState state() {
    return states.isEmpty() ? ShardState.EMPTY : states.getLast();
  }

  /** Whether there is a leader, and every replica has all changes in its database. */
  boolean settled() {
    return leader != null
        && leader.leading()
        && leader.uncommitted.isEmpty()
        && members.size() == voters.size()
        && members.values().stream().allMatch(member -> member.hasWritten(committed.size() - 1));
  }

  /** Elects another member, if one can reach a majority. */
  void elect() {
    List<SimulatedMember> candidates =
        members.values().stream()
            .filter(member -> !member.equals(leader) && hasMajority(member))
            .toList();
    if (candidates.isEmpty()) {
      return;
    }
    if (leader != null) {
      // The winner's log may have any prefix of what the old leader had not committed.
      commit(scheduler.random.nextInt(leader.uncommitted.size() + 1));
    }
    leader = scheduler.pick(candidates);
    term++;
    scheduler.note("election", leader.machine + " leads " + shard + " in term " + term);
    committed.add(new LogEntry(term, committed.size(), null, null));
    leader.win(term, committed.size() - 1);
    announce();
  }

  /** Commits what a member has appended so far, after a round trip, if it still leads then. */
  void replicate(SimulatedMember member) {
    SimulatedMember.Proposal last =
        member.uncommitted.isEmpty() ? null : member.uncommitted.getLast();
    if (last != null) {
      scheduler.after(
          network.delay(),
          () -> {
            if (member.equals(leader) && hasMajority(member)) {
              commit(member.uncommitted.indexOf(last) + 1);
              announce();
            }
          });
    }
  }

  /** Checks that every replica has the same state after the same entry. */
  void applied(Machine machine, int index, ShardState state) {
    if (index == states.size()) {
      states.add(state);
      onNewState.run();
    } else if (!states.get(index).equals(state)) {
      scheduler.fail(
          "REPLICAS: after entry %d, %s has %s, and another replica had %s"
              .formatted(index, machine, state, states.get(index)),
          null);
    }
  }

  private void heartbeat() {
    if (leader != null && hasMajority(leader)) {
      replicate(leader);
      announce();
    } else if (scheduler.chance(0.5)) {
      elect();
    }
    scheduler.after(40 * MILLIS, this::heartbeat);
  }

  private void commit(int entries) {
    for (int i = 0; i < entries; i++) {
      SimulatedMember.Proposal proposal = leader.uncommitted.removeFirst();
      leader.unapplied.put(committed.size(), proposal);
      committed.add(
          new LogEntry(term, committed.size(), ByteBuffer.wrap(proposal.data().array()), null));
    }
  }

  private void announce() {
    long inTerm = term;
    int index = committed.size() - 1;
    String name = leader.machine.name;
    for (SimulatedMember member : members.values()) {
      if (reaches(leader, member) && member.lacks(inTerm, index)) {
        scheduler.after(network.delay(), () -> member.hear(inTerm, name, index));
      }
    }
  }

  private boolean hasMajority(SimulatedMember member) {
    int reached = 0;
    for (SimulatedMember other : members.values()) {
      reached += reaches(member, other) ? 1 : 0;
    }
    return reached > voters.size() / 2;
  }

  private static boolean reaches(SimulatedMember from, SimulatedMember to) {
    return from.running() && to.running() && from.machine.side == to.machine.side;
  }
}
