package dev.cellar.feed;

import dev.cellar.api.Limits;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.cells.Scan;
import dev.cellar.util.Backoff;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Reads a datastore's changes after a cursor, from any node. */
public final class FeedService implements AutoCloseable {
  /** A page or a batch ends once it has about this many bytes. */
  public static final long PAGE_BYTES = 4 << 20;

  /** However many shards there are, together they read no more than about this many pages. */
  private static final int MAX_PAGES_READ = 4;

  /** How long a read that does not wait may pass over unwanted changes before it answers. */
  public static final long SEARCH_MILLIS = 2000;

  /** {@code caughtUp} says that no partition had more. */
  public record Page(List<FeedChange> changes, FeedCursor cursor, boolean caughtUp) {}

  private record Watch(String shard, AwaitFeed call) {}

  private final ShardRouter router;

  /** Readers share these, so a quiet shard holds one call however often a busy one wakes them. */
  private final Map<Watch, CompletableFuture<Boolean>> watches = new ConcurrentHashMap<>();

  private volatile boolean closed;

  public FeedService(ShardRouter router) {
    this.router = router;
  }

  /** Serves the feed's messages on this node's replica. */
  public static void serve(ShardHost shard) {
    shard.serve(ReadFeed.class, ReadFeed::run);
    shard.serve(AwaitFeed.class, AwaitFeed::run);
    shard.serve(ReadPartition.class, ReadPartition::run);
    shard.serve(ListLineages.class, ListLineages::run);
  }

  /** The pauses of a long poll whose calls to a shard fail. They stay well under an election. */
  public static Backoff retries() {
    return new Backoff(10, 100);
  }

  /** Answers as soon as there are changes, and otherwise at the end of the wait. */
  public Page read(
      DatastoreDescriptor datastore,
      FeedCursor from,
      int limit,
      long waitMillis,
      boolean previous) {
    datastore.settings().requireLeader("the change feed");
    if (from.datastore() != datastore.id()) {
      throw ProblemException.badRequest(
          "this cursor is of another datastore, or of an earlier one with this name");
    }
    Deadline wait = Deadline.inMillis(waitMillis);
    Deadline search = Deadline.inMillis(Math.max(waitMillis, SEARCH_MILLIS));
    Backoff backoff = retries();
    for (FeedCursor cursor = from; ; ) {
      boolean strong = waitMillis == 0 || cursor.positions().contains(FeedStart.NOW.after());
      List<ReadFeed.Share> shares = ask(datastore, cursor, limit, strong, previous);
      Page page =
          merge(
              datastore.id(), shares.stream().flatMap(it -> it.slices().stream()).toList(), limit);
      if (!page.changes.isEmpty() || closed || (page.caughtUp ? wait : search).passed()) {
        return page;
      }
      cursor = page.cursor;
      if (page.caughtUp) {
        CompletableFuture<?>[] watched =
            shares.stream()
                .map(it -> watch(it.shard(), new AwaitFeed(datastore.id(), it.stamp())))
                .toArray(CompletableFuture<?>[]::new);
        if (wait.await(CompletableFuture.anyOf(watched)).equals(Optional.of(false))) {
          wait.pause(backoff.failed()); // The next read finds out what is wrong.
        } else {
          backoff.succeeded();
        }
      }
    }
  }

  /** Ends the long polls. */
  @Override
  public void close() {
    closed = true;
    watches.values().forEach(watch -> watch.complete(false));
  }

  /** Makes one page of slices that cover every token. Those that trail most go first. */
  static Page merge(long datastore, List<ReadFeed.Slice> slices, int limit) {
    List<FeedChange> page = new ArrayList<>();
    List<FeedCursor.Span> spans = new ArrayList<>();
    long bytes = 0;
    boolean caughtUp = true;
    for (ReadFeed.Slice slice :
        slices.stream().sorted(Comparator.comparingLong(it -> it.span().after())).toList()) {
      long through = slice.span().after();
      boolean whole = true;
      for (FeedChange change : slice.changes().list()) {
        whole = page.isEmpty() || (page.size() < limit && bytes + change.weight() <= PAGE_BYTES);
        if (!whole) {
          break;
        }
        page.add(change);
        bytes += change.weight();
        through = change.position();
      }
      spans.add(slice.span().reaching(whole ? slice.changes().through() : through));
      caughtUp &= whole && slice.changes().complete();
    }
    page.sort(Comparator.comparingLong(FeedChange::position));
    return new Page(page, FeedCursor.of(datastore, spans), caughtUp);
  }

  private List<ReadFeed.Share> ask(
      DatastoreDescriptor datastore,
      FeedCursor cursor,
      int limit,
      boolean strong,
      boolean previous) {
    // A reader of large pages is catching up, and cares for their cost more than for full ones.
    boolean bulk = limit > Limits.MAX_PAGE_SIZE;
    int ways = Math.ceilDiv(datastore.shardCount(), bulk ? 1 : MAX_PAGES_READ);
    int share = Math.ceilDiv(limit, ways);
    long bytes = Math.min(PAGE_BYTES / ways, bulk ? Scan.ENOUGH_BYTES : PAGE_BYTES);
    return new FanOut(router, datastore)
        .range(
            TokenRange.ALL,
            scope ->
                new ReadFeed(scope, cursor.within(scope.ranges()), share, bytes, strong, previous));
  }

  /** Completes with whether the shard answered. */
  private CompletableFuture<Boolean> watch(String shard, AwaitFeed call) {
    Watch key = new Watch(shard, call);
    CompletableFuture<Boolean> fresh = new CompletableFuture<>();
    CompletableFuture<Boolean> shared = watches.putIfAbsent(key, fresh);
    if (shared != null) {
      return shared;
    }
    Thread.startVirtualThread(() -> {
      boolean answered = true;
      try {
        router.directory().tryLeader(shard, call, ShardRouter.deadline());
      } catch (ProblemException _) {
        answered = false;
      } finally {
        watches.remove(key);
        fresh.complete(answered);
      }
    });
    return fresh;
  }
}
