package dev.cellar.shard.sequencer;

import java.time.InstantSource;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;

/**
 * The time in which a leader may answer reads from its own state. It ends as soon as either clock
 * says so, since the monotonic one stands still while a machine is suspended. A wall clock that
 * jumps can only end it early.
 */
final class ReadLease {
  /** A moment on both clocks. */
  record Moment(long nanos, long wallMillis) {}

  private final long millis;
  private final LongSupplier monotonicNanos;
  private final InstantSource wall;
  private final AtomicReference<Moment> end;

  /** It is not held until it has been renewed. */
  ReadLease(long millis, LongSupplier monotonicNanos, InstantSource wall) {
    this.millis = millis;
    this.monotonicNanos = monotonicNanos;
    this.wall = wall;
    end = new AtomicReference<>(now());
  }

  /** Its whole length. */
  long nanos() {
    return millis * 1_000_000;
  }

  Moment now() {
    return new Moment(monotonicNanos.getAsLong(), wall.millis());
  }

  /** Notes that a batch which was proposed at this moment has been accepted. */
  void renew(Moment proposed) {
    end.accumulateAndGet(
        new Moment(proposed.nanos + nanos(), proposed.wallMillis + millis),
        (held, next) -> next.nanos - held.nanos > 0 ? next : held);
  }

  long nanosLeft() {
    Moment until = end.get();
    return Math.min(
        until.nanos - monotonicNanos.getAsLong(), (until.wallMillis - wall.millis()) * 1_000_000);
  }
}
