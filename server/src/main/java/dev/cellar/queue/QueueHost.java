package dev.cellar.queue;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Watchlist;
import java.util.Comparator;
import java.util.List;

/**
 * A replica's share of queues. It takes messages. As leader it also releases delayed ones when they
 * are due, and deletes those that are done.
 */
public final class QueueHost implements AutoCloseable {
  private final ClusterDirectory directory;
  private final Watchlist<String, DatastoreDescriptor> timed = new Watchlist<>(QueueHost::isQueue);
  private final DelayTimer timer = new DelayTimer();
  private final List<Loop> loops;

  public QueueHost(ShardHost shard, ClusterDirectory directory) {
    this.directory = directory;
    shard.serve(SendMessage.class, (send, at) -> at.submit(send, send.admitted()));
    Watchlist<String, DatastoreDescriptor> reclaimed = new Watchlist<>(QueueHost::isQueue);
    loops =
        List.of(
            new Loop(
                "queue reclaimer",
                new LeaderJob<>(
                    shard::replica,
                    ShardReplica::leading,
                    at -> Reclaimer.step(at, reclaimed.in(directory.catalog().byName())))),
            new Loop(
                "queue timer",
                new LeaderJob<>(
                    shard::replica, ShardReplica::leading, this::stepTimer, this::resetTimer)));
  }

  public void start() {
    loops.forEach(Loop::start);
  }

  /** Returns once every delayed message that is due has been released. */
  public void releaseDue(ShardReplica leader) {
    long rest;
    do {
      rest = stepTimer(leader);
    } while (rest == 0);
  }

  @Override
  public void close() {
    loops.forEach(Loop::close);
  }

  /** The usable queues, in order of name. */
  static List<GroupTarget> allIn(Catalog catalog) {
    return catalog.datastores().values().stream()
        .filter(QueueHost::isQueue)
        .flatMap(datastore -> GroupTarget.allOf(datastore).stream())
        .sorted(Comparator.comparing(GroupTarget::name))
        .toList();
  }

  private synchronized long stepTimer(ShardReplica leader) {
    return timer.step(leader, timed.in(directory.catalog().byName()));
  }

  private synchronized void resetTimer() {
    timer.reset();
  }

  private static boolean isQueue(DatastoreDescriptor datastore) {
    return DatastoreNames.isQueue(datastore.name()) && datastore.usable();
  }
}
