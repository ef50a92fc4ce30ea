package dev.cellar.raft;

import static org.apache.ratis.server.raftlog.RaftLog.INVALID_LOG_INDEX;
import static org.apache.ratis.server.raftlog.RaftLog.LEAST_VALID_LOG_INDEX;

import dev.cellar.util.Backoff;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotReplyProto;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.leader.FollowerInfo;
import org.apache.ratis.server.leader.LeaderState;
import org.apache.ratis.server.leader.LogAppenderBase;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.util.LifeCycle;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends a leader's log to one follower. One thread sends what is waiting and reads the reply, so
 * entries that come meanwhile share the follower's next fsync. While that takes long, a second
 * thread sends keep-alives, so that neither side takes the other for dead.
 */
final class Replicator extends LogAppenderBase {
  /** With a pause of half a second, this is still less than the shortest election timeout. */
  private static final long HEARTBEAT_MILLIS = 300;

  private static final long KEEP_ALIVE_MILLIS = HEARTBEAT_MILLIS + 50;
  private static final long KEEP_ALIVE_PATIENCE_MILLIS = 2000;

  /**
   * How often a follower is told of commits. The news waits so long for an entry to travel with,
   * and a busy follower applies several entries each time that it wakes.
   */
  private static final long COMMIT_NEWS_MILLIS = 5;

  /** The most in one append, unless its only entry is larger. */
  private static final int APPEND_BYTES = 4 << 20;

  private static final int APPEND_ENTRIES = 1024;
  private static final Logger LOGGER = LoggerFactory.getLogger(Replicator.class);

  private final RaftTransport transport;
  private final FollowerInfo follower;
  private final RaftLog log;
  private volatile @Nullable Thread waiting;
  private volatile long repliedNanos = System.nanoTime();
  private volatile long commitSent = INVALID_LOG_INDEX;
  private long commitSentNanos = System.nanoTime();

  Replicator(
      RaftServer.Division member,
      LeaderState leader,
      FollowerInfo follower,
      RaftTransport transport) {
    super(member, leader, follower);
    this.transport = transport;
    this.follower = follower;
    log = member.getRaftLog();
  }

  @Override
  public void run() throws InterruptedException {
    Thread keeper = Thread.ofPlatform().daemon().name("raft-keep-alive").start(this::keepAlive);
    try {
      Backoff backoff = new Backoff(1, 200);
      while (isRunning()) {
        if (send()) {
          backoff.succeeded();
          awaitWork();
        } else {
          Thread.sleep(backoff.failed());
        }
      }
    } catch (RuntimeException e) {
      if (isRunning()) {
        throw e; // Ratis starts another.
      }
    } finally {
      keeper.interrupt();
    }
  }

  /** Ratis calls this for every commit too, which is seldom worth waking a thread for. */
  @Override
  public void notifyLogAppender() {
    Thread thread = waiting;
    if (thread != null && (!log.isOpened() || nanosUntilDue() <= 0)) {
      LockSupport.unpark(thread);
    }
  }

  /**
   * Ratis would wait for the thread while holding a lock that the thread may need. It need not: no
   * request can be made once the term has changed, and a late reply reaches only the old term's
   * state.
   */
  @Override
  public CompletableFuture<LifeCycle.State> stopAsync() {
    var _ = super.stopAsync();
    return CompletableFuture.completedFuture(LifeCycle.State.CLOSED);
  }

  /** Only Ratis's own reads, which Cellar avoids, look at call ids. */
  @Override
  public long getCallId() {
    return 0;
  }

  @Override
  public Comparator<Long> getCallIdComparator() {
    return Comparator.naturalOrder();
  }

  private void awaitWork() throws InterruptedException {
    waiting = Thread.currentThread(); // Before the test, so that no notice is missed.
    for (long nanos; (nanos = nanosUntilDue()) > 0; ) {
      LockSupport.parkNanos(nanos);
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
    }
    waiting = null;
  }

  /** How long until there is something to send, or until that must be looked at again. */
  private long nanosUntilDue() {
    if (hasAppendEntries()) {
      return 0;
    }
    long quiet = System.nanoTime() - repliedNanos;
    boolean news =
        quiet < COMMIT_NEWS_MILLIS * 1_000_000 || log.getLastCommittedIndex() > commitSent;
    return (news ? COMMIT_NEWS_MILLIS : HEARTBEAT_MILLIS) * 1_000_000 - quiet;
  }

  /** Returns whether the follower took what was sent. */
  private boolean send() {
    try {
      TermIndex firstInLog = shouldNotifyToInstallSnapshot();
      if (firstInLog != null) {
        offerSnapshot(firstInLog);
      }
      long next = follower.getNextIndex();
      TermIndex previous = getPrevious(next);
      boolean purged = previous == null && next > LEAST_VALID_LOG_INDEX;
      List<LogEntryProto> entries = firstInLog != null || purged ? List.of() : entriesFrom(next);
      return append(previous, entries) && firstInLog == null && !purged;
    } catch (IOException e) {
      LOGGER.trace("{}: {}", this, e.toString());
      return false;
    }
  }

