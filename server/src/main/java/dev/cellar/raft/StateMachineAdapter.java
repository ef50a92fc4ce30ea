package dev.cellar.raft;

import dev.cellar.error.ProblemException;
import dev.cellar.util.Deadline;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.proto.RaftProtos.RoleInfoProto;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.statemachine.impl.FileListSnapshotInfo;
import org.jspecify.annotations.Nullable;

/**
 * Presents a {@link ReplicatedState} to Ratis. The machine's own durable state stands for the
 * snapshot.
 */
final class StateMachineAdapter extends BaseStateMachine {
  private static final org.apache.ratis.protocol.Message ACCEPTED =
      org.apache.ratis.protocol.Message.valueOf("1");

  /** Every leader writes each second. */
  private static final long STALL_MILLIS = 3500;

  private final ReplicatedState machine;
  private final LogRetention retention;
  private final LongSupplier heldAfter;
  private final Runnable onChange;
  private final Map<TermIndex, LogEntry> configurations = new ConcurrentHashMap<>();
  private volatile AppliedIndex snapshot;
  private volatile @Nullable String failure;
  private long purged = -1;
  private volatile boolean behind;
  private volatile Deadline stalledAt = Deadline.inMillis(0);

  StateMachineAdapter(
      ReplicatedState machine, LogRetention retention, LongSupplier heldAfter, Runnable onChange) {
    this.machine = machine;
    this.heldAfter = heldAfter;
    this.onChange = onChange;
    snapshot = machine.durable();
    this.retention = retention;
  }

  /** Why the member must stop, if it must. */
  @Nullable String failure() {
    return failure;
  }

  /** Whether the leader no longer has the entries that this member needs. */
  boolean behind() {
    return behind;
  }

  /** Whether it has applied an entry lately. */
  boolean advancing() {
    return !stalledAt.passed();
  }

  @Override
  public void initialize(RaftServer server, RaftGroupId group, RaftStorage storage)
      throws IOException {
    super.initialize(server, group, storage);
    if (snapshot.index() >= 0) {
      setLastAppliedTermIndex(TermIndex.valueOf(snapshot.term(), snapshot.index()));
    }
  }

  /** Ratis logs a failed future and goes on to the next entry, so this one never fails. */
  @Override
  public CompletableFuture<org.apache.ratis.protocol.Message> applyTransaction(
      TransactionContext transaction) {
    boolean accepted = apply(LogEntry.of(transaction.getLogEntry()));
    return CompletableFuture.completedFuture(
        accepted ? ACCEPTED : org.apache.ratis.protocol.Message.EMPTY);
  }

  /**
   * Ratis also calls this, out of order, when a leader offers a snapshot. So it only takes note.
   */
  @Override
  public void notifyConfigurationChanged(
      long term, long index, RaftConfigurationProto configuration) {
    configurations.put(
        TermIndex.valueOf(term, index),
        LogEntry.of(
            LogEntryProto.newBuilder()
                .setTerm(term)
                .setIndex(index)
                .setConfigurationEntry(configuration)
                .build()));
  }

  /** Called in the log's order for each entry of Ratis's own. */
  @Override
  public void notifyTermIndexUpdated(long term, long index) {
    if (index > getLastAppliedTermIndex().getIndex()) {
      apply(
          configurations.getOrDefault(
              TermIndex.valueOf(term, index), new LogEntry(term, index, null, null)));
      configurations.keySet().removeIf(noted -> noted.getIndex() <= index);
    }
  }

  /**
   * Ratis purges up to the index that this returns, and lets none fall below the one that the
   * member started from. So until the tail has moved past that one, this purges by itself.
   */
  @Override
  public long takeSnapshot() throws IOException {
    AppliedIndex purgeable =
        retention.advance(Math.min(machine.durable().index(), heldAfter.getAsLong()));
    if (purgeable.index() > snapshot.index()) {
      snapshot = purgeable;
      purged = purgeable.index();
      return purged;
    }
    if (purgeable.index() > purged) {
      purged = purgeable.index();
      var _ = getServer().join().getDivision(getGroupId()).getRaftLog().purge(purged);
    }
    return AppliedIndex.NOTHING.index();
  }

  @Override
  public @Nullable SnapshotInfo getLatestSnapshot() {
    AppliedIndex latest = snapshot;
    return latest.index() < 0
        ? null
        : new FileListSnapshotInfo(List.of(), latest.term(), latest.index());
  }

  /** The copy is taken with the member stopped, the same way as for an emptied database. */
  @Override
  public CompletableFuture<TermIndex> notifyInstallSnapshotFromLeader(
      RoleInfoProto leader, TermIndex firstInLog) {
    if (firstInLog.getIndex() <= machine.applied().index() + 1) {
      // A new peer is always asked once, and this one has all that it needs.
      return CompletableFuture.completedFuture(null);
    }
    behind = true;
    onChange.run();
    return new CompletableFuture<>();
  }

  @Override
  public void notifyLogFailed(Throwable cause, @Nullable LogEntryProto entry) {
    fail("cannot write the Raft log: " + cause.getMessage());
  }

  @Override
  public void notifyLeaderReady() {
    onChange.run();
  }

  @Override
  public void notifyLeaderChanged(RaftGroupMemberId member, RaftPeerId leader) {
    onChange.run();
  }

  @Override
  public void notifyNotLeader(Collection<TransactionContext> pending) {
    onChange.run();
  }

  /**
   * After a failure nothing more is applied or accepted, and the durable index stays put, so the
   * entries are applied again once the member has restarted.
   */
  private boolean apply(LogEntry entry) {
    boolean accepted = false;
    if (failure == null) {
      try {
        stalledAt = Deadline.inMillis(STALL_MILLIS);
        accepted = machine.apply(entry);
        retention.record(machine.applied(), entry.size());
      } catch (RuntimeException e) {
        fail(e instanceof ProblemException ? String.valueOf(e.getMessage()) : e.toString());
      }
    }
    updateLastAppliedTermIndex(entry.term(), entry.index());
    return accepted;
  }

  private void fail(String reason) {
    failure = reason;
    onChange.run();
  }
}
