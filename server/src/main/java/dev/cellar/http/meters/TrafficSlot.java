package dev.cellar.http.meters;

import java.util.HashMap;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.TreeMap;

/**
 * What was served in one slot of time. Percentiles of several nodes cannot be added up, but these
 * can.
 *
 * @param latencies the number of requests in each {@link #bucket}
 */
public record TrafficSlot(long reads, long writes, long failures, Map<Integer, Long> latencies) {
  public static final TrafficSlot NOTHING = new TrafficSlot(0, 0, 0, Map.of());

  /** A bucket's middle is within 5% of all its times. */
  private static final double BUCKET_RATIO = 1.1;

  /** Reaches to three minutes. */
  static final int BUCKETS = 200;

  static int bucket(long nanos) {
    return Math.clamp((long) (Math.log(nanos / 1000.0) / Math.log(BUCKET_RATIO)), 0, BUCKETS - 1);
  }

  /** The time within which this share of the requests was answered, unless there were none. */
  public OptionalDouble millis(double share) {
    double left = share * latencies.values().stream().mapToLong(Long::longValue).sum();
    for (Map.Entry<Integer, Long> bucket : new TreeMap<>(latencies).entrySet()) {
      left -= bucket.getValue();
      if (left <= 0) {
        return OptionalDouble.of(Math.pow(BUCKET_RATIO, bucket.getKey() + 0.5) / 1000);
      }
    }
    return OptionalDouble.empty();
  }

  public TrafficSlot plus(TrafficSlot other) {
    Map<Integer, Long> both = new HashMap<>(latencies);
    other.latencies.forEach((bucket, count) -> both.merge(bucket, count, Long::sum));
    return new TrafficSlot(
        reads + other.reads, writes + other.writes, failures + other.failures, both);
  }
}
