package dev.cellar.shard.retention;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.Throttle;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Slows the writes to a datastore to what purging manages, while that has a backlog there. Purging
 * is one thread against any number of writers, so nothing else would bound the backlog.
 */
public final class WriteBackpressure {
  /** A write that would have to wait longer is refused. */
  private static final long MAX_WAIT_NANOS = 2_000_000_000L;

  /** A limit lapses unless purging renews it. */
  private static final long LAPSE_NANOS = 10_000_000_000L;

  private static final long BACKLOG_MICROS = 2_000_000;
  private static final double LEAST_PER_SECOND = 1000;

  /** The writes' share of purging's speed. The rest works the backlog off. */
  private static final double SHARE = 0.8;

  /** The throttle counts admitted writes. It is used only inside the map's atomic updates. */
  private record Limit(double perSecond, long lapsesAt, Throttle throttle) {}

  private final Map<Long, Limit> limits = new ConcurrentHashMap<>();

  /** The writes a second that one job of purging can keep up with; infinite if it does. */
  static double bearable(PurgeStep.Progress progress, long tookNanos) {
    // Trailing behind writes that leave little to remove, as a first load does, wastes no space.
    boolean backlog =
        progress.more()
            && progress.lagMicros() >= BACKLOG_MICROS
            && progress.removed() * 10L >= progress.rows();
    return backlog
        ? Math.max(LEAST_PER_SECOND, SHARE * progress.settled() * 1e9 / tookNanos)
        : Double.POSITIVE_INFINITY;
  }

  void limit(long datastore, double perSecond, long nowNanos) {
    limits.values().removeIf(limit -> nowNanos - limit.lapsesAt > 0);
    limits.compute(
        datastore,
        (_, old) ->
            Double.isInfinite(perSecond)
                ? null
                : new Limit(
                    perSecond,
                    nowNanos + LAPSE_NANOS,
                    old == null ? new Throttle(nowNanos) : old.throttle));
  }

  /** Takes a turn for so many writes, and waits for it. */
  public void await(long datastore, int writes) {
    long wait = writes == 0 ? 0 : reserve(datastore, writes, Environment.current().nanoTime());
    if (wait > 0) {
      Deadline.inNanos(wait).pause(Math.ceilDiv(wait, 1_000_000));
    }
  }

  /** Takes a turn for so many writes, and returns the nanoseconds to wait for it. */
  public long reserve(long datastore, int writes, long nowNanos) {
    long[] wait = {0};
    limits.computeIfPresent(
        datastore,
        (_, limit) -> {
          if (nowNanos - limit.lapsesAt > 0) {
            return null;
          }
          wait[0] = limit.throttle.waitNanos(limit.perSecond, nowNanos);
          if (wait[0] > MAX_WAIT_NANOS) {
            throw new ProblemException(
                ErrorCode.OVERLOADED, "the datastore is written to faster than it can be purged");
          }
          limit.throttle.spend(writes);
          return limit;
        });
    return wait[0];
  }
}
