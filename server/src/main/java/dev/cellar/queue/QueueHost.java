package dev.cellar.queue;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;

/** A replica's share of queues: it takes messages, and as leader reclaims those that are done. */
public final class QueueHost {
  private static final long REST_MILLIS = 1000;
  private static final long BUSY_REST_MILLIS = 10;

  private QueueHost() {}

  /** Serves sends, and returns the loop that reclaims, for the caller to start and close. */
  public static Loop serve(ShardHost shard, ClusterDirectory directory) {
    shard.serve(QueueService.SendMessage.class, (send, at) -> at.submit(send, send.admitted()));
    return new Loop(
        "queue reclaimer",
        new LeaderJob<>(
            shard::replica, ShardReplica::leading, at -> reclaim(at, directory.catalog())));
  }

  private static long reclaim(ShardReplica replica, Catalog catalog) {
    boolean more = false;
    for (GroupTarget queue : QueueService.allIn(catalog)) {
      more |= new QueueReclaimer(replica, queue).step();
    }
    return more ? BUSY_REST_MILLIS : REST_MILLIS;
  }
}
