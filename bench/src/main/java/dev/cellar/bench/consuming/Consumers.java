package dev.cellar.bench.consuming;

import static dev.cellar.bench.rig.Checks.check;
import static dev.cellar.bench.rig.Trips.COLUMN;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.CpuTimes;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Trips;
import dev.cellar.client.CellarClient;
import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.Datastore;
import dev.cellar.client.Delivery;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Handler;
import dev.cellar.client.Json;
import dev.cellar.client.MessageQueue;
import dev.cellar.client.Operation;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import dev.cellar.client.Update;
import dev.cellar.client.Where;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.HdrHistogram.Histogram;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Cellar alone, since the peers have no consumer groups to compare with. */
@Command(name = "consumers", description = "Triggers, queues and the lag of an index.")
public final class Consumers implements Callable<Integer> {
  private static final Trips TRIPS = new Trips(1, 1000);
  private static final int IDLE_CONSUMERS = 32;
  private static final int HANDLERS = 32;
  private static final int QUEUE_STAGES = 5;
  private static final int SENDERS = 64;
  private static final int TIMED_POLLS = 200;

  enum Part {
    LATENCY,
    LAG,
    BACKLOG,
    ONCE,
    QUEUE,
    IDLE;

    /** Its name on the command line, and its datastore's. */
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  @Option(
      names = "--only",
      split = ",",
      paramLabel = "PART",
      showDefaultValue = CommandLine.Help.Visibility.NEVER,
      description = "Some of: ${COMPLETION-CANDIDATES}")
  List<Part> only = List.of(Part.values());

  @Option(names = "--rate", paramLabel = "N", description = "Writes a second, for latency and lag")
  int rate = 500;

  @Option(
      names = "--warm-up",
      paramLabel = "S",
      description = "Seconds before latency and before lag")
  int warmUp = 35;

  @Option(names = "--seconds", paramLabel = "S", description = "For latency, lag and idle")
  int seconds = 10;

  @Option(names = "--changes", paramLabel = "N", description = "In the backlog")
  int changes = 150_000;

  @Option(
      names = "--handled",
      paramLabel = "N",
      description = "Changes that a handler writes for, in once")
  int handled = 30_000;

  @Option(names = "--messages", paramLabel = "N", description = "That pass through the queue")
  int messages = 40_000;

  @Mixin Layout layout = new Layout();

  @Override
  public Integer call() throws InterruptedException {
    System.out.println(layout);
    List<Part> parts = only.stream().distinct().sorted().toList();
    try (CellarRig rig = new CellarRig(layout, parts.stream().map(Part::toString).toList())) {
      SteadyWrites writes = new SteadyWrites(rate, warmUp * rate, (warmUp + seconds) * rate);
      for (Part part : parts) {
        Datastore trips = rig.client().datastore(part.toString());
        switch (part) {
          case LATENCY -> writes.triggerLatency(trips);
          case LAG -> writes.indexLag(trips);
          case BACKLOG -> backlog(trips);
          case ONCE -> once(rig.client(), trips);
          case QUEUE -> queue(rig.client().queue("jobs"));
          case IDLE -> idle(trips);
        }
      }
    }
    return 0;
  }

  static void print(String what, Histogram micros) {
    System.out.printf(
        "%s: p50 %.1f ms, p99 %.1f ms (%,d samples)%n",
        what,
        micros.getValueAtPercentile(50) / 1e3,
        micros.getValueAtPercentile(99) / 1e3,
        micros.getTotalCount());
  }

  /** How fast a trigger works off a backlog, up to its last acknowledgement. */
  private void backlog(Datastore trips) throws InterruptedException {
    CellarRig.write(
        trips,
        changes,
        number -> Operation.put(TRIPS.key(number), COLUMN, Json.from(TRIPS.get(number))));
    for (int batchSize : List.of(TriggerOptions.DEFAULT.batchSize(), 100)) {
      ConsumerGroup group = trips.group("by-" + batchSize);
      group.create(From.START, GroupOptions.NONE);
      CountDownLatch left = new CountDownLatch(changes);
      long start = System.nanoTime();
      try (Trigger _ =
          group.consume(TriggerOptions.DEFAULT.batchSize(batchSize), (_, _) -> left.countDown())) {
        left.await();
        while (group.describe().lag() > 0) {
          Thread.sleep(1);
        }
        System.out.printf(
            "A backlog in batches of %d: %,.0f changes a second%n",
            batchSize, changes * 1e9 / (System.nanoTime() - start));
      }
    }
  }

  /** What it costs a handler to write exactly once. The first round warms up. */
  private void once(CellarClient client, Datastore trips) throws InterruptedException {
    CellarRig.write(
        trips,
        handled,
        number -> Operation.put(TRIPS.key(number), COLUMN, Json.from(TRIPS.get(number))));
    Update count = Update.of().incr("n", 1);
    for (String way : List.of("warm-up", "plain", "once")) {
      client.createDatastore("bills-" + way);
      Datastore bills = client.datastore("bills-" + way);
      ConsumerGroup group = trips.group(way);
      group.create(From.START, GroupOptions.NONE);
      CountDownLatch left = new CountDownLatch(handled);
      Handler handler =
          (change, once) -> {
            if (way.equals("plain")) {
              bills.update(change.row(), COLUMN, count);
            } else {
              once.update(bills.name(), change.row(), COLUMN, count);
            }
            left.countDown();
          };
      long start = System.nanoTime();
      try (Trigger _ = group.consume(TriggerOptions.DEFAULT.threads(HANDLERS), handler)) {
        left.await();
        while (group.describe().lag() > 0) {
          Thread.sleep(1);
        }
        System.out.printf(
            "%d handlers that each make an update, %s: %,.0f changes a second%n",
            HANDLERS, way, handled * 1e9 / (System.nanoTime() - start));
      }
      check(handled, bills.count(Where.eq("n", 1)), "bills that were made once");
    }
  }

  /** Whether a poll costs more once many messages have passed through. */
  private void queue(MessageQueue queue) throws InterruptedException {
    queue.create(GroupOptions.NONE);
    Json message = Json.from(TRIPS.get(0));
    int perStage = messages / QUEUE_STAGES;
    for (int stage = 1; stage <= QUEUE_STAGES; stage++) {
      CountDownLatch left = new CountDownLatch(perStage);
      try (Trigger _ =
          queue.consume(
              TriggerOptions.DEFAULT.threads(1).batchSize(1000), (_, _) -> left.countDown())) {
        Calls.times(
            perStage,
            SENDERS,
            (_, _) -> {
              queue.send(message);
              return 1;
            });
        left.await();
      }
      Histogram polls = Calls.newHistogram();
      for (int poll = 0; poll < Math.min(TIMED_POLLS, perStage); poll++) {
        queue.send(message);
        long start = System.nanoTime();
        Delivery delivery = queue.poll(1, Duration.ofSeconds(10)).orElseThrow();
        polls.recordValue((System.nanoTime() - start) / 1000);
        queue.ack(delivery);
      }
      print("A poll after %,d messages".formatted(stage * perStage), polls);
    }
  }

  private void idle(Datastore trips) {
    String line = "Percent of a core with %d idle consumers (client, nodes, databases): %s%n";
    Duration period = Duration.ofSeconds(seconds);
    try (Trigger _ =
        trips.trigger(
            "g", COLUMN, From.NOW, TriggerOptions.DEFAULT.threads(IDLE_CONSUMERS), (_, _) -> {})) {
      System.out.printf(line, IDLE_CONSUMERS, CpuTimes.percentWhileIdle(period));
    }
    System.out.printf(line, 0, CpuTimes.percentWhileIdle(period));
  }
}
