package dev.cellar.routing;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.GroupAssignments;
import dev.cellar.catalog.Node;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Attempts;
import dev.cellar.rpc.Message;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Sends a request to the shards that own its tokens: to all of them at once, and again to each
 * until it answers or the deadline passes. Every key or token range is answered once, however
 * partitions split and move meanwhile, because each shard checks what it owns and only what went
 * unanswered is sent again. While the map is right, each shard gets one message. A request for one
 * shard runs on the caller's thread.
 *
 * <p>Doubt about a write is never lost. Each part of a divided request inherits the doubt of the
 * attempts before it. A method that throws reports doubt if any shard may have changed anything.
 *
 * @param consistency stale lets any replica answer, and strong only the leader
 */
public record FanOut(
    ShardRouter router,
    DatastoreDescriptor datastore,
    ReadConsistency consistency,
    Deadline deadline) {
  private static final long STALE_ATTEMPT_MILLIS = 1500;
  private static final long REFRESH_MILLIS = 300;

  /**
   * A request about items that each have a token. A shard takes a message whole, or refuses it
   * whole with {@code WRONG_SHARD}. Items with the same token stay together, and in order. The
   * functions are called from several threads, but never for the same item at once.
   *
   * @param failed takes the final error of some items. It is in doubt if any attempt at them is.
   */
  record Keyed<T, R>(
      Function<T, Bytes> token,
      Function<List<T>, Message<R>> message,
      Sender<T, R> sender,
      BiConsumer<List<T>, Problem> failed) {}

  interface Sender<T, R> {
    /**
     * Makes one attempt by calling {@code send}, and keeps the reply. Errors must pass through.
     *
     * @param divided whether the items are part of a message that a shard refused
     */
    void attempt(List<T> items, boolean divided, Supplier<R> send);
  }

  /** For the leaders, with the usual deadline. */
  public FanOut(ShardRouter router, DatastoreDescriptor datastore) {
    this(router, datastore, ReadConsistency.STRONG, ShardRouter.deadline());
  }

  /** Each shard's share of the items. */
  <T> Collection<List<T>> byShard(Collection<T> items, Function<T, Bytes> token) {
    return group(items, item -> datastore.partitionOf(token.apply(item)).shard());
  }

  /** Sends each share to its shard. A shard that cannot be reached fails only its own items. */
  <T, R> void send(Collection<List<T>> shares, Keyed<T, R> request) {
    Parallel.map(shares, share -> send(share, request, null));
  }

  /** The replies to messages that together hold each item once. It throws if any fails. */
  public <T, R> List<R> keys(
      Collection<T> items, Function<T, Bytes> token, Function<List<T>, Message<R>> message) {
    Queue<R> replies = new ConcurrentLinkedQueue<>();
    Sender<T, R> sender = (_, _, send) -> replies.add(send.get());
    BiConsumer<List<T>, Problem> failed =
        (_, problem) -> {
          throw problem.exception();
        };
    return trackingDoubt(() -> {
      send(byShard(items, token), new Keyed<>(token, message, sender, failed));
      return List.copyOf(replies);
    });
  }

  /** The reply of the shard that owns a token. */
  public <R> R token(Bytes token, Message<R> message) {
    return keys(List.of(token), it -> it, _ -> message).getFirst();
  }

  /**
   * Answers that together cover each token of a range once. It throws if any shard fails. A shard
   * answers for as much of its scope as it can, and the rest is asked for again.
   */
  public <R> List<R> range(
      TokenRange range, Function<TokenScope, Message<TokenScope.Covered<R>>> message) {
    return trackingDoubt(() -> {
      List<R> answers = new ArrayList<>();
      for (List<TokenRange> open = List.of(range); !open.isEmpty(); ) {
        if (!answers.isEmpty() && deadline.passed()) {
          throw ProblemException.unavailable("some partitions did not answer in time");
        }
        List<TokenRange> covered = new ArrayList<>();
        for (TokenScope.Covered<R> reply :
            Parallel.map(
                TokenScope.byShard(router.latest(datastore), open),
                scope -> token(scope.firstToken(), message.apply(scope)))) {
          answers.add(reply.value());
          covered.addAll(reply.ranges());
        }
        covered.sort(Comparator.comparing(TokenRange::from));
        open = open.stream().flatMap(it -> it.minus(covered).stream()).toList();
      }
      return answers;
    });
  }

  /** The retry loop of one message, routed by its first item. Returns whether all was answered. */
  private <T, R> boolean send(List<T> items, Keyed<T, R> request, @Nullable Attempts before) {
    Message<R> message = request.message.apply(items);
    Attempts attempts =
        before == null ? new Attempts(message, deadline) : before.continuedWith(message);
    Bytes token = request.token.apply(items.getFirst());
    Collection<List<T>> parts = List.of(items);
    String redirect = null;
    int refusals = 0;
    try {
      for (int count = 0; parts.size() == 1; count++) {
        try {
          String shard =
              redirect != null ? redirect : router.latest(datastore).partitionOf(token).shard();
          int number = count;
          request.sender.attempt(items, before != null, () -> tryOnce(shard, message, number));
          return true;
        } catch (ProblemException e) {
          attempts.failed(e);
          if (e.code() == ErrorCode.WRONG_SHARD) {
            redirect = e.problem().hint();
            if (redirect == null) {
              refreshMap();
            }
            parts = divide(items, request.token, ++refusals);
          }
        }
      }
    } catch (ProblemException last) {
      request.failed.accept(items, attempts.verdict(last.problem()));
      return false;
    }
    return !Parallel.map(parts, part -> send(part, request, attempts)).contains(false);
  }

  /**
   * Divides items that a shard refused, since they may now lie on several: first by partition. If
   * one partition's items are refused again, it may have split unknown to the map, so they are
   * halved.
   */
  private <T> Collection<List<T>> divide(List<T> items, Function<T, Bytes> token, int refusals) {
    if (refusals == 1) {
      DatastoreDescriptor map = router.latest(datastore);
      return group(items, item -> map.partitionOf(token.apply(item)).id());
    }
    List<Bytes> tokens = items.stream().map(token).distinct().sorted().toList();
    Bytes median = tokens.get(tokens.size() / 2);
    return group(items, item -> token.apply(item).compareTo(median) < 0);
  }

  /** Stale reads take turns between any replica, this node's first, and the leader. */
  private <R> R tryOnce(String shard, Message<R> message, int number) {
    Catalog catalog = router.directory().catalog();
    if (consistency == ReadConsistency.STRONG
        || number % 2 == 1
        || !catalog.shards().containsKey(shard)) {
      return router.directory().tryLeader(shard, message, deadline);
    }
    Node replica = catalog.nodes().get(router.self());
    if (number > 0 || replica == null || !shard.equals(replica.shard())) {
      List<Node> replicas = catalog.nodesOf(shard);
      replica = replicas.get(Environment.current().random().nextInt(replicas.size()));
    }
    String scope = GroupAssignments.groupId(catalog, shard).scope();
    return router
        .rpc()
        .call(replica.address(), scope, message, Deadline.inMillis(STALE_ATTEMPT_MILLIS));
  }

  private void refreshMap() {
    ClusterDirectory directory = router.directory();
    Deadline brief = Deadline.inMillis(REFRESH_MILLIS);
    try {
      directory.tryRefresh(brief);
    } catch (ProblemException _) {
      // The request goes on with the map that this node has, and heartbeats bring a newer one.
    }
  }

  private static <T> Collection<List<T>> group(Collection<T> items, Function<T, Object> key) {
    if (items.size() == 1) {
      return List.of(List.of(items.iterator().next()));
    }
    Map<Object, List<T>> groups = new HashMap<>();
    for (T item : items) {
      groups.computeIfAbsent(key.apply(item), _ -> new ArrayList<>()).add(item);
    }
    return groups.values();
  }

  /** One shard's certain failure becomes doubt if another shard may have changed something. */
  private static <R> R trackingDoubt(Supplier<R> work) {
    WriteDoubt doubt = new WriteDoubt();
    try {
      return doubt.track(work);
    } finally {
      if (doubt.possible()) {
        WriteDoubt.note();
      }
    }
  }
}
