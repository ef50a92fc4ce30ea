package dev.cellar.leaderless;

import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Loop;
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
final class Committer implements AutoCloseable {
  private static final int QUEUE_BYTES = 64 << 20;
  private static final long COMMIT_BYTES = 8 << 20;

  /** {@code dropped} gets the fingerprints of the entries that were at or below a seal. */
  private record Job(Layout layout, List<Entry> entries, CompletableFuture<Set<Long>> dropped) {}

  private final Layouts layouts;
  private final Stores stores;
  private final Queue<Job> queue = new ConcurrentLinkedQueue<>();
  private final Semaphore room = new Semaphore(QUEUE_BYTES);
  private final Loop loop = new Loop("ring-commit", this::step);

  Committer(Layouts layouts, Stores stores) {
    this.layouts = layouts;
    this.stores = stores;
  }

  void start() {
    loop.start();
  }

  /** Returns once the entries are durable, but for those whose fingerprints it returns. */
  Set<Long> commit(Layout layout, List<Entry> entries) {
    if (!room.tryAcquire((int) Entry.weight(entries))) {
      throw new CellarException(
          ErrorCode.OVERLOADED, "too many writes are waiting for its database");
    }
    Job job = new Job(layout, entries, new CompletableFuture<>());
    queue.add(job);
    loop.wake();
    return Deadline.inMillis(Peers.CALL_MILLIS)
        .await(job.dropped)
        .orElseThrow(() -> CellarException.unavailable("its database did not commit in time"));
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
      bytes += Entry.weight(job.entries);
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
            Layout layout = layouts.get(jobs.getFirst().layout.id());
            List<Entry> taken = new ArrayList<>();
            for (Job job : jobs) {
              if (job.layout.version() != layout.version()) {
                job.dropped.completeExceptionally(
                    new CellarException(ErrorCode.WRONG_SHARD, "the ring has changed"));
                continue;
              }
              Set<Long> dropped = new HashSet<>();
              for (Entry entry : job.entries) {
                if (entry.cell().version()
                    > transaction.copy(entry.cell().partition()).purging().sealed()) {
                  taken.add(entry);
                } else {
                  dropped.add(entry.cell().position());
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
