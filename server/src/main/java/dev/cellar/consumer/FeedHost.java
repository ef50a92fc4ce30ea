package dev.cellar.consumer;

import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Warning;
import dev.cellar.feed.FeedService;
import dev.cellar.queue.QueueHost;
import dev.cellar.shard.ShardHost;
import dev.cellar.util.Loop;
import java.util.List;

/** Serves the feed, groups and queues on this node's replica. */
public final class FeedHost implements AutoCloseable {
  private final GroupHost groups;
  private final Loop queues;

  public FeedHost(ShardHost shard, ClusterDirectory directory) {
    FeedService.serve(shard);
    groups = new GroupHost(shard, directory);
    queues = QueueHost.serve(shard, directory);
  }

  public void start() {
    groups.start();
    queues.start();
  }

  public List<Warning> warnings() {
    return groups.warnings();
  }

  @Override
  public void close() {
    groups.close();
    queues.close();
  }
}
