package dev.cellar.consumer;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.api.ErrorCode;
import dev.cellar.consumer.Leasing.LeasedBatch;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedService;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Backoff;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Polls and settles leases from any node. */
public final class ConsumerService implements AutoCloseable {

  /** A waiting poll looks up this often, to notice new shards, a deleted group or a lost caller. */
  private static final long LOOK_UP_MILLIS = 1000;

  /**
   * What a consumer asks for.
   *
   * @param visibilityMicros null for the group's own
   * @param abandoned whether the consumer has hung up
   */
  record Poll(
      int max, long waitMillis, @Nullable Long visibilityMicros, BooleanSupplier abandoned) {}

  private record GroupKey(long datastore, String group, long created) {}

  /** A partition that had work a moment ago, or 0 for any on the shard. */
  private record Offer(String shard, long partition) {}

  private final ShardRouter router;
  private final Cache<GroupKey, PollQueue> pollQueues =
      Caffeine.newBuilder().expireAfterAccess(Duration.ofMinutes(1)).build();
  private volatile boolean closed;

  public ConsumerService(ShardRouter router) {
    this.router = router;
  }

  /** Leases the next batch of some partition, as soon as there is one. */
  Optional<LeasedBatch> poll(SubscriptionName name, Poll poll) {
    Deadline wait = Deadline.inMillis(poll.waitMillis);
    Backoff backoff = FeedService.retries();
    boolean sure = false;
    while (!wait.passed() && !ended(poll)) {
      GroupTarget target = name.find(router);
      GroupKey key =
          new GroupKey(target.datastore().id(), name.group(), target.group().edition().created());
      PollQueue pollQueue = pollQueues.get(key, _ -> new PollQueue());
      long nanos = Math.min(wait.nanosLeft(), LOOK_UP_MILLIS * 1_000_000);
      Optional<LeasedBatch> delivery =
          pollQueue.await(target, nanos).map(it -> take(target, it, poll, backoff).delivery());
      if (delivery.isPresent()) {
        return delivery;
      }
      sure = poll.waitMillis >= LOOK_UP_MILLIS && pollQueue.allShardsAnswer();
    }
    return sure ? Optional.empty() : search(name, poll, backoff);
  }

  /** Refuses with {@code LEASE_LOST} unless the receipt's lease still stands. */
  void settle(SubscriptionName name, Receipt receipt, Settlement settlement) {
    GroupTarget known = name.find(router);
    GroupTarget target = issued(known, receipt) ? known : name.findFresh(router);
    if (!issued(target, receipt)) {
      throw new ProblemException(
          ErrorCode.LEASE_LOST, "this receipt was not given out by " + target.label());
    }
    SettleLease settle =
        new SettleLease(
            receipt.datastore(), target.group(), receipt.token(), receipt.nonce(), settlement);
    if (router.call(target.datastore(), receipt.token(), settle, ReadConsistency.STRONG)
        == SettleLease.Result.SPLIT) {
      throw new ProblemException(
          ErrorCode.LEASE_LOST,
          "the partition has split, so this receipt is void and its changes come again");
    }
  }

  /** Frees, in the background, a lease that its consumer will never hear of. */
  void giveBack(SubscriptionName name, Receipt receipt) {
    inBackground(() -> settle(name, receipt, Settlement.RELEASE));
  }

  /** Ends the long polls. */
  @Override
  public void close() {
    closed = true;
  }

  /** Asks every shard outright. It fails only if none answers. */
  private Optional<LeasedBatch> search(SubscriptionName name, Poll poll, Backoff backoff) {
    GroupTarget target = name.find(router);
    Deadline search = Deadline.inMillis(FeedService.SEARCH_MILLIS);
    Deadline deadline = ShardRouter.deadline();
    boolean refreshed = false;
    for (boolean again = true; again && !ended(poll); ) {
      Map<String, Leasing.Readiness> found = probe(target);
      if (found.isEmpty() && deadline.passed()) {
        throw ProblemException.unavailable(
            "no shard of " + target.label() + " has a leader in reach");
      }
      again = found.isEmpty();
      List<String> shards = new ArrayList<>(found.keySet());
      Collections.shuffle(shards, ThreadLocalRandom.current());
      for (String shard : shards) {
        if (found.get(shard) == Leasing.Readiness.WORK) {
          Leasing.Taken taken = take(target, new Offer(shard, 0), poll, backoff);
          if (taken.delivery() != null) {
            return Optional.of(taken.delivery());
          }
          again |= taken.more() && !search.passed();
        }
      }
      if (found.containsValue(Leasing.Readiness.UNKNOWN_GROUP) && !refreshed) {
        target = name.findFresh(router);
        refreshed = true;
        again = true;
      }
    }
    return Optional.empty();
  }