  private List<LogEntryProto> entriesFrom(long first) throws IOException {
    List<LogEntryProto> entries = new ArrayList<>();
    long end = Math.min(log.getNextIndex(), first + APPEND_ENTRIES);
    long bytes = 0;
    for (long index = first; index < end && bytes < APPEND_BYTES; index++) {
      LogEntryProto entry = log.get(index);
      if (entry == null) {
        throw new IOException("entry " + index + " has just been purged");
      }
      bytes += entry.getSerializedSize();
      if (bytes <= APPEND_BYTES || entries.isEmpty()) {
        entries.add(entry);
      }
    }
    return entries;
  }

  private boolean append(@Nullable TermIndex previous, List<LogEntryProto> entries)
      throws IOException {
    boolean withNews =
        entries.isEmpty() || System.nanoTime() - commitSentNanos >= COMMIT_NEWS_MILLIS * 1_000_000;
    AppendEntriesRequestProto request =
        request(previous, entries, withNews ? Long.MAX_VALUE : commitSent);
    AppendEntriesReplyProto reply = transport.appendEntries(request);
    follower.updateLastRpcResponseTime();
    repliedNanos = System.nanoTime();
    switch (reply.getResult()) {
      case SUCCESS -> {
        if (withNews) {
          commitSent = request.getLeaderCommit();
          commitSentNanos = repliedNanos;
        }
        if (!entries.isEmpty()) {
          long last = entries.getLast().getIndex();
          follower.updateNextIndex(last + 1);
          if (follower.updateMatchIndex(last)) {
            getLeaderState().onFollowerSuccessAppendEntries(follower);
          }
        }
        return true;
      }
      case INCONSISTENCY -> {
        long first = entries.isEmpty() ? INVALID_LOG_INDEX : entries.getFirst().getIndex();
        follower.setNextIndex(getNextIndexForInconsistency(first, reply.getNextIndex()));
      }
      case NOT_LEADER -> getLeaderState().onFollowerTerm(follower, reply.getTerm());
      default -> throw new IOException("an unknown result of an append");
    }
    return false;
  }

  /**
   * Ratis fails here if the term has changed, so what was read before is from this leader's log.
   * The follower may commit only what the request shows it to share with the leader.
   */
  private AppendEntriesRequestProto request(
      @Nullable TermIndex previous, List<LogEntryProto> entries, long highestCommit) {
    long shared = (previous == null ? INVALID_LOG_INDEX : previous.getIndex()) + entries.size();
    AppendEntriesRequestProto request =
        getLeaderState().newAppendEntriesRequestProto(follower, entries, previous, 0);
    return request.toBuilder()
        .setLeaderCommit(Math.min(request.getLeaderCommit(), Math.min(shared, highestCommit)))
        .clearCommitInfos()
        .build();
  }

  /** Tells a newcomer, or a follower that needs purged entries, where the log begins. */
  private void offerSnapshot(TermIndex firstInLog) throws IOException {
    var request = newInstallSnapshotNotificationRequest(firstInLog);
    if (!isRunning()) {
      throw new IOException("it no longer leads"); // The request may name a successor's term.
    }
    InstallSnapshotReplyProto reply = transport.installSnapshot(request);
    follower.updateLastRpcResponseTime();
    switch (reply.getResult()) {
      case ALREADY_INSTALLED, SNAPSHOT_INSTALLED -> {
        follower.setSnapshotIndex(reply.getSnapshotIndex());
        follower.setAttemptedToInstallSnapshot();
      }
      case SUCCESS, SNAPSHOT_UNAVAILABLE -> follower.setAttemptedToInstallSnapshot();
      case NOT_LEADER -> getLeaderState().onFollowerTerm(follower, reply.getTerm());
      default -> {} // It is about to stop and take a copy.
    }
  }

  private void keepAlive() {
    try {
      for (long wait = KEEP_ALIVE_MILLIS; isRunning(); ) {
        Thread.sleep(wait);
        wait = KEEP_ALIVE_MILLIS - follower.getLastRpcResponseTime().elapsedTimeMs();
        if (wait <= 0) {
          wait = KEEP_ALIVE_MILLIS;
          sendKeepAlive();
        }
      }
    } catch (InterruptedException _) {
      // The leader has stepped down.
    }
  }

  private void sendKeepAlive() {
    try {
      AppendEntriesReplyProto reply =
          transport.appendEntries(
              request(null, List.of(), INVALID_LOG_INDEX), KEEP_ALIVE_PATIENCE_MILLIS);
      follower.updateLastRpcResponseTime();
      if (reply.getResult() == AppendEntriesReplyProto.AppendResult.NOT_LEADER) {
        getLeaderState().onFollowerTerm(follower, reply.getTerm());
      }
    } catch (IOException | IllegalStateException e) {
      LOGGER.trace("{}: {}", this, e.toString());
    }
  }
}
