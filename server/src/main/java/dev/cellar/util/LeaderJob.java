package dev.cellar.util;

import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A step for a {@link Loop} that is taken only while this node leads a shard or the catalog.
 * Leadership may end in the middle of a step, so the step must make its changes through the log.
 *
 * @param replica this node's replica of the group, or null while it has none
 * @param step does some work, and returns the milliseconds to wait before the next step
 * @param reset forgets what only a leader should know. It runs in place of the step.
 */
public record LeaderJob<R>(
    Supplier<@Nullable R> replica, Predicate<R> leading, ToLongFunction<R> step, Runnable reset)
    implements LongSupplier {
  /** How often a node that does not lead looks again. */
  static final long POLL_MILLIS = 200;

  public LeaderJob(Supplier<@Nullable R> replica, Predicate<R> leading, ToLongFunction<R> step) {
    this(replica, leading, step, () -> {});
  }

  @Override
  public long getAsLong() {
    R current = replica.get();
    if (current != null && leading.test(current)) {
      return step.applyAsLong(current);
    }
    reset.run();
    return POLL_MILLIS;
  }
}
