package dev.cellar.raft;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one machine in its assigned role in one group. A voter runs a Raft member. A standby, and a
 * voter that is too far behind to start one or whose log is damaged, follow other nodes instead.
 *
 * <p>Standbys are not Ratis listeners: a promoted listener cannot vote until it restarts, and a
 * dead one makes every later change of membership fail.
 */
public final class GroupReplica implements ReplicatedLog {
  private static final Logger LOG = LoggerFactory.getLogger(GroupReplica.class);
  private static final int PAGE_BYTES = 4 << 20;
  private static final int PAGE_ENTRIES = 4096;
  private static final long HOLD_MILLIS = 30_000;

  /** Every leader writes each second, so a follower that applies nothing for this long is stuck. */
  private static final long STUCK_MILLIS = 15_000;

  /** Asks a voter for the committed entries after an index. */
  @JsonTypeName("PullLog")
  public record PullLog(long after) implements Message.Query<LogPage> {}

  /** {@code purged} means that the asker needs a copy. {@code applied} is how far the donor is. */
  public record LogPage(List<LogEntry> entries, boolean purged, long applied) {}

  private record Damage(String what, CatchUp catchUp) {}

  private final RaftHost host;
  private final Rpc rpc;
  private final GroupId id;
  private final ReplicatedState machine;
  private final StandbyPuller puller;
  private final Runnable onChange;
  private final Map<Long, Deadline> holds = new ConcurrentHashMap<>();
  private volatile @Nullable RaftMember member;
  private volatile @Nullable String startFailure;
  private volatile @Nullable Damage damage;
  private boolean logChecked;
  private boolean mustCatchUp;
  private long lastApplied;
  private Deadline stuckAt = Deadline.inMillis(STUCK_MILLIS);

  GroupReplica(RaftHost host, Rpc rpc, GroupId id, ReplicatedState machine, Runnable onChange) {
    this.host = host;
    this.rpc = rpc;
    this.id = id;
    this.machine = machine;
    this.onChange = onChange;
    puller = new StandbyPuller(rpc, id, machine);
  }

  @Override
  public GroupId id() {
    return id;
  }

  @Override
  public @Nullable RaftMember member() {
    return member;
  }

  /**
   * The member, if it leads. Otherwise the refusal names the leader where that is known.
   *
   * <p>Ratis looks for its majority only when it has been idle for a while, so a leader that is cut
   * off but kept busy never steps down. One that has stopped committing must act as if it had.
   */
  public RaftMember leader() {
    RaftMember running = member;
    if (running == null || !running.leading()) {
      throw notLeader();
    }
    if (!running.advancing()) {
      throw new ProblemException(
          ErrorCode.NOT_LEADER, "the last leader no longer hears from a majority");
    }
    return running;
  }

  /**
   * Takes a step of {@link RaftMember#changeVoters}, but only once every newcomer's member runs:
   * giving up on one that never answers costs an election.
   */
  public boolean changeVoters(List<Peer> target) {
    RaftMember running = leader();
    List<String> voters = running.voters();
    for (Peer peer : target) {
      if (!voters.contains(peer.id())) {
        try {
          rpc.call(
              peer.address(), id.scope(), new FastFailover.AskStanding(), Deadline.inMillis(1000));
        } catch (ProblemException _) {
          throw ProblemException.refused(peer.id() + " is not ready to vote");
        }
      }
    }
    return running.changeVoters(target);
  }

  @Override
  public ProblemException notLeader() {
    RaftMember running = member;
    return new Problem(
            ErrorCode.NOT_LEADER,
            host.self().id() + " does not lead",
            running == null ? null : running.leader())
        .exception();
  }

  @Override
  public boolean standingBy() {
    return member == null && puller.current();
  }

  @Override
  public @Nullable String failure() {
    RaftMember running = member;
    return running == null ? startFailure : running.failure();
  }

  @Override
  public Optional<String> damage() {
    return Optional.ofNullable(damage).map(Damage::what);
  }

