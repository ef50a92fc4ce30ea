package dev.cellar.consumer;

import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedService;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Backoff;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Where one group's polls wait on this node. They share one held call to each shard, and take the
 * offers in the order of arrival, so that no shard starves.
 */
final class PollQueue {

  private static final int MAX_OFFERS = 16;

  /** A partition that had work a moment ago, or 0 for any on the shard. */
  record Offer(String shard, long partition) {}

  private final ClusterDirectory directory;
  private final BlockingQueue<Offer> offers = new LinkedBlockingQueue<>();

  /** A shard is not watched while offers from it are waiting, which bounds them. */
  private final Set<String> watched = ConcurrentHashMap.newKeySet();

  /** The shards whose last call failed. Only the thread that watches one uses its back-off. */
  private final Map<String, Backoff> failing = new ConcurrentHashMap<>();

  private final AtomicInteger waiting = new AtomicInteger();

  PollQueue(ClusterDirectory directory) {
    this.directory = directory;
  }

  /** The next offer, if one comes in time. */
  Optional<Offer> await(GroupTarget target, Set<String> shards, long nanos) {
    failing.keySet().retainAll(shards);
    waiting.incrementAndGet();
    Offer offer;
    try {
      shards.forEach(shard -> watch(target, shard));
      offer = offers.poll(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw ProblemException.unavailable("the node is stopping");
    } finally {
      waiting.decrementAndGet();
    }
    if (offer != null) {
      watch(target, offer.shard);
    }
    return Optional.ofNullable(offer);
  }

  /** Whether no shard's last call failed, so that having no offers means there is no work. */
  boolean allShardsAnswer() {
    return failing.isEmpty();
  }

  private void watch(GroupTarget target, String shard) {
    if (waiting.get() > 0
        && offers.stream().noneMatch(offer -> offer.shard.equals(shard))
        && watched.add(shard)) {
      Thread.startVirtualThread(() -> {
        try {
          ask(target, shard);
        } finally {
          watched.remove(shard);
        }
        if (directory.catalog().shards().containsKey(shard)) {
          watch(target, shard);
        }
      });
    }
  }

  private void ask(GroupTarget target, String shard) {
    int max = Math.clamp(waiting.get(), 1, MAX_OFFERS);
    try {
      directory
          .tryLeader(
              shard,
              new ReadyPartitions.AwaitWork(target.datastore().id(), target.group(), max),
              ShardRouter.deadline())
          .forEach(partition -> offers.add(new Offer(shard, partition)));
      failing.remove(shard);
    } catch (ProblemException _) {
      ShardRouter.deadline()
          .pause(failing.computeIfAbsent(shard, _ -> FeedService.retries()).failed());
    }
  }
}
