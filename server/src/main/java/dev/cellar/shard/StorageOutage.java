package dev.cellar.shard;

/**
 * For how long a node's storage has kept failing. A full disk lets a replica reopen each time, so
 * an outage ends only when the database has got past the point of failure, or the failures stop.
 */
final class StorageOutage {
  private static final long QUIET_MICROS = 20_000_000;

  private boolean on;
  private long first;
  private long last;
  private long stuckAt;

  /** {@code applied} is the log index that the database has to reach, or -1 if none is known. */
  synchronized void failed(long now, long applied) {
    if (!on) {
      on = true;
      first = now;
      stuckAt = applied;
    }
    last = now;
  }

  /** Notes that the replica is open, and how far its database has got. */
  synchronized void running(long now, long durable) {
    if (durable > stuckAt || now - last > QUIET_MICROS) {
      end();
    }
  }

  synchronized void end() {
    on = false;
  }

  synchronized long micros() {
    return on ? last - first : 0;
  }
}
