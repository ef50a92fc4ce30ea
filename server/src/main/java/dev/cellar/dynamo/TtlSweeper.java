package dev.cellar.dynamo;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.TableSchema;
import dev.cellar.feed.FeedService;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.Removal;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.PlannedOperation;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Throttle;
import dev.cellar.util.Watchlist;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * On a shard's leader: deletes the items whose time to live is up. Unlike a cell's own expiry that
 * makes a change, which streams and indexes get. It works as fast as the shard is written to, and
 * at {@code purgeRate} beyond that. A new leader starts over.
 */
public final class TtlSweeper {
  private static final long REST_MILLIS = 1000;

  /** A write is read when it is new and a few times as it falls due, and so is its delete. */
  private static final int ROWS_PER_WRITE = 8;

  /** What a partition's items have been read for. */
  private record Swept(long partition, String attribute) {}

  /** A page of changes: the latest versions that have expired, and when the others will. */
  private record Page(long reached, int count, List<CellVersion> expired, List<Long> dueTimes) {}

  private final ClusterDirectory directory;
  private final NodeClock clock;
  private final Watchlist<String, DatastoreDescriptor> tables =
      new Watchlist<>(it -> it.usable() && it.madeByUser() && attributeOf(it).isPresent());
  private final Map<Swept, DueStretches> progress = new HashMap<>();
  private final Throttle throttle = new Throttle(Environment.current().nanoTime());

  /** The shard's count of versions up to which credit has been given, or would be for its own. */
  private long credited = Long.MAX_VALUE;

  private TtlSweeper(ClusterDirectory directory, NodeClock clock) {
    this.directory = directory;
    this.clock = clock;
  }

  public static Loop loop(ShardHost shard, ClusterDirectory directory, NodeClock clock) {
    TtlSweeper sweeper = new TtlSweeper(directory, clock);
    return new Loop(
        "expiry of items",
        new LeaderJob<>(shard::replica, ShardReplica::leading, sweeper::round, sweeper::reset));
  }

  private void reset() {
    progress.clear();
    credited = Long.MAX_VALUE;
  }

  /** Takes one page in each partition that has work. */
  private long round(ShardReplica replica) {
    Catalog catalog = directory.catalog();
    long rate = catalog.settings().purgeRate();
    long writes = Math.max(0, replica.store().memory().appended() - credited);
    credited = replica.store().memory().appended();
    if (rate == 0 || !clock.trusted()) {
      return REST_MILLIS;
    }
    throttle.credit((double) ROWS_PER_WRITE * writes);
    long wait = throttle.waitNanos((double) rate, Environment.current().nanoTime()) / 1_000_000;
    if (wait > 0) {
      return Math.min(wait, REST_MILLIS);
    }
    ShardState state = replica.state();
    Set<Swept> present = new HashSet<>();
    boolean more = false;
    for (DatastoreDescriptor table : tables.in(catalog.byName())) {
      String attribute = attributeOf(table).orElseThrow();
      for (PartitionState partition : state.owned(table.id())) {
        Swept swept = new Swept(partition.id(), attribute);
        present.add(swept);
        more |= partition.settled() && step(replica, table, partition, swept);
      }
    }
    progress.keySet().retainAll(present);
    if (!more) {
      throttle.dropCredit();
    }
    return more ? 0 : REST_MILLIS;
  }

  /** Says whether the partition has more work at once. A trickle of writes is left to gather. */
  private boolean step(
      ShardReplica replica, DatastoreDescriptor table, PartitionState partition, Swept swept) {
    DueStretches stretches = progress.computeIfAbsent(swept, _ -> new DueStretches());
    long lastPosition = partition.extent().lastPosition();
    DueStretches.Span span = stretches.next(lastPosition, replica.state().clock()).orElse(null);
    Page page =
        span == null
            ? null
            : replica
                .read(ReadConsistency.STRONG, view -> read(view, table.id(), swept, span))
                .orElse(null);
    if (span == null || page == null) {
      return false;
    }
    throttle.spend(1.0 + page.count + page.expired.size());
    List<Long> dueTimes = new ArrayList<>(page.dueTimes);
    if (!page.expired.isEmpty()) {
      boolean done =
          replica.submit(
              new PlannedOperation<>(
                  Removal.lookups(table.id(), page.expired),
                  1024L * page.expired.size(),
                  context -> delete(context, table, page.expired)));
      credited += page.expired.size();
      if (!done) {
        dueTimes.add(replica.state().clock() + REST_MILLIS * 1000);
      }
    }
    stretches.read(span, page.reached, page.count, dueTimes);
    return stretches.next(lastPosition, replica.state().clock()).isPresent();
  }

  /** Empty if the partition has split or begun to move. */
  private static Optional<Page> read(
      ReadView view, long table, Swept swept, DueStretches.Span span) {
    PartitionState partition = view.state().partition(table, swept.partition).orElse(null);
    if (partition == null || !partition.settled()) {
      return Optional.empty();
    }
    PartitionChanges changes =
        PartitionChanges.read(
            view,
            table,
            partition,
            span.after(),
            _ -> true,
            DueStretches.PAGE_ROWS,
            FeedService.PAGE_BYTES);
    List<CellVersion> cells =
        changes.cells().stream().takeWhile(it -> it.position() <= span.through()).toList();
    List<CellVersion> expired = new ArrayList<>();
    List<Long> dueTimes = new ArrayList<>();
    for (CellVersion cell : cells) {
      Bytes item = cell.isVersion() ? cell.body() : null;
      long dueAt =
          item == null ? Long.MAX_VALUE : TimeToLive.dueAt(item, swept.attribute, view.now());
      if (dueAt < view.now()) {
        expired.add(cell);
      } else if (dueAt != Long.MAX_VALUE) {
        dueTimes.add(dueAt + 1);
      }
    }
    Map<CellKey, CellVersion> latest =
        view.latest(table, expired.stream().map(CellVersion::key).distinct().toList());
    expired.removeIf(it -> latest.getOrDefault(it.key(), it).position() != it.position());
    return Optional.of(
        new Page(Math.min(span.through(), changes.through()), cells.size(), expired, dueTimes));
  }

  /**
   * Deletes the items that have not been written since they were read, so their attribute is still
   * due. False if some must wait: for a transaction, or because the table's settings have changed.
   */
  private static boolean delete(
      DecisionContext context, DatastoreDescriptor table, List<CellVersion> expired) {
    if (context.state().datastore(table.id()).definition().revision() != table.revision()) {
      return false;
    }
    boolean done = true;
    for (CellVersion item : Removal.heads(context, table.id(), expired)) {
      if (context.state().locked(table.id(), item.key())) {
        done = false;
      } else {
        context.append(
            table.id(),
            item.key(),
            item.version() + 1,
            null,
            new Lifetime(0, Lifetime.Source.ITEM_TTL));
      }
    }
    return done;
  }

  private static Optional<String> attributeOf(DatastoreDescriptor datastore) {
    return TableSchema.of(datastore).map(TableSchema::ttlAttribute);
  }
}
