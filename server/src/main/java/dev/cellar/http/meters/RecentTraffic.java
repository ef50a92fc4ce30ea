package dev.cellar.http.meters;

import java.time.InstantSource;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** This node's last minutes, in slots that the wall clock numbers, so that all nodes' line up. */
public final class RecentTraffic {
  public static final int SLOT_SECONDS = 2;
  public static final int KEPT_SECONDS = 300;

  private final InstantSource clock;

  /** A ring, with room for the slot in progress and for askers whose clocks differ a little. */
  private final @Nullable Slot[] slots = new Slot[KEPT_SECONDS / SLOT_SECONDS + 4];

  private static final class Slot {
    long number;
    long reads;
    long writes;
    long failures;
    final int[] latencies = new int[TrafficSlot.BUCKETS];

    void reuseAs(long newNumber) {
      number = newNumber;
      reads = 0;
      writes = 0;
      failures = 0;
      Arrays.fill(latencies, 0);
    }

    TrafficSlot tally() {
      Map<Integer, Long> used = new HashMap<>();
      for (int bucket = 0; bucket < latencies.length; bucket++) {
        if (latencies[bucket] > 0) {
          used.put(bucket, (long) latencies[bucket]);
        }
      }
      return new TrafficSlot(reads, writes, failures, used);
    }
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
    for (Slot slot : slots) {
      if (slot != null && slot.number >= first) {
        found.put(slot.number, slot.tally());
      }
    }
    return found;
  }

  private Slot current() {
    long number = now();
    int place = Math.floorMod(number, slots.length);
    Slot slot = slots[place];
    if (slot == null) {
      slot = new Slot();
      slots[place] = slot;
    }
    if (slot.number != number) {
      slot.reuseAs(number);
    }
    return slot;
  }
}
