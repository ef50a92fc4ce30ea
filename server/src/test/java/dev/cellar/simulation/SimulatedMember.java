package dev.cellar.simulation;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.raft.AppliedIndex;
import dev.cellar.raft.GroupAssignment;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.LogEntry;
import dev.cellar.raft.ReplicatedLog;
import dev.cellar.raft.ReplicatedState;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.util.Bytes;
import dev.cellar.util.Loop;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/** One replica's end of a {@link SimulatedRaft}. It delays, repeats and drops proposals. */
final class SimulatedMember implements ReplicatedLog, ReplicatedLog.Member {
  record Proposal(Bytes data, CompletableFuture<Boolean> accepted) {}

  /** Opens the members of one process. Its machine never leaves the group. */
  record Opener(Scheduler scheduler, SimulatedNetwork network, SimulatedRaft group, Machine machine)
      implements ReplicatedLog.Host {
    @Override
    public ReplicatedLog open(Rpc rpc, GroupId id, ReplicatedState state, Runnable onChange) {
      return new SimulatedMember(this, id, (ShardStore) state, onChange);
    }

    @Override
    public boolean logContinues(GroupId id, AppliedIndex applied) {
      return true;
    }

    @Override
    public void replayLog(GroupId id, ReplicatedState state) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void discardLog(GroupId id) {
      throw new UnsupportedOperationException();
    }
  }

  final Machine machine;
  final List<Proposal> uncommitted = new ArrayList<>();

  /** Its own committed proposals, by index. */
  final Map<Integer, Proposal> unapplied = new TreeMap<>();

  private final Scheduler scheduler;
  private final SimulatedNetwork network;
  private final SimulatedRaft group;
  private final SimulatedProcess process;
  private final GroupId id;
  private final ShardStore store;
  private final Runnable onChange;
  private final Loop applier = new Loop("applier", this::apply);
  private long term;
  private String leader;
  private int commitIndex = -1;

  /** The first entry of the term that it leads, or -1. */
  private int firstOwnIndex = -1;

  private String failure;
  private boolean closed;

  private SimulatedMember(Opener opener, GroupId id, ShardStore store, Runnable onChange) {
    scheduler = opener.scheduler;
    network = opener.network;
    group = opener.group;
    machine = opener.machine;
    process = (SimulatedProcess) SimulatedProcess.current();
    this.id = id;
    this.store = store;
    this.onChange = onChange;
    process.checkAlive();
    group.join(this);
    applier.start();
  }

  boolean running() {
    return process.running() && !closed && failure == null;
  }

  boolean hasWritten(int index) {
    return running()
        && store.failure() == null
        && store.applied().index() >= index
        && store.unwrittenBytes() == 0;
  }

  boolean lacks(long inTerm, int index) {
    return term < inTerm || commitIndex < index;
  }

  void win(long newTerm, int index) {
    hear(newTerm, machine.name, index);
    firstOwnIndex = index;
  }

  void hear(long inTerm, String from, int index) {
    if (inTerm > term) {
      term = inTerm;
      leader = from;
      stepDown();
      uncommitted.clear();
    }
    commitIndex = Math.max(commitIndex, index);
    applier.wake();
  }

  @Override
  public CompletableFuture<Boolean> proposeOnThisThread(Bytes data) {
    process.checkAlive();
    Proposal proposal = new Proposal(data, new CompletableFuture<>());
    if (network.mishap("dropped proposal")) {
      refuse(proposal);
    } else if (network.mishap("late proposal")) {
      scheduler.after(scheduler.upTo(100), () -> append(proposal));
    } else {
      append(proposal);
    }
    if (network.mishap("repeated proposal")) {
      scheduler.after(
          scheduler.upTo(300), () -> append(new Proposal(data, new CompletableFuture<>())));
    }
    if (network.mishap("unanswered proposal")) {
      refuse(proposal);
    }
    return proposal.accepted;
  }

  @Override
  public long term() {
    return term;
  }

  @Override
  public boolean leading() {
    return firstOwnIndex >= 0 && store.applied().index() >= firstOwnIndex;
  }

  @Override
  public String leader() {
    return leader;
  }

  @Override
  public List<String> voters() {
    return group.voters;
  }

  @Override
  public void handOver() {
    process.checkAlive();
    if (machine.equals(group.leader())) {
      group.elect();
    }
  }

  @Override
  public GroupId id() {
    return id;
  }

  @Override
  public Member member() {
    return closed ? null : this;
  }

  /** Changes are announced, so only a failed store or sequencer waits for the next step. */
  @Override
  public long step(GroupAssignment assignment) {
    return 250;
  }

  @Override
  public boolean standingBy() {
    return false;
  }

  @Override
  public ProblemException notLeader() {
    return new Problem(ErrorCode.NOT_LEADER, machine + " does not lead", leader).exception();
  }

  @Override
  public String failure() {
    return failure;
  }

  @Override
  public Optional<String> damage() {
    return Optional.empty();
  }

  @Override
  public void hold(long index) {}

  @Override
  public void close() {
    closed = true;
    stepDown();
    applier.close();
  }

  private void append(Proposal proposal) {
    if (firstOwnIndex >= 0 && process.alive()) {
      uncommitted.add(proposal);
      group.replicate(this);
    } else {
      refuse(proposal);
    }
  }

  /** Its caller cannot tell whether the entry counts. */
  private void refuse(Proposal proposal) {
    process.start("refusal", () -> proposal.accepted.complete(false));
  }

  private void stepDown() {
    firstOwnIndex = -1;
    uncommitted.forEach(this::refuse);
    unapplied.values().forEach(this::refuse);
    unapplied.clear();
    onChange.run();
  }

  private long apply() {
    process.checkAlive();
    try {
      while (!closed && failure == null && store.applied().index() < commitIndex) {
        int index = (int) store.applied().index() + 1;
        LogEntry entry = group.committed.get(index);
        boolean accepted = store.apply(entry);
        group.applied(machine, index, store.state());
        Proposal own = unapplied.remove(index);
        if (own != null) {
          if (!accepted) {
            scheduler.note("ignored batch", "entry " + index + " of " + group.shard);
          }
          own.accepted.complete(accepted);
        }
        if (index == firstOwnIndex) {
          onChange.run();
        }
      }
    } catch (ProblemException e) {
      failure = e.getMessage();
      stepDown();
    }
    return 10_000;
  }
}
