package dev.cellar.feed;

import dev.cellar.catalog.Directory;
import dev.cellar.catalog.Warning;
import dev.cellar.raft.Loop;
import dev.cellar.shard.ShardHost;
import java.util.List;

/** Serves the feed's messages on this node's replica, and runs its upkeep. */
public final class FeedHost implements AutoCloseable {
  private final Upkeep upkeep;
  private final Loop loop;

  public FeedHost(ShardHost shard, Directory directory) {
    upkeep = new Upkeep(shard, directory);
    loop = new Loop("group upkeep", upkeep::step);
    Offers offers = new Offers();
    shard.serve(ReadFeed.class, ReadFeed::run);
    shard.serve(AwaitFeed.class, AwaitFeed::run);
    shard.serve(AlignGroups.class, (align, at) -> at.submit(align));
    shard.serve(MeasureLag.class, MeasureLag::run);
    shard.serve(Offers.AwaitWork.class, offers::await);
    shard.serve(Offers.ProbeWork.class, offers::probe);
    shard.serve(Leasing.TakeBatch.class, new Leasing()::take);
    shard.serve(SettleLease.class, SettleLease::run);
    shard.serve(DeadLetters.ListDead.class, DeadLetters.ListDead::run);
    shard.serve(DeadLetters.FreeDead.class, (free, at) -> at.submit(free));
    shard.serve(Queues.SendMessage.class, (send, at) -> at.submit(send, send.admitted()));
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
