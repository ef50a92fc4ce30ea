package dev.cellar.backup;

import static java.util.Objects.requireNonNull;

import dev.cellar.backup.BackupCall.Held;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** A command's session with a cluster, kept alive until it is closed. */
final class BackupSession implements AutoCloseable {
  private static final long RENEW_MILLIS = 10_000;
  private static final int THREADS = 4;

  private final ClusterLink link;
  private final LongFunction<BackupCall<?>> ending;
  private final BackupCall.Inventory inventory;
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

  /** {@code ending} makes the call that ends it, from its number. */
  BackupSession(ClusterLink link, boolean beginsBackup, LongFunction<BackupCall<?>> ending) {
    this.link = link;
    this.ending = ending;
    inventory = link.send(new BackupCall.BeginSession(beginsBackup));
    Thread.startVirtualThread(this::keepAlive);
  }

  long id() {
    return inventory.session();
  }

  BackupCall.Inventory inventory() {
    return inventory;
  }

  <R> R send(BackupCall<R> call) {
    return link.send(call);
  }

  /**
   * Stops purging in a whole datastore. The partitions cover every token once; the clock is the
   * latest.
   */
  Held hold(long datastore) {
    NavigableMap<Bytes, BackupCall.RangeNotes> seen = new TreeMap<>();
    List<BackupCall.RangeNotes> partitions = new ArrayList<>();
    long clock = 0;
    for (Bytes token = Bytes.EMPTY; token != null; token = partitions.getLast().range().to()) {
      if (!seen.containsKey(token)) {
        Held held = send(new BackupCall.HoldParts(id(), datastore, token));
        held.parts().forEach(partition -> seen.put(partition.range().from(), partition));
        clock = Math.max(clock, held.clock());
      }
      partitions.add(requireNonNull(seen.floorEntry(token)).getValue());
    }
    return new Held(clock, partitions);
  }

  /** Works on a few items at a time, and begins no more once one has failed. */
  static <T, R> List<R> inParallel(List<T> items, Function<T, R> work) {
    Semaphore threads = new Semaphore(THREADS);
    AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();
    return Parallel.map(
        items,
        item -> {
          threads.acquireUninterruptibly();
          try {
            RuntimeException earlier = failure.get();
            if (earlier != null) {
              throw earlier;
            }
            return work.apply(item);
          } catch (RuntimeException e) {
            failure.compareAndSet(null, e);
            throw e;
          } finally {
            threads.release();
          }
        });
  }

  @Override
  public void close() {
    closed.complete(true);
    sendQuietly(ending.apply(id()));
  }

  private void keepAlive() {
    while (Deadline.inMillis(RENEW_MILLIS).await(closed).isEmpty()) {
      sendQuietly(new BackupCall.RenewSession(id()));
    }
  }

  private void sendQuietly(BackupCall<?> call) {
    try {
      send(call);
    } catch (RuntimeException _) {
      // The cluster ends a silent session by itself, and the next real call then says so.
    }
  }
}
