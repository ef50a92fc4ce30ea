package dev.cellar.http.meters;

import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** This node's last minutes, in slots that the wall clock numbers, so that all nodes' line up. */
public final class RecentTraffic {
  public static final int SLOT_SECONDS = 2;
  public static final int KEPT_SECONDS = 300;

  /** Leaves room for the slot in progress, and for askers whose clocks differ a little. */
  private static final int KEPT_SLOTS = KEPT_SECONDS / SLOT_SECONDS + 4;

  private final InstantSource clock;

  private final Map<Long, Slot> slots = new HashMap<>();

  private @Nullable Slot latest;
  private long latestNumber;

  private static final class Slot {
    long reads;
    long writes;
    long failures;
    final int[] latencies = new int[TrafficSlot.BUCKETS];
  }

  RecentTraffic(InstantSource clock) {
    this.clock = clock;
  }

  /** The number of the slot in progress. */
  public long now() {
    return clock.millis() / (SLOT_SECONDS * 1000L);
  }

  synchronized void count(long reads, long writes, long failures) {
    Slot slot = current();
    slot.reads += reads;
    slot.writes += writes;
    slot.failures += failures;
  }

  synchronized void time(long nanos) {
    current().latencies[TrafficSlot.bucket(nanos)]++;
  }

  /** The slots from this number on in which something happened. */
  public synchronized Map<Long, TrafficSlot> since(long first) {
    Map<Long, TrafficSlot> found = new HashMap<>();
    slots.forEach((number, slot) -> {
      if (number >= first) {
        Map<Integer, Long> latencies = new HashMap<>();
        for (int bucket = 0; bucket < slot.latencies.length; bucket++) {
          if (slot.latencies[bucket] > 0) {
            latencies.put(bucket, (long) slot.latencies[bucket]);
          }
        }
        found.put(number, new TrafficSlot(slot.reads, slot.writes, slot.failures, latencies));
      }
    });
    return found;
  }

  /** The slots form a ring, so a new one takes the place of the one from an earlier turn. */
  private Slot current() {
    long number = now();
    if (latest != null && number == latestNumber) {
      return latest;
    }
    if (!slots.containsKey(number)) {
      slots.keySet().removeIf(other -> (number - other) % KEPT_SLOTS == 0);
    }
    latestNumber = number;
    latest = slots.computeIfAbsent(number, _ -> new Slot());
    return latest;
  }
}
