package dev.cellar.client.internal.engine;

import dev.cellar.client.internal.AttemptFailure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one client's optimistic transactions fair. With a growing back-off, the last winner would
 * go on winning while the losers slept.
 *
 * <p>Within the client, a transaction that loses claims the cell, and younger ones wait for it
 * before they touch that cell. Only the younger wait, so there is no deadlock. Between clients,
 * pauses shrink with each loss, and a winner leaves the cell alone for a while, the longer the more
 * often it lost. All this is advice: only the commit's conditions make a transaction correct.
 */
public final class Turns {
  /** An older transaction may be stuck, or be the very one whose function is waiting. */
  private static final Duration PATIENCE = Duration.ofSeconds(1);

  private static final long LONGEST_PAUSE_NANOS = Duration.ofMillis(250).toNanos();

  /** The longest pause after a first loss, in runs. */
  private static final int FIRST_PAUSE_RUNS = 8;

  private static final int MOST_RESTING = 1024;

  private final AtomicLong lastTicket = new AtomicLong();

  // Guarded by this. A set of claims is never empty, and its oldest comes first.
  private final Map<CellAddress, NavigableSet<Turn>> claims = new HashMap<>();
  private final Map<CellAddress, Long> restingUntil = new HashMap<>();

  /** How long to pause after a run that lost. {@code jitter} is from 0 to 1. */
  static long pauseNanos(long runNanos, int losses, double jitter) {
    return (long) (jitter * Math.min(LONGEST_PAUSE_NANOS, FIRST_PAUSE_RUNS * runNanos / losses));
  }

  /** How long newcomers leave a cell to others, after a transaction has won it. */
  static long restNanos(long runNanos, int losses) {
    return Math.min(LONGEST_PAUSE_NANOS, runNanos * losses);
  }

  /** {@code deadline} is by {@link System#nanoTime}. */
  public Turn take(long deadline) {
    return new Turn(lastTicket.incrementAndGet(), deadline);
  }

  /** One transaction's place, which it keeps through all its runs. */
  public final class Turn implements AutoCloseable {
    private final long ticket;
    private final long deadline;
    private final CountDownLatch ended = new CountDownLatch(1);
    private final List<CellAddress> claimed = new ArrayList<>();
    private long runStart = System.nanoTime();
    private int losses;
    private boolean impatient;

    private Turn(long ticket, long deadline) {
      this.ticket = ticket;
      this.deadline = deadline;
    }

    /** Returns when no older transaction claims the cell. */
    public void await(CellAddress cell) {
      long start = System.nanoTime();
      try {
        if (losses == 0) {
          TimeUnit.NANOSECONDS.sleep(Math.min(restLeft(cell), deadline - start));
        }
        for (Turn older; !impatient && (older = oldestBefore(this, cell)) != null; ) {
          long patience = Math.min(PATIENCE.toNanos(), deadline - System.nanoTime());
          impatient = !older.ended.await(patience, TimeUnit.NANOSECONDS);
        }
      } catch (InterruptedException e) {
        throw interrupted();
      }
      runStart += System.nanoTime() - start;
    }

    /** Claims the cell that had changed, and pauses. Returns false if no time is left. */
    public boolean lose(CellAddress cell, double jitter) {
      if (!claimed.contains(cell)) {
        claimed.add(cell);
        claim(this, cell);
      }
      long now = System.nanoTime();
      long pause = pauseNanos(now - runStart, ++losses, jitter);
      if (pause >= deadline - now) {
        return false;
      }
      try {
        TimeUnit.NANOSECONDS.sleep(pause);
      } catch (InterruptedException e) {
        throw interrupted();
      }
      impatient = false;
      runStart = System.nanoTime();
      return true;
    }

    @Override
    public void close() {
      if (!claimed.isEmpty()) {
        long now = System.nanoTime();
        release(this, now + restNanos(now - runStart, losses));
      }
      ended.countDown();
    }
  }

  private synchronized long restLeft(CellAddress cell) {
    Long until = restingUntil.get(cell);
    return until == null ? 0 : until - System.nanoTime();
  }

  synchronized @Nullable Turn oldestBefore(Turn turn, CellAddress cell) {
    NavigableSet<Turn> queue = claims.get(cell);
    return queue != null && queue.first().ticket < turn.ticket ? queue.first() : null;
  }

  private synchronized void claim(Turn turn, CellAddress cell) {
    claims
        .computeIfAbsent(cell, unused -> new TreeSet<>(Comparator.comparingLong(it -> it.ticket)))
        .add(turn);
  }

  private synchronized void release(Turn turn, long restEnd) {
    long now = System.nanoTime();
    restingUntil.values().removeIf(until -> until - now <= 0);
    for (CellAddress cell : turn.claimed) {
      claims.computeIfPresent(
          cell, (unused, queue) -> queue.remove(turn) && queue.isEmpty() ? null : queue);
      if (restingUntil.size() < MOST_RESTING) {
        restingUntil.put(cell, restEnd);
      }
    }
  }

  private static RuntimeException interrupted() {
    Thread.currentThread().interrupt();
    return AttemptFailure.INTERRUPTED.toException(false);
  }
}
