package dev.cellar.query;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellKey;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.ShardReads;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.shard.scan.WalkRequest;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads ranges of a datastore on their shards, which choose and reduce the cells, many at once. */
final class ShardSweep implements CellSource {
  /** A shard has several turns for scans, and each lane keeps one busy. */
  private static final int LANES_PER_SHARD = 4;

  private static final int MAX_LANES = 32;

  /** So much of one shard key is read without waiting for the budget of long scans. */
  private static final int PROMPT_ROWS = 1024;

  private static final long HOLD_AFTER_MILLIS = 1000;

  private final ShardRouter router;
  private final DatastoreDescriptor datastore;
  private final QueryPlan plan;
  private final ReadConsistency consistency;
  private final Deadline holdAfter = Deadline.inMillis(HOLD_AFTER_MILLIS);
  private Snapshot snapshot;
  private List<ScanPlace> open;
  private long bytes;
  private boolean prompt;

  ShardSweep(
      ShardRouter router,
      DatastoreDescriptor datastore,
      QueryPlan plan,
      ReadConsistency consistency,
      Place from) {
    this.router = router;
    this.datastore = datastore;
    this.plan = plan;
    this.consistency = consistency;
    open = from.open();
    bytes = from.bytes();
    prompt = plan.query().selection().shardKey() != null;
    snapshot = from.snapshot();
    if (!prompt || open.size() > 1) {
      snapshot = router.snapshots().fix(datastore, plan.span(), snapshot, consistency);
    }
  }

  @Override
  public void advance(Reducer reducer) {
    if (holdAfter.passed() && snapshot.fixed()) {
      var _ = router.snapshots().hold(datastore, plan.span(), snapshot, consistency);
    }
    DatastoreDescriptor map = router.latest(datastore);
    int most = Math.min(MAX_LANES, LANES_PER_SHARD * map.shardCount());
    boolean descending = plan.order() == WalkRequest.Order.DESCENDING;
    List<ScanPlace> places = descending ? open : divided(open, map, most);
    int lanes = Math.min(most, places.size());
    List<ReduceCells> calls = new ArrayList<>();
    for (ScanPlace place : places.subList(0, lanes)) {
      WalkRequest walk =
          new WalkRequest(datastore.id(), place, plan.order(), snapshot, consistency, !prompt);
      int rows = prompt ? PROMPT_ROWS : Integer.MAX_VALUE;
      calls.add(
          new ReduceCells(
              walk, rows, plan.query().selection(), reducer.share(calls.size(), lanes)));
    }
    List<ScanPlace> left = new ArrayList<>();
    Parallel.map(calls, call -> run(call, reducer)).forEach(next -> next.ifPresent(left::add));
    left.addAll(places.subList(lanes, places.size()));
    open = left;
    prompt = false;
  }

  @Override
  public @Nullable Place rest() {
    return open.isEmpty() ? null : new Place(snapshot, open, null, bytes);
  }

  @Override
  public Place again() {
    return plan.start(snapshot);
  }

  @Override
  public Snapshot snapshot() {
    return snapshot;
  }

  /** Cuts whole partitions off the ranges, until the first so many places have one each. */
  static List<ScanPlace> divided(List<ScanPlace> open, DatastoreDescriptor map, int lanes) {
    List<ScanPlace> places = new ArrayList<>(open);
    for (int i = 0; i < Math.min(lanes, places.size()); i++) {
      ScanPlace place = places.get(i);
      Bytes end = map.partitionOf(place.rest().from().token()).range().to();
      KeyRange later = end == null ? null : place.rest().startingAt(CellKey.first(end));
      if (place.stored() == null && later != null && !later.isEmpty()) {
        places.set(i, ScanPlace.at(place.rest().endingBefore(later.from())));
        places.add(i + 1, ScanPlace.at(later));
      }
    }
    return places;
  }

  /** Each answer is merged as it comes, so that they are not all in memory together. */
  private Optional<ScanPlace> run(ReduceCells call, Reducer reducer) {
    ReduceCells.Reduced answer = new ShardReads(router).step(datastore, call.walk(), call);
    synchronized (this) {
      reducer.merge(answer.partial());
      snapshot = answer.snapshot();
      bytes += answer.bytes();
    }
    return Optional.ofNullable(answer.next());
  }
}
