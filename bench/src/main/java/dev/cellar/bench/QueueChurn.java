package dev.cellar.bench;

import dev.cellar.client.Delivery;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.MessageQueue;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Whether a poll costs more once many messages have passed through a queue. Argument: messages
 * (64,000). It times polls after each fifth of them.
 */
public final class QueueChurn {
  private static final int STAGES = 5;
  private static final int SENDERS = 64;
  private static final int TIMED_POLLS = 200;

  private QueueChurn() {}

  public static void main(String[] args) throws InterruptedException {
    int perSender = Arguments.number(args, 0, 64_000) / STAGES / SENDERS;
    try (ConsumingRig rig = ConsumingRig.start()) {
      MessageQueue queue = rig.client().queue("jobs");
      queue.create(GroupOptions.NONE);
      for (int stage = 1; stage <= STAGES; stage++) {
        passThrough(queue, perSender);
        ConsumingRig.printMillis(
            "a poll after " + stage * perSender * SENDERS + " messages",
            LongStream.range(0, TIMED_POLLS).map(_ -> timePoll(queue)).toArray());
      }
    }
  }

  private static void passThrough(MessageQueue queue, int perSender) throws InterruptedException {
    CountDownLatch left = new CountDownLatch(perSender * SENDERS);
    TriggerOptions options = TriggerOptions.DEFAULT.threads(1).batchSize(1000);
    try (Trigger _ = queue.consume(options, (_, _) -> left.countDown());
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      Runnable sender =
          () -> IntStream.range(0, perSender).forEach(_ -> queue.send(ConsumingRig.TRIP));
      Stream.generate(() -> CompletableFuture.runAsync(sender, threads))
          .limit(SENDERS)
          .toList()
          .forEach(CompletableFuture::join);
      left.await();
    }
  }

  private static long timePoll(MessageQueue queue) {
    queue.send(ConsumingRig.TRIP);
    long start = System.nanoTime();
    Delivery delivery = queue.poll(1, Duration.ofSeconds(10)).orElseThrow();
    long micros = (System.nanoTime() - start) / 1000;
    queue.ack(delivery);
    return micros;
  }
}