  @Override
  public long step(GroupAssignment assignment) {
    RaftMember running = member;
    if (running != null) {
      if (assignment.kind() != GroupAssignment.Kind.STANDBY
          && !running.behind()
          && !stuck(running)) {
        FastFailover.consider(running, rpc, id, assignment.donors());
        return running.leaderJustHungUp() ? 10 : 250;
      }
      stopMember();
      mustCatchUp = true;
    }
    if (assignment.kind() == GroupAssignment.Kind.STANDBY) {
      return puller.step(assignment.donors()) ? 100 : 0;
    }
    try {
      if (!logIsWhole(assignment)) {
        return puller.step(assignment.donors()) ? 100 : 0;
      }
    } catch (UncheckedIOException e) {
      startFailure = e.getMessage();
      return 0;
    }
    if (!readyToVote(assignment)) {
      return 0;
    }
    logChecked = false;
    try {
      member = host.start(id, assignment.founders(), machine, this::heldAfter, onChange);
    } catch (ProblemException | UncheckedIOException e) {
      startFailure = e.getMessage();
      return 0;
    }
    mustCatchUp = false;
    stuckAt = Deadline.inMillis(STUCK_MILLIS);
    onChange.run();
    return 0;
  }

  @Override
  public void hold(long index) {
    holds.put(index, Deadline.inMillis(HOLD_MILLIS));
  }

  RaftMember running() {
    RaftMember running = member;
    if (running == null) {
      throw ProblemException.unavailable(host.self().id() + " has no log of " + id.name());
    }
    return running;
  }

  LogPage serve(PullLog request) {
    RaftMember running = running();
    long applied = machine.applied().index();
    List<LogEntry> entries = new ArrayList<>();
    long bytes = 0;
    for (long index = request.after() + 1;
        index <= applied && bytes < PAGE_BYTES && entries.size() < PAGE_ENTRIES;
        index++) {
      LogEntry entry = running.read(index);
      if (entry == null) {
        return new LogPage(List.of(), true, applied);
      }
      entries.add(entry);
      bytes += entry.size();
    }
    if (request.after() + entries.size() < applied) {
      hold(request.after());
    }
    return new LogPage(entries, false, applied);
  }

  @Override
  public void close() {
    host.closed(this);
    stopMember();
  }

  private void stopMember() {
    RaftMember running = member;
    member = null;
    if (running != null) {
      running.stop();
    }
  }

  /**
   * A damaged log stays on disk until the machine has caught up, so a restart meanwhile finds it
   * again and does not vote either.
   */
  private boolean logIsWhole(GroupAssignment assignment) {
    LogFiles files = host.files(id);
    if (!logChecked) {
      machine.flush();
      damage =
          files
              .repair(machine.durable())
              .map(what -> new Damage(what, new CatchUp(rpc, id)))
              .orElse(null);
      logChecked = true;
      damage()
          .ifPresent(what ->
              LOG.warn(
                  "this node will not vote in {} until it has caught up: {}", id.name(), what));
    }
    Damage found = damage;
    Optional<FastFailover.VoterState> leader =
        found == null
            ? Optional.empty()
            : found.catchUp.reached(machine.applied(), assignment.donors());
    if (leader.isPresent()) {
      machine.flush();
      files.startAfresh(machine.durable(), leader.get());
      damage = null;
      LOG.info("caught up with {}, and discarded the damaged log", id.name());
    }
    return damage == null;
  }

  private boolean readyToVote(GroupAssignment assignment) {
    boolean mayVote = mayVote(assignment);
    if (mayVote && !mustCatchUp && assignment.kind() != GroupAssignment.Kind.JOINING) {
      return true;
    }
    try {
      if (!puller.step(assignment.donors())) {
        return false;
      }
    } catch (ProblemException e) {
      // With no donor in reach, the group may be waiting for this very vote.
      if (assignment.kind() == GroupAssignment.Kind.JOINING || !mayVote(assignment)) {
        throw e;
      }
    }
    if (!mayVote(assignment)) {
      throw ProblemException.unavailable(
          "no node in reach has all that this one's log of " + id.name() + " builds on");
    }
    return true;
  }

  private boolean mayVote(GroupAssignment assignment) {
    LogFiles files = host.files(id);
    return files.continues(machine.applied())
        && (machine.applied().index() >= 0
            || assignment.kind() == GroupAssignment.Kind.FOUNDER
            || !files.isEmpty());
  }

  private boolean stuck(RaftMember running) {
    long applied = machine.applied().index();
    if (applied != lastApplied || running.leader() == null || running.leading()) {
      lastApplied = applied;
      stuckAt = Deadline.inMillis(STUCK_MILLIS);
    }
    return stuckAt.passed();
  }

  private long heldAfter() {
    if (holds.isEmpty()) {
      return Long.MAX_VALUE;
    }
    holds.values().removeIf(Deadline::passed);
    return holds.keySet().stream().min(Comparator.naturalOrder()).orElse(Long.MAX_VALUE);
  }
}
