package dev.cellar.node;

import dev.cellar.consumer.ConsumerService;
import dev.cellar.consumer.GroupRoutes;
import dev.cellar.consumer.GroupService;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.feed.FeedRoutes;
import dev.cellar.feed.FeedService;
import dev.cellar.http.Route;
import dev.cellar.queue.QueueRoutes;
import dev.cellar.routing.ShardRouter;
import java.util.List;
import java.util.stream.Stream;

/** The change feed, groups and queues, as any node serves them. Closing it ends long polls. */
record ConsumerServices(DatastoreService datastores, FeedService feed, ConsumerService consumers)
    implements AutoCloseable {
  ConsumerServices(DatastoreService datastores) {
    this(
        datastores, new FeedService(datastores.router()), new ConsumerService(datastores.router()));
  }

  List<Route> routes() {
    ShardRouter router = datastores.router();
    GroupService groups = new GroupService(datastores, feed);
    return Stream.of(
            new FeedRoutes(router, feed).routes(),
            new GroupRoutes(groups, consumers).routes(),
            new QueueRoutes(groups, consumers).routes())
        .flatMap(List::stream)
        .toList();
  }

  @Override
  public void close() {
    feed.close();
    consumers.close();
  }
}
