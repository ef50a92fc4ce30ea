package dev.cellar.bench.rig;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;

/**
 * The calls that some callers made, each waiting for one answer before its next request.
 *
 * @param items what the calls handled together, such as the trips of all batches
 * @param micros how long each call took
 */
public record Calls(long items, Duration elapsed, Histogram micros) {
  private static final Duration UNLIMITED = Duration.ofDays(1);

  /** One call. It throws if it fails or its answer is wrong, so that neither counts as work. */
  public interface Call {
    /** Returns how many items it handled. Calls are numbered from 0 over all callers. */
    long make(int caller, int number);
  }

  /** Repeats the call until the time is up, and at least once. */
  public static Calls during(Duration time, int callers, Call call) {
    return run(time, Integer.MAX_VALUE, callers, call);
  }

  public static Calls times(int count, int callers, Call call) {
    return run(UNLIMITED, count, callers, call);
  }

  /** Runs each task on a platform thread of its own, and returns the results in order. */
  public static <T> List<T> inParallel(int tasks, IntFunction<T> task) {
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      List<CompletableFuture<T>> started =
          IntStream.range(0, tasks)
              .mapToObj(index -> CompletableFuture.supplyAsync(() -> task.apply(index), threads))
              .toList();
      return started.stream().map(CompletableFuture::join).toList();
    }
  }

  public static Duration seconds(double seconds) {
    return Duration.ofNanos(Math.round(seconds * 1e9));
  }

  public static void pause(Duration time) {
    try {
      Thread.sleep(time);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  public static Histogram newHistogram() {
    return new ConcurrentHistogram(UNLIMITED.toNanos() / 1000, 3);
  }

  public int count() {
    return Math.toIntExact(micros.getTotalCount());
  }

  public double perSecond() {
    return items * 1e9 / elapsed.toNanos();
  }

  public double millisAt(double percentile) {
    return micros.getValueAtPercentile(percentile) / 1e3;
  }

  /** The same calls, charged with the time of work that they left undone. */
  public Calls followedBy(Runnable rest) {
    long start = System.nanoTime();
    rest.run();
    return new Calls(items, elapsed.plusNanos(System.nanoTime() - start), micros);
  }

  private static Calls run(Duration time, int count, int callers, Call call) {
    Histogram micros = newHistogram();
    AtomicInteger next = new AtomicInteger();
    LongAdder items = new LongAdder();
    long start = System.nanoTime();
    long limit = time.toNanos();
    inParallel(
        callers,
        caller -> {
          long now = System.nanoTime();
          for (int number; (number = next.getAndIncrement()) < count; ) {
            items.add(call.make(caller, number));
            long began = now;
            now = System.nanoTime();
            micros.recordValue((now - began) / 1000);
            if (now - start >= limit) {
              break;
            }
          }
          return caller;
        });
    return new Calls(items.sum(), Duration.ofNanos(System.nanoTime() - start), micros);
  }
}
