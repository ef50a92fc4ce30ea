package dev.cellar.routing;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogDiff;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Voters;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.BiFunction;
import java.util.random.RandomGenerator;

/**
 * Fake shards behind a real router. Between any two messages a partition may split or move, and the
 * router's map may or may not hear of it. Time is simulated and threads run one after another, so a
 * seed repeats exactly.
 */
final class MovingShards extends Environment {
  static final List<String> SHARDS = List.of("s1", "s2", "s3", "s4");
  private static final String SELF = "127.0.0.1:1";

  /** A partition as the shards know it. {@code sentTo} has each former owner's redirect. */
  private record Owned(long id, TokenRange range, String shard, Map<String, String> sentTo) {}

  final Random random;
  final ShardRouter router;

  /** How many more splits, moves and lost messages there may be. */
  int faultsLeft;

  /** Shards that have no leader for good. */
  final Set<String> down = new HashSet<>();

  int messages;
  int threads;

  private final Rpc rpc = new Rpc(SELF, null);
  private final List<Owned> partitions = new ArrayList<>();
  private Catalog catalog = Catalog.founded("c", SELF, "", "");
  private long nextId = 10;
  private long nanos;

  MovingShards(long seed, int faults) {
    random = new Random(seed);
    faultsLeft = faults;
    for (TokenRange range : TokenRange.evenly(8)) {
      partitions.add(new Owned(nextId, range, SHARDS.get((int) (nextId++ % 4)), Map.of()));
    }
    router =
        new ShardRouter(
            new ClusterDirectory(rpc, publish(), null, List::of),
            rpc,
            "n1",
            new PauseGuard(new NodeClock(InstantSource.system(), this::nanoTime)));
    rpc.serve(
        ClusterDirectory.ReadCatalog.class,
        (_, _) -> CatalogDiff.whole(random.nextInt(3) == 0 ? publish() : catalog));
  }

  /** Runs a test with this clock and these threads. */
  void simulate(Runnable test) {
    run(test);
  }

  DatastoreDescriptor datastore() {
    return router.datastore("d");
  }

  /** The handler gets the shard's name. It is reached only after the faults have had their turn. */
  <R, M extends Message<R>> void serve(Class<M> type, BiFunction<String, M, R> handler) {
    rpc.serve(
        type,
        (scope, message) -> {
          messages++;
          String shard = scope.substring(0, scope.indexOf('.'));
          while (fault(2)) {
            reshape();
          }
          if (down.contains(shard) || fault(12)) {
            throw new ProblemException(ErrorCode.NOT_LEADER, "an election");
          }
          return handler.apply(shard, message);
        });
  }

  /** Whether to inject a fault that has a chance of one in so many. */
  boolean fault(int oneIn) {
    return random.nextInt(oneIn) == 0 && faultsLeft-- > 0;
  }

  String ownerOf(Bytes token) {
    return partitionOf(token).shard;
  }

  /** Refuses as a shard does. A former owner may have forgotten where the partition went. */
  void requireOwner(String shard, Bytes token) {
    Owned partition = partitionOf(token);
    if (!partition.shard.equals(shard)) {
      String hint = random.nextInt(4) == 0 ? null : partition.sentTo.get(shard);
      throw new Problem(ErrorCode.WRONG_SHARD, "it is on another shard", hint).exception();
    }
  }

  /** The parts of some ranges that a shard owns. */
  List<TokenRange> owned(String shard, List<TokenRange> ranges) {
    return ranges.stream()
        .flatMap(range ->
            partitions.stream()
                .filter(it -> it.shard.equals(shard) && it.range.overlaps(range))
                .map(it -> it.range.intersect(range)))
        .toList();
  }

  @Override
  public long nanoTime() {
    return nanos;
  }

  @Override
  public RandomGenerator random() {
    return random;
  }

  /** Runs the thread to its end. Each gets the same time, as if they all ran side by side. */
  @Override
  public Thread start(String name, Runnable work) {
    threads++;
    long began = nanos;
    Thread thread = super.start(name, () -> run(work));
    try {
      thread.join();
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
    nanos = began;
    return thread;
  }

  @Override
  protected boolean await(Future<?> future, long wait) {
    nanos += wait;
    return future.isDone();
  }

  private Owned partitionOf(Bytes token) {
    return TokenRange.find(partitions, Owned::range, token);
  }

  private void reshape() {
    Bytes token = Bytes.ofLong(random.nextLong());
    Owned old = partitionOf(token);
    int at = partitions.indexOf(old);
    String target = SHARDS.get(random.nextInt(SHARDS.size()));
    if (target.equals(old.shard) || random.nextInt(3) == 0) {
      TokenRange low = new TokenRange(old.range.from(), token);
      TokenRange high = new TokenRange(token, old.range.to());
      partitions.set(at, new Owned(nextId++, high, old.shard, old.sentTo));
      partitions.add(at, new Owned(nextId++, low, old.shard, old.sentTo));
    } else if (!down.contains(old.shard) && !down.contains(target)) {
      Map<String, String> sentTo = new HashMap<>(old.sentTo);
      sentTo.put(old.shard, target);
      partitions.set(at, new Owned(old.id, old.range, target, sentTo));
    }
    if (random.nextInt(8) == 0) {
      router.directory().accept(publish());
    }
  }

  private Catalog publish() {
    CatalogEditor edit = catalog.edit();
    SHARDS.forEach(shard -> edit.put(new Shard(shard, Voters.foundedBy(List.of("n1")), false)));
    edit.put(
        new DatastoreDescriptor(
            1,
            "d",
            0,
            DatastoreDescriptor.State.READY,
            1,
            DatastoreSettings.of(Partitioning.HASH, 8),
            Map.of(),
            partitions.stream()
                .map(it -> new Partition(it.id, it.range, it.shard, null))
                .toList()));
    catalog = edit.done();
    return catalog;
  }
}
