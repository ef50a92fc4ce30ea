package dev.cellar.simulation;

import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;

/** Simulated time and chance: runs events in order of time, on the thread that made it. */
final class Scheduler {
  static final long MICROS = 1000;
  static final long MILLIS = 1_000_000;

  private record Event(long at, long number, Runnable action) implements Comparable<Event> {
    @Override
    public int compareTo(Event other) {
      return at != other.at ? Long.compare(at, other.at) : Long.compare(number, other.number);
    }
  }

  final SplittableRandom random;

  /** How often each kind of thing has happened. */
  final Map<String, Integer> counts = new TreeMap<>();

  private final boolean tracing;
  private final Thread owner = Thread.currentThread();
  private final PriorityQueue<Event> events = new PriorityQueue<>();
  private long now;
  private long scheduled;
  private volatile AssertionError failure;

  Scheduler(long seed, boolean tracing) {
    random = new SplittableRandom(seed);
    this.tracing = tracing;
  }

  /** True time, in nanoseconds. No simulated process can read it. */
  long now() {
    return now;
  }

  /** How many events there have been, which any difference between two runs soon changes. */
  long scheduled() {
    return scheduled;
  }

  void after(long nanos, Runnable action) {
    Thread caller = Thread.currentThread();
    if (!caller.equals(owner) && !caller.isVirtual()) {
      fail(caller + " woke a simulated thread; wait and start threads by the Environment", null);
      return;
    }
    events.add(new Event(now + nanos, scheduled++, action));
  }

  /** Throws the first failure as soon as there is one. */
  void runFor(long nanos) {
    long end = now + nanos;
    while (failure == null && !events.isEmpty() && events.peek().at <= end) {
      Event next = events.remove();
      now = next.at;
      next.action.run();
    }
    if (failure != null) {
      AssertionError thrown = failure;
      failure = null;
      throw thrown;
    }
    now = end;
  }

  void runUntil(String what, BooleanSupplier condition) {
    for (long end = now + 60_000 * MILLIS; !condition.getAsBoolean(); runFor(20 * MILLIS)) {
      if (now > end) {
        throw new AssertionError("a minute without faults was not enough for " + what);
      }
    }
  }

  /** Ends the run, from any thread. */
  void fail(String reason, Throwable cause) {
    if (failure == null) {
      failure = new AssertionError(reason, cause);
    }
  }

  /** Counts an occurrence, and prints it in a replay. */
  void note(String kind, Object detail) {
    counts.merge(kind, 1, Integer::sum);
    if (tracing) {
      System.out.printf("%9.4f %s: %s%n", now / 1e9, kind, detail);
    }
  }

  boolean chance(double probability) {
    return random.nextDouble() < probability;
  }

  /** A random number of nanoseconds, up to so many milliseconds. */
  long upTo(long millis) {
    return random.nextLong(millis * MILLIS);
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
