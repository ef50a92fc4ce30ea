package dev.cellar.drill;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.List;

/** Puts and deletes, followed by a reader of the change feed and by a group of two consumers. */
final class ConsumerExercise extends DatastoreExercise {
  static final String NAME = "events";
  private static final int ROWS = 16;

  private FeedReader feed;
  private Consumption group;

  ConsumerExercise() {
    super(NAME, FEW_PARTITIONS);
  }

  @Override
  void create(CellarClient client) {
    super.create(client);
    feed = new FeedReader(datastore(), journal());
    group = newGroup();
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
    pacer.repeat(3, 1, _ -> feed.step());
    pacer.repeat(5, 2, group::step);
  }

  @Override
  List<Violation> check() {
    List<Version> stored = finalHistory();
    List<Violation> found = checkCells(stored);
    found.addAll(feed.drain());
    found.addAll(group.drain(Check.GROUP));
    found.addAll(Deliveries.check(Check.FEED, feed.versions(), stored));
    found.addAll(Deliveries.check(Check.GROUP, group.versions(), stored));
    return found;
  }

  @Override
  public String summary() {
    return super.summary()
        + "; %d changes from the feed, %d from the group"
            .formatted(feed.versions().size(), group.versions().size());
  }
}
