package dev.cellar.drill;

import dev.cellar.client.Change;
import dev.cellar.client.ChangePage;
import dev.cellar.client.Datastore;
import dev.cellar.client.From;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Follows a change feed from its start with one cursor, and keeps what it is given. */
final class FeedReader {
  private final Datastore datastore;
  private final Journal journal;
  private final Queue<Version> received = new ConcurrentLinkedQueue<>();
  private volatile String cursor;

  /** The datastore must be empty. */
  FeedReader(Datastore datastore, Journal journal) {
    this.datastore = datastore;
    this.journal = journal;
    cursor = datastore.changes().read(From.START, Consumption.PAGE).cursor();
  }

  /** Reads a page, and returns whether it has caught up. */
  boolean step() {
    ChangePage page = datastore.changes().readAfter(cursor, Consumption.PAGE, Duration.ZERO);
    for (Change change : page.changes()) {
      received.add(Versions.of(change));
      journal.noteNow("the feed gave " + Versions.of(change));
    }
    cursor = page.cursor();
    return page.caughtUp();
  }

  List<Violation> drain() {
    return Violation.unlessCaughtUp(Check.FEED, this::step);
  }

  List<Version> versions() {
    return List.copyOf(received);
  }
}
