package dev.cellar.drill;

import dev.cellar.client.CellarClient;
import dev.cellar.client.CellarException;
import dev.cellar.client.Change;
import dev.cellar.client.ChangePage;
import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.Delivery;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Json;
import dev.cellar.drill.Violation.Check;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;

/** Puts and deletes, followed by a reader of the change feed and by a group of two consumers. */
final class Consumers extends DatastoreExercise {
  static final String NAME = "events";
  private static final int ROWS = 16;
  private static final int PAGE = 100;
  private static final Duration TIME_TO_DRAIN = Duration.ofSeconds(90);

  private final Queue<Version> fromFeed = new ConcurrentLinkedQueue<>();
  private final Queue<Version> fromGroup = new ConcurrentLinkedQueue<>();
  private volatile String cursor;

  Consumers() {
    super(NAME, FEW_PARTITIONS);
  }

  @Override
  public void prepare(CellarClient client) {
    super.prepare(client);
    group().create(From.START, GroupOptions.NONE.visibility("3s").maxAttempts(1000));
    cursor = datastore().changes().read(From.START, PAGE).cursor();
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(
        12,
        64,
        random ->
            write(
                datastore(),
                "e" + random.nextInt(ROWS),
                COLUMN,
                random.nextInt(8) == 0 ? null : Json.from(nextSerial())));
    pacer.repeat(3, 1, _ -> readFeed());
    pacer.repeat(5, 2, random -> consume(random.nextInt(50) != 0));
  }

  @Override
  List<Violation> check() {
    List<Version> stored = finalHistory();
    List<Violation> found = checkCells(stored);
    found.addAll(drain(Check.FEED, this::readFeed));
    found.addAll(drain(Check.GROUP, () -> !consume(true) && group().describe().lag() == 0));
    found.addAll(Deliveries.check(Check.FEED, List.copyOf(fromFeed), stored));
    found.addAll(Deliveries.check(Check.GROUP, List.copyOf(fromGroup), stored));
    return found;
  }

  @Override
  public String summary() {
    return super.summary()
        + "; %d changes from the feed, %d from the group"
            .formatted(fromFeed.size(), fromGroup.size());
  }

  /** Returns whether it has caught up. */
  private boolean readFeed() {
    ChangePage page = datastore().changes().readAfter(cursor, PAGE, Duration.ZERO);
    receive("feed", page.changes(), fromFeed);
    cursor = page.cursor();
    return page.caughtUp();
  }

  /** Returns whether there was a batch. A consumer that does not finish drops it unread. */
  private boolean consume(boolean finishes) {
    Optional<Delivery> delivery = group().poll(PAGE, Duration.ofMillis(200));
    if (delivery.isPresent() && finishes) {
      receive("group", delivery.get().changes(), fromGroup);
      try {
        group().ack(delivery.get());
      } catch (CellarException e) {
        journal().failure(e);
      }
    }
    return delivery.isPresent();
  }

  private void receive(String source, List<Change> changes, Queue<Version> received) {
    for (Change change : changes) {
      received.add(Version.of(change));
      journal()
          .note("%.4f %s gave %s".formatted(System.nanoTime() / 1e9, source, Version.of(change)));
    }
  }

  private static List<Violation> drain(Check check, BooleanSupplier stepToEnd) {
    for (long end = System.nanoTime() + TIME_TO_DRAIN.toNanos(); System.nanoTime() - end < 0; ) {
      if (stepToEnd.getAsBoolean()) {
        return List.of();
      }
    }
    return List.of(Violation.of(check, "it did not catch up within %s", TIME_TO_DRAIN));
  }

  private ConsumerGroup group() {
    return datastore().group("drill");
  }
}
