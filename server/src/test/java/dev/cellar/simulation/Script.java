package dev.cellar.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.Dispatch;
import dev.cellar.routing.ShardReads;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.shard.scan.WalkRequest;
import dev.cellar.shard.sequencer.LeaseTerms;
import dev.cellar.transaction.TransactionPlan;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A simulated cluster of two shards that a test takes through one exact interleaving, from a
 * gateway's thread. Rows before {@code m} begin on s1, and the others on s2. There are no faults
 * but those that it asks for, and no intent is resolved for it until {@link #startRecovery}.
 */
public final class Script {
  private final Scheduler scheduler;
  private final SimulatedCluster cluster;

  private Script(Scheduler scheduler, SimulatedCluster cluster) {
    this.scheduler = scheduler;
    this.cluster = cluster;
  }

  public static void run(Consumer<Script> steps) {
    Scheduler scheduler = new Scheduler(1, false);
    try (var cluster = new SimulatedCluster(scheduler, LeaseTerms.STANDARD, 2)) {
      cluster.addLedger();
      cluster.recovers = false;
      cluster.purges = true;
      cluster.start();
      boolean[] over = {false};
      cluster
          .gateways
          .getFirst()
          .process
          .start(
              "script",
              () -> {
                steps.accept(new Script(scheduler, cluster));
                over[0] = true;
              });
      while (!over[0]) {
        scheduler.runFor(20 * Scheduler.MILLIS);
      }
    }
  }

  public static CellKey key(String row) {
    return new CellKey(Bytes.utf8(row), Bytes.utf8(row), Bytes.utf8("c"));
  }

  public static TransactionPlan plan(ShardRouter router, List<CellOp> ops) {
    DatastoreDescriptor datastore = datastore(router);
    List<PlacedOp> placed =
        IntStream.range(0, ops.size())
            .mapToObj(i -> new PlacedOp(i, datastore.id(), ops.get(i)))
            .toList();
    return new TransactionPlan(
        placed,
        Map.of(datastore.id(), datastore),
        ops.stream().mapToLong(CellOp::fingerprint).sum());
  }

  public static DatastoreDescriptor datastore(ShardRouter router) {
    return router.datastore(SimulatedCluster.DATASTORE);
  }

  /** A plain batch. */
  public static List<Outcome> plain(ShardRouter router, CellOp... ops) {
    return new Dispatch(router).run(datastore(router), List.of(ops), false, ReadConsistency.STRONG);
  }

  public static Outcome asOf(
      ShardRouter router, CellKey key, long time, ReadConsistency consistency) {
    DatastoreDescriptor datastore = datastore(router);
    return router.call(
        datastore,
        key.token(),
        new ReadVersion(datastore.id(), key, 0, time, consistency),
        consistency);
  }

  /** All cells, in pages of so many. */
  public static List<CellVersion> scan(
      ShardRouter router, Snapshot wanted, ReadConsistency consistency, int limit) {
    DatastoreDescriptor datastore = datastore(router);
    WalkRequest walk =
        new WalkRequest(
            datastore.id(),
            ScanPlace.at(KeyRange.ALL),
            WalkRequest.Order.ANY,
            wanted,
            consistency,
            false);
    List<CellVersion> cells = new ArrayList<>();
    while (true) {
      Scan.Page page = new ShardReads(router).page(datastore, walk, limit);
      cells.addAll(page.cells());
      if (page.next() == null) {
        return cells;
      }
      walk = walk.at(page.next(), page.snapshot());
    }
  }

  public static void erase(ShardRouter router, Bytes row) {
    DatastoreDescriptor datastore = datastore(router);
    RequestId id = RequestId.random(Environment.current().random());
    router.call(
        datastore,
        row,
        new EraseRow(datastore.id(), row, row, id, router.pauseGuard().admit()),
        ReadConsistency.STRONG);
  }

  public ShardRouter router() {
    return cluster.gateways.getFirst().router();
  }

  /** Changes the catalog. Only this gateway hears of it unasked. */
  public void edit(UnaryOperator<Catalog> change) {
    router().directory().accept(cluster.commitQuietly(change));
  }

  public void startRecovery() {
    cluster.recovers = true;
  }

  public void pause(long millis) {
    Deadline.inMillis(millis).pause(millis);
  }

  /** Waits for up to three simulated minutes. */
  public void await(BooleanSupplier condition) {
    for (Deadline deadline = Deadline.inMillis(180_000); !condition.getAsBoolean(); pause(20)) {
      assertThat(deadline.passed()).as("the condition never held").isFalse();
    }
  }

  /** Starts work on the other gateway. If that is killed, the work never ends. */
  public <T> CompletableFuture<T> begin(Function<ShardRouter, T> work) {
    Machine gateway = cluster.gateways.getLast();
    CompletableFuture<T> result = new CompletableFuture<>();
    gateway.process.start("caller", () -> result.complete(work.apply(gateway.router())));
    return result;
  }

  public <T> T result(CompletableFuture<T> begun) {
    await(begun::isDone);
    return begun.resultNow();
  }

  public boolean locked() {
    return cluster.locked();
  }

  public ShardReplica leader(String shard) {
    return group(shard).leader().host.replica();
  }

  public ShardReplica follower(String shard) {
    return machines(shard)
        .filter(it -> !it.equals(group(shard).leader()))
        .findFirst()
        .orElseThrow()
        .host
        .replica();
  }

  /** Moves a shard's clock ahead, and returns it. */
  public long advanceClock(String shard, long micros) {
    return leader(shard)
        .submit(context -> {
          context.advanceClock(context.now() + micros);
          return context.now();
        });
  }

  /** See {@link SimulatedNetwork#passes}. */
  public void filter(BiPredicate<String, Boolean> passes) {
    cluster.network.passes = passes;
  }

  /** Cuts a whole shard off from the other machines, or ends that. */
  public void isolate(String shard, boolean apart) {
    machines(shard).forEach(machine -> machine.side = apart ? 1 : 0);
  }

  /**
   * Kills a shard's leader or, for null, the gateway of {@link #begin}. It restarts within a
   * second.
   */
  public void crash(String shard) {
    new Faults(scheduler, cluster)
        .crash(shard == null ? cluster.gateways.getLast() : group(shard).leader());
  }

  /** Restarts every replica of a shard from its database. */
  public void restart(String shard) {
    settle();
    machines(shard).forEach(new Faults(scheduler, cluster)::crash);
    pause(1100);
    settle();
  }

  public void split(String row) {
    cluster.split(cluster.datastore(), Bytes.utf8(row));
    settle();
  }

  /** It returns before every machine has the new map. */
  public void move(String datastore, Bytes token, String to) {
    cluster.move(cluster.catalog().datastores().get(datastore), token, to);
    await(() -> cluster.catalog().moves().isEmpty());
  }

  private void settle() {
    await(cluster::settled);
  }

  private SimulatedRaft group(String shard) {
    return cluster.shards.stream().filter(it -> it.shard.equals(shard)).findAny().orElseThrow();
  }

  private Stream<Machine> machines(String shard) {
    return cluster.replicas.stream().filter(it -> group(shard).voters.contains(it.name));
  }
}
