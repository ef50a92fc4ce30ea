package dev.cellar.cli.transfer;

import dev.cellar.testkit.CommandResult;
import dev.cellar.util.Environment;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * The clock of one command. Each of its waits takes no time and runs the next step instead. The
 * wait after the last step ends the command.
 */
final class SkippingClock extends Environment {
  final List<Long> minutesWaited = new ArrayList<>();

  private final Duration error;
  private final Iterator<Runnable> steps;
  private long nanos;

  /** The wall clock is ahead by {@code error}. */
  SkippingClock(Duration error, Runnable... steps) {
    this.error = error;
    this.steps = List.of(steps).iterator();
  }

  CommandResult cellar(String... words) {
    List<CommandResult> result = new ArrayList<>();
    run(() -> result.add(CommandResult.cellar(words)));
    return result.getFirst();
  }

  @Override
  public Instant instant() {
    return Instant.now().plus(error);
  }

  @Override
  public long nanoTime() {
    return nanos;
  }

  @Override
  protected boolean await(Future<?> future, long wanted) {
    minutesWaited.add(TimeUnit.NANOSECONDS.toMinutes(wanted));
    if (!steps.hasNext()) {
      throw new IllegalStateException("the test is over");
    }
    nanos += wanted;
    steps.next().run();
    return false;
  }
}
