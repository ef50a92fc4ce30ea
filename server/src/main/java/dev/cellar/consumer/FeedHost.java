package dev.cellar.consumer;

import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Warning;
import dev.cellar.feed.AwaitFeed;
import dev.cellar.feed.ReadFeed;
import dev.cellar.queue.QueueService;
import dev.cellar.shard.ShardHost;
import dev.cellar.util.Loop;
import java.util.List;

/** Serves the feed's messages on this node's replica, and runs its upkeep. */
public final class FeedHost implements AutoCloseable {
  private final GroupMaintenance upkeep;
  private final Loop loop;

  public FeedHost(ShardHost shard, ClusterDirectory directory) {
    upkeep = new GroupMaintenance(shard, directory);
    loop = new Loop("group upkeep", upkeep::step);
    ReadyPartitions offers = new ReadyPartitions();
    shard.serve(ReadFeed.class, ReadFeed::run);
    shard.serve(AwaitFeed.class, AwaitFeed::run);
    shard.serve(AlignGroups.class, (align, at) -> at.submit(align));
    shard.serve(MeasureLag.class, MeasureLag::run);
    shard.serve(ReadyPartitions.AwaitWork.class, offers::await);
    shard.serve(ReadyPartitions.ProbeWork.class, offers::probe);
    shard.serve(Leasing.TakeBatch.class, new Leasing()::take);
    shard.serve(SettleLease.class, SettleLease::run);
    shard.serve(DeadLetters.ListDead.class, DeadLetters.ListDead::run);
    shard.serve(DeadLetters.FreeDead.class, (free, at) -> at.submit(free));
    shard.serve(QueueService.SendMessage.class, (send, at) -> at.submit(send, send.admitted()));
  }

  public void start() {
    loop.start();
  }

  public List<Warning> warnings() {
    return upkeep.warnings();
  }

  @Override
  public void close() {
    loop.close();
  }
}
