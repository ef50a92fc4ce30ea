package dev.cellar.node;

import dev.cellar.feed.Consumers;
import dev.cellar.feed.DeadLetters;
import dev.cellar.feed.Feed;
import dev.cellar.feed.Groups;
import dev.cellar.feed.Queues;
import dev.cellar.http.ConsumerRoutes;
import dev.cellar.http.FeedRoutes;
import dev.cellar.http.GroupRoutes;
import dev.cellar.http.Route;
import dev.cellar.routing.Datastores;
import dev.cellar.routing.Router;
import java.util.List;
import java.util.stream.Stream;

/** The change feed, groups and queues, as any node serves them. Closing it ends long polls. */
record Consuming(Datastores datastores, Feed feed, Consumers consumers) implements AutoCloseable {
  Consuming(Datastores datastores) {
    this(datastores, new Feed(datastores.router()), new Consumers(datastores.router()));
  }

  List<Route> routes() {
    Router router = datastores.router();
    Groups groups = new Groups(datastores, feed);
    return Stream.of(
            new FeedRoutes(router, feed).routes(),
            new GroupRoutes(groups, new Queues(groups)).routes(),
            new ConsumerRoutes(groups, consumers, new DeadLetters(router)).routes())
        .flatMap(List::stream)
        .toList();
  }

  @Override
  public void close() {
    feed.close();
    consumers.close();
  }
}
