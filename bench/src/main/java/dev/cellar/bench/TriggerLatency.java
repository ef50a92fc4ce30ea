package dev.cellar.bench;

import dev.cellar.client.From;
import dev.cellar.client.Handler;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * The time from a commit to a trigger's handler, while writes arrive at a steady rate whether or
 * not earlier ones are done. Arguments: writes a second (500), seconds (15), seconds of warm-up
 * (15).
 */
public final class TriggerLatency {
  private TriggerLatency() {}

  public static void main(String[] args) throws InterruptedException {
    int rate = Arguments.number(args, 0, 500);
    int warmUp = rate * Arguments.number(args, 2, 15);
    int total = warmUp + rate * Arguments.number(args, 1, 15);
    AtomicLongArray decided = new AtomicLongArray(total);
    AtomicLongArray acknowledged = new AtomicLongArray(total);
    AtomicLongArray handled = new AtomicLongArray(total);
    CountDownLatch left = new CountDownLatch(total);
    Handler handler =
        (change, _) -> {
          int index = Integer.parseInt(change.row());
          if (handled.compareAndSet(index, 0, nowMicros())) {
            decided.set(index, change.position());
            left.countDown();
          }
        };
    try (ConsumingRig rig = ConsumingRig.start();
        Trigger _ =
            rig.trips()
                .trigger("g", "BASE", From.NOW, TriggerOptions.DEFAULT.threads(16), handler)) {
      List<CompletableFuture<Void>> writes = new ArrayList<>();
      long start = System.nanoTime();
      for (int i = 0; i < total; i++) {
        int index = i;
        LockSupport.parkNanos(start + i * 1_000_000_000L / rate - System.nanoTime());
        writes.add(
            rig.trips()
                .async()
                .put(Integer.toString(i), "BASE", ConsumingRig.TRIP)
                .thenRun(() -> acknowledged.set(index, nowMicros())));
      }
      writes.forEach(CompletableFuture::join);
      left.await();
    }
    // The commit lies between these two moments, and one machine's clock gives them all.
    ConsumingRig.printMillis(
        "from the leader's decision to the handler", gaps(decided, handled, warmUp));
    ConsumingRig.printMillis(
        "from the writer's answer to the handler", gaps(acknowledged, handled, warmUp));
  }

  private static long[] gaps(AtomicLongArray from, AtomicLongArray to, int skipped) {
    return IntStream.range(skipped, to.length()).mapToLong(i -> to.get(i) - from.get(i)).toArray();
  }

  private static long nowMicros() {
    return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
  }
}
