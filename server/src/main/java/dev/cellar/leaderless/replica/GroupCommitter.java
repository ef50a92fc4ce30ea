package dev.cellar.leaderless.replica;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.util.Deadline;
import dev.cellar.util.Loop;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;

/** Commits the writes that wait, all together, so that they share one fsync. */
public final class GroupCommitter implements AutoCloseable {
  private static final int QUEUE_BYTES = 64 << 20;
  private static final long COMMIT_BYTES = 8 << 20;

  /** {@code dropped} gets the fingerprints of the entries that were at or below a seal. */
  private record Job(
      RingLayout layout, List<ReplicatedVersion> entries, CompletableFuture<Set<Long>> dropped) {}

  private final RingLayouts layouts;
  private final LocalStores stores;
  private final Queue<Job> queue = new ConcurrentLinkedQueue<>();
  private final Semaphore room = new Semaphore(QUEUE_BYTES);
  private final Loop loop = new Loop("ring-commit", this::step);

  public GroupCommitter(RingLayouts layouts, LocalStores stores) {
    this.layouts = layouts;
    this.stores = stores;
  }

  public void start() {
    loop.start();
  }

  /** Returns once the entries are durable, but for those whose fingerprints it returns. */
  Set<Long> commit(RingLayout layout, List<ReplicatedVersion> entries) {
    if (!room.tryAcquire((int) ReplicatedVersion.weight(entries))) {
      throw new ProblemException(
          ErrorCode.OVERLOADED, "too many writes are waiting for its database");
    }
    Job job = new Job(layout, entries, new CompletableFuture<>());
    queue.add(job);
    loop.wake();
    return Deadline.inMillis(PeerCalls.CALL_MILLIS)
        .await(job.dropped)
        .orElseThrow(() -> ProblemException.unavailable("its database did not commit in time"));
  }

  @Override
  public void close() {
    loop.close();
  }

  private long step() {
    Map<Long, List<Job>> byDatastore = new HashMap<>();
    long bytes = 0;
    for (Job job; bytes < COMMIT_BYTES && (job = queue.poll()) != null; ) {
      byDatastore.computeIfAbsent(job.layout.id(), _ -> new ArrayList<>()).add(job);
      bytes += ReplicatedVersion.weight(job.entries);
    }
    byDatastore.values().forEach(this::commitTogether);
    room.release((int) bytes);
    return queue.isEmpty() ? 60_000 : 0;
  }

  private void commitTogether(List<Job> jobs) {
    List<Runnable> answers = new ArrayList<>();
    try {
      stores
          .of(jobs.getFirst().layout)
          .change(transaction -> {
            // Read under the store's lock. Whoever streams for a newer ring takes that lock
            // first, and so finds every write that was accepted under the older one.
            RingLayout layout = layouts.get(jobs.getFirst().layout.id());
            List<ReplicatedVersion> taken = new ArrayList<>();
            for (Job job : jobs) {
              if (job.layout.version() != layout.version()) {
                job.dropped.completeExceptionally(
                    new ProblemException(ErrorCode.WRONG_SHARD, "the ring has changed"));
                continue;
              }
              Set<Long> dropped = new HashSet<>();
              for (ReplicatedVersion entry : job.entries) {
                if (entry.cell().version()
                    > transaction.copy(entry.cell().partition()).purging().sealed()) {
                  taken.add(entry);
                } else {
                  dropped.add(entry.fingerprint());
                }
              }
              answers.add(() -> job.dropped.complete(dropped));
            }
            transaction.add(taken, layout.datastore().settings().keepVersions());
          });
      stores.note();
      answers.forEach(Runnable::run);
    } catch (RuntimeException e) {
      jobs.forEach(job -> job.dropped.completeExceptionally(e));
    }
  }
}
