package dev.cellar.drill;

import dev.cellar.client.CellarException;
import dev.cellar.client.Change;
import dev.cellar.client.Delivery;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Subscription;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.random.RandomGenerator;

/** Consumes a group or a queue, and keeps the changes in the order of their arrival. */
final class Consumption {
  /** Leases that a fault strands lapse soon, and nothing is ever parked. */
  static final GroupOptions OPTIONS = GroupOptions.NONE.visibility("3s").maxAttempts(1000);

  static final int PAGE = 100;

  private final Subscription subscription;
  private final Journal journal;
  private final Queue<Change> received = new ConcurrentLinkedQueue<>();

  Consumption(Subscription subscription, Journal journal) {
    this.subscription = subscription;
    this.journal = journal;
  }

  /** One time in fifty the consumer drops its batch unread, as one that crashed would. */
  void step(RandomGenerator random) {
    take(random.nextInt(50) != 0);
  }

  /** Takes all that is left. */
  List<Violation> drain(Check check) {
    return Violation.unlessCaughtUp(check, () -> !take(true) && subscription.describe().lag() == 0);
  }

  List<Change> received() {
    return List.copyOf(received);
  }

  List<Version> versions() {
    return received.stream().map(Versions::of).toList();
  }

  /** Returns whether there was a batch. */
  private boolean take(boolean finishes) {
    Optional<Delivery> delivery = subscription.poll(PAGE, Duration.ofMillis(200));
    if (delivery.isPresent() && finishes) {
      for (Change change : delivery.get().changes()) {
        received.add(change);
        journal.noteNow(subscription.name() + " gave " + Versions.of(change));
      }
      try {
        subscription.ack(delivery.get());
      } catch (CellarException e) {
        journal.failure(e);
      }
    }
    return delivery.isPresent();
  }
}