  private Map<String, Leasing.Readiness> probe(GroupTarget target) {
    Map<String, Leasing.Readiness> found = new ConcurrentHashMap<>();
    Leasing.ProbeWork probe = new Leasing.ProbeWork(target.datastore().id(), target.group());
    Deadline deadline = Deadline.inMillis(LOOK_UP_MILLIS);
    Parallel.map(
        shards(target),
        shard -> {
          try {
            found.put(shard, router.directory().callLeader(shard, probe, deadline));
          } catch (ProblemException _) {
            // One shard's trouble must not keep the others' changes from being consumed.
          }
          return shard;
        });
    return found;
  }

  private Leasing.Taken take(GroupTarget target, Offer offer, Poll poll, Backoff backoff) {
    if (ended(poll)) {
      return new Leasing.Taken(null, false);
    }
    GroupDescriptor group = target.group();
    Leasing.TakeBatch take =
        new Leasing.TakeBatch(
            target.datastore().id(),
            group,
            offer.partition(),
            poll.max,
            Objects.requireNonNullElse(poll.visibilityMicros, group.settings().visibilityMicros()),
            ThreadLocalRandom.current().nextLong() | 1);
    try {
      Leasing.Taken taken =
          router.directory().tryLeader(offer.shard(), take, ShardRouter.deadline());
      if (taken.delivery() == null || !poll.abandoned.getAsBoolean()) {
        return taken;
      }
      giveBack(offer.shard(), take);
    } catch (ProblemException e) {
      switch (e.code()) {
        case OUTCOME_UNKNOWN -> giveBack(offer.shard(), take);
        case NOT_LEADER, WRONG_SHARD, UNAVAILABLE -> ShardRouter.deadline().pause(backoff.failed());
        default -> throw e;
      }
    }
    return new Leasing.Taken(null, true);
  }

  /** Frees a lease that no consumer will hear of, before it lapses and counts as an attempt. */
  private void giveBack(String shard, Leasing.TakeBatch take) {
    SettleLease release =
        new SettleLease(take.datastore(), take.group(), null, take.nonce(), Settlement.RELEASE);
    inBackground(() -> router.directory().callLeader(shard, release, ShardRouter.deadline()));
  }

  private static void inBackground(Runnable release) {
    Thread.startVirtualThread(() -> {
      try {
        release.run();
      } catch (ProblemException _) {
        // The lease lapses by itself.
      }
    });
  }

  private Set<String> shards(GroupTarget target) {
    return router.directory().catalog().shardsOf(target.datastore());
  }

  private boolean ended(Poll poll) {
    return closed || poll.abandoned.getAsBoolean();
  }

  private static boolean issued(GroupTarget target, Receipt receipt) {
    return receipt.datastore() == target.datastore().id()
        && receipt.group() == target.group().edition().created();
  }

  /**
   * Where one group's polls wait on this node. They share one held call to each shard, and take the
   * offers in the order of arrival, so that no shard starves.
   */
  private final class PollQueue {

    private static final int MAX_OFFERS = 16;

    private final BlockingQueue<Offer> offers = new LinkedBlockingQueue<>();

    /** A shard is not watched while offers from it are waiting, which bounds them. */
    private final Set<String> watched = ConcurrentHashMap.newKeySet();

    /** The shards whose last call failed. Only the thread that watches one uses its back-off. */
    private final Map<String, Backoff> failing = new ConcurrentHashMap<>();

    private final AtomicInteger waiting = new AtomicInteger();

    /** The next offer, if one comes in time. */
    Optional<Offer> await(GroupTarget target, long nanos) {
      Set<String> shards = shards(target);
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
          if (router.directory().catalog().shards().containsKey(shard)) {
            watch(target, shard);
          }
        });
      }
    }

    private void ask(GroupTarget target, String shard) {
      int max = Math.clamp(waiting.get(), 1, MAX_OFFERS);
      try {
        var call = new Leasing.AwaitWork(target.datastore().id(), target.group(), max);
        for (long partition : router.directory().tryLeader(shard, call, ShardRouter.deadline())) {
          offers.add(new Offer(shard, partition));
        }
        failing.remove(shard);
      } catch (ProblemException _) {
        ShardRouter.deadline()
            .pause(failing.computeIfAbsent(shard, _ -> FeedService.retries()).failed());
      }
    }
  }
}
