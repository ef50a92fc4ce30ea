package dev.cellar.raft;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.cellar.util.Deadline;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.RaftServerAsynchronousProtocol;
import org.apache.ratis.server.protocol.RaftServerProtocol;
import org.apache.ratis.server.raftlog.RaftLog;
import org.jspecify.annotations.Nullable;

/**
 * Where requests enter one member. Appends take turns, and none starts before the last is on disk
 * or after one has failed: Ratis acknowledges at once an entry that it already holds in memory.
 */
final class MemberInbox {
  private final RaftServer.Division division;
  private final StateMachineAdapter adapter;
  private final Runnable onChange;
  private final ReentrantLock turn = new ReentrantLock();
  private CompletableFuture<?> lastAppend = CompletableFuture.completedFuture(true);
  private volatile @Nullable Deadline hangUp;

  MemberInbox(RaftServer.Division division, StateMachineAdapter adapter, Runnable onChange) {
    this.division = division;
    this.adapter = adapter;
    this.onChange = onChange;
  }

  /** For the requests that are not appends. */
  RaftServerProtocol ratis() {
    return (RaftServerProtocol) division;
  }

  @Nullable RaftPeerId leader() {
    return division.getInfo().getLeaderId();
  }

  /** When a connection from the leader ended, if no append has come since. */
  @Nullable Deadline hangUp() {
    return hangUp;
  }

  void leaderHungUp() {
    hangUp = Deadline.inMillis(0);
    onChange.run();
  }

  AppendEntriesReplyProto append(AppendEntriesRequestProto request) throws IOException {
    hangUp = null;
    try {
      // A keep-alive says nothing about the log, and must not wait for the disk.
      boolean keepAlive = request.getEntriesCount() == 0 && !request.hasPreviousLog();
      return keepAlive ? await(start(request)) : appendInTurn(request);
    } catch (ExecutionException e) {
      adapter.notifyLogFailed(e.getCause() == null ? e : e.getCause(), null);
      throw new IOException("the log has failed", e);
    } catch (TimeoutException e) {
      throw new IOException("the log is too slow", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("interrupted", e);
    }
  }

  private AppendEntriesReplyProto appendInTurn(AppendEntriesRequestProto request)
      throws IOException, ExecutionException, TimeoutException, InterruptedException {
    if (!turn.tryLock(RaftTransport.CALL_MILLIS, MILLISECONDS)) {
      throw new TimeoutException();
    }
    try {
      await(lastAppend);
      if (!division.getInfo().isFollower()) {
        // Giving up another role waits for threads that need the lock below, so it comes first.
        var claim =
            request.toBuilder()
                .clearEntries()
                .clearPreviousLog()
                .setLeaderCommit(RaftLog.INVALID_LOG_INDEX);
        AppendEntriesReplyProto reply = await(start(claim.build()));
        if (reply.getResult() == AppendEntriesReplyProto.AppendResult.NOT_LEADER) {
          return reply;
        }
      }
      CompletableFuture<AppendEntriesReplyProto> append;
      // Ratis lets go of this lock between its check of the term and its append. A vote in between
      // could elect a leader that lacks entries which this member then helps to commit.
      synchronized (division) {
        if (!division.getInfo().isFollower()) {
          throw new IOException("it stands for election");
        }
        append = start(request);
      }
      lastAppend = append;
      AppendEntriesReplyProto reply = await(append);
      if (reply.getResult() == AppendEntriesReplyProto.AppendResult.SUCCESS
          && division.getRaftLog().getFlushIndex() < reply.getMatchIndex()) {
        throw new IOException("the entries are not on disk yet");
      }
      return reply;
    } finally {
      turn.unlock();
    }
  }

  private CompletableFuture<AppendEntriesReplyProto> start(AppendEntriesRequestProto request)
      throws IOException {
    return ((RaftServerAsynchronousProtocol) division).appendEntriesAsync(request);
  }

  private static <T> T await(CompletableFuture<T> future)
      throws ExecutionException, TimeoutException, InterruptedException {
    return future.get(RaftTransport.CALL_MILLIS, MILLISECONDS);
  }
}
