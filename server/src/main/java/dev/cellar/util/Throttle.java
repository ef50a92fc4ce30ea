package dev.cellar.util;

/**
 * Keeps work to a rate. Work is done first and paid for afterwards, since its size is seldom known
 * in advance: ask {@link #waitNanos}, wait that long, work, and {@link #spend} what the work took.
 * The time spent working counts as payment, but idle time is not saved up. Not thread-safe.
 */
public final class Throttle {
  /** The units of work not yet paid for. It is negative while there is credit. */
  private double debt;

  private long paidAtNanos;

  public Throttle(long nowNanos) {
    paidAtNanos = nowNanos;
  }

  /** How long until all work so far is paid for. The rate may differ from one call to the next. */
  public long waitNanos(double unitsPerSecond, long nowNanos) {
    if (debt > 0) {
      debt = Math.max(0, debt - Math.max(0, nowNanos - paidAtNanos) * unitsPerSecond / 1e9);
    }
    paidAtNanos = nowNanos;
    return debt > 0 ? (long) (debt * 1e9 / unitsPerSecond) : 0;
  }

  public void spend(double units) {
    debt += units;
  }

  /** Allows this much work on top of the rate, until it is spent or dropped. */
  public void credit(double units) {
    debt -= units;
  }

  public void dropCredit() {
    debt = Math.max(0, debt);
  }
}
