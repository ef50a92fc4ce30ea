package dev.cellar.bench;

import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.Datastore;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Operation;
import dev.cellar.client.Result;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;

/**
 * How fast a trigger works off a backlog, up to its last acknowledgement. Argument: changes
 * (200,000).
 */
public final class BacklogDrain {
  private static final int WRITES_PER_CALL = 5000;

  private BacklogDrain() {}

  public static void main(String[] args) throws InterruptedException {
    int total = Arguments.number(args, 0, 200_000);
    try (ConsumingRig rig = ConsumingRig.start()) {
      for (int from = 0; from < total; from += WRITES_PER_CALL) {
        rig.trips()
            .batch(
                IntStream.range(from, Math.min(total, from + WRITES_PER_CALL))
                    .mapToObj(i -> Operation.put("trip-" + i, "BASE", ConsumingRig.TRIP))
                    .toList())
            .forEach(Result::written);
      }
      for (int batchSize : List.of(TriggerOptions.DEFAULT.batchSize(), 100)) {
        drain(rig.trips(), total, batchSize);
      }
    }
  }

  private static void drain(Datastore trips, int total, int batchSize) throws InterruptedException {
    ConsumerGroup group = trips.group("by-" + batchSize);
    group.create(From.START, GroupOptions.NONE);
    CountDownLatch left = new CountDownLatch(total);
    long start = System.nanoTime();
    try (Trigger _ =
        group.consume(TriggerOptions.DEFAULT.batchSize(batchSize), (_, _) -> left.countDown())) {
      left.await();
      while (group.describe().lag() > 0) {
        Thread.sleep(1);
      }
      System.out.printf(
          Locale.ROOT,
          "batches of %d: %,.0f changes a second%n",
          batchSize,
          total * 1e9 / (System.nanoTime() - start));
    }
  }
}
