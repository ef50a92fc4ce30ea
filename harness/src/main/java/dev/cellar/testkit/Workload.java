package dev.cellar.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.CellarException;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.client.OutcomeUnknownException;
import dev.cellar.client.Written;
import dev.cellar.testkit.Ledger.Entry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * Continuous writes and strong reads through the Java client, checked as they go and at the end.
 *
 * <p>The puts are unconditional, so a retry that is applied twice shows as an extra version.
 *
 * <p>It is brisk while a test waits for it and for a second after, which is when faults strike.
 * Otherwise it leaves the processors to the nodes that the test is waiting for.
 */
public final class Workload implements AutoCloseable {
  private static final String COLUMN = "c";
  private static final int WRITERS = 8;
  private static final int ROWS_EACH = 8;
  private static final Duration BRISK_PAUSE = Duration.ofMillis(20);
  private static final Duration SLOW_PAUSE = Duration.ofMillis(160);
  private static final Duration BRISK_FOR = Duration.ofSeconds(1);
  private static final Executor THREADS = Thread::startVirtualThread;

  private final CellarClient client;
  private final Datastore datastore;
  private final List<Ledger> ledgers = new ArrayList<>();
  private final List<AtomicLong> progress = new ArrayList<>();
  private final List<CompletableFuture<Void>> writers = new ArrayList<>();
  private final Queue<CellarException> errors = new ConcurrentLinkedQueue<>();
  private final Queue<Span> writes = new ConcurrentLinkedQueue<>();
  private volatile boolean stopping;
  private volatile long hurriedAt = System.nanoTime();

  /** When an acknowledged write was sent and answered, by {@link System#nanoTime}. */
  private record Span(long sent, long answered) {}

  private Workload(CellarClient client, String name) {
    this.client = client;
    this.datastore = client.datastore(name);
    for (int writer = 0; writer < WRITERS; writer++) {
      String prefix = "writer" + writer + "-";
      List<Ledger> own =
          IntStream.range(0, ROWS_EACH).mapToObj(i -> new Ledger(prefix + i)).toList();
      AtomicLong count = new AtomicLong();
      ledgers.addAll(own);
      progress.add(count);
      writers.add(CompletableFuture.runAsync(() -> run(own, count), THREADS));
    }
  }

  /** Creates a datastore, which nothing else may write to, and starts the load. */
  public static Workload start(Cluster cluster, String datastore) {
    return start(cluster, datastore, DatastoreOptions.NONE);
  }

  public static Workload start(Cluster cluster, String datastore, DatastoreOptions options) {
    return start(
        CellarClient.connect(cluster.addresses().toArray(String[]::new)), datastore, options);
  }

  /** It closes the client in the end. */
  public static Workload start(CellarClient client, String datastore, DatastoreOptions options) {
    client.createDatastore(datastore, options);
    return new Workload(client, datastore);
  }

  /** Waits until every row has had a write that was sent from now on. */
  public void awaitProgress() {
    List<Long> before = progress.stream().map(AtomicLong::get).toList();
    for (int i = 0; i < WRITERS; i++) {
      AtomicLong count = progress.get(i);
      long goal = before.get(i) + ROWS_EACH + 1;
      awaitWriters(() -> count.get() >= goal);
    }
  }

  /** Waits for the first acknowledgement of a write sent from now on; says how long that took. */
  public Duration awaitNextWrite() {
    long now = System.nanoTime();
    awaitWriters(() -> writes.stream().anyMatch(span -> span.sent() > now));
    return Duration.ofNanos(
        writes.stream()
            .filter(span -> span.sent() > now)
            .mapToLong(span -> span.answered() - now)
            .min()
            .orElseThrow());
  }

  /** Makes it brisk, for a fault that follows no wait for progress. */
  public void hurry() {
    hurriedAt = System.nanoTime();
  }

  /**
   * Stops the load, and proves that no acknowledged write is lost and none is applied twice.
   * Returns the errors that clients saw.
   */
  public List<CellarException> finishAndVerify() {
    stopping = true;
    writers.forEach(CompletableFuture::join);
    assertThat(writes).isNotEmpty();
    for (Ledger ledger : ledgers) {
      ledger.checkHistory(
          datastore.history(ledger.row(), COLUMN).stream()
              .map(Workload::entry)
              .toList()
              .reversed());
    }
    return List.copyOf(errors);
  }

  @Override
  public void close() {
    stopping = true;
    client.close();
  }

  private void awaitWriters(Callable<Boolean> condition) {
    Cluster.eventually()
        .alias("acknowledged writes")
        .until(() -> {
          hurry();
          // A writer ends early only when a check fails.
          writers.stream().filter(CompletableFuture::isDone).forEach(CompletableFuture::join);
          return condition.call();
        });
  }

  private void run(List<Ledger> own, AtomicLong count) {
    for (int step = 0; !stopping; step++) {
      try {
        write(own.get(step % own.size()), step);
        count.incrementAndGet();
        Ledger read = own.get(step * 3 % own.size());
        read.checkRead(datastore.get(read.row(), COLUMN).map(Workload::entry));
      } catch (CellarException e) {
        errors.add(e);
      }
      boolean brisk = System.nanoTime() - hurriedAt < BRISK_FOR.toNanos();
      LockSupport.parkNanos((brisk ? BRISK_PAUSE : SLOW_PAUSE).toNanos());
    }
  }

  private void write(Ledger ledger, long value) {
    long sent = System.nanoTime();
    try {
      Written written = datastore.put(ledger.row(), COLUMN, Json.parse(Long.toString(value)));
      writes.add(new Span(sent, System.nanoTime()));
      ledger.acknowledged(new Entry(value, written.version(), written.position()));
    } catch (OutcomeUnknownException e) {
      ledger.inDoubt(value);
      throw e;
    }
  }

  private static Entry entry(Cell cell) {
    return new Entry(Long.parseLong(cell.body().text()), cell.version(), cell.position());
  }
}
