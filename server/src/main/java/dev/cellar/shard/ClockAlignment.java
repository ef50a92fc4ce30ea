package dev.cellar.shard;

import dev.cellar.error.ProblemException;

/** Brings a shard's clock up to another's. No reader chose that time, so it is not waited for. */
public final class ClockAlignment {
  private ClockAlignment() {}

  /** Returns once no write here can fall at or before the time. */
  public static void reach(ShardReplica replica, long time) {
    if (time > replica.state().clock()) {
      replica.submit(context -> {
        if (time > context.now() + ShardReplica.MAX_AHEAD_MICROS) {
          throw ProblemException.unavailable("the shards' clocks are over 10 s apart");
        }
        context.advanceClock(time);
        return true;
      });
    }
  }
}
