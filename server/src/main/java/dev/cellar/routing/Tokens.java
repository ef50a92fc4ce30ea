package dev.cellar.routing;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Partition;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Partitioning;
import dev.cellar.cell.TokenRange;
import dev.cellar.shard.CellOp;
import dev.cellar.shard.Condition;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Outcome;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Gives rows their tokens. Under lookup partitioning a shard key's token is chosen at its first
 * write and kept for good, as a cell of a hash-partitioned datastore, so it can be cached for good.
 */
public final class Tokens {
  private static final Bytes COLUMN = Bytes.utf8("token");

  private record ShardKey(long datastore, Bytes key) {}

  private final Router router;
  private final Dispatch dispatch;
  private final Cache<ShardKey, Bytes> known =
      Caffeine.newBuilder()
          .maximumWeight(16 << 20)
          .weigher((ShardKey key, Bytes _) -> 160 + key.key.length())
          .executor(Runnable::run)
          .build();

  public Tokens(Router router) {
    this.router = router;
    dispatch = new Dispatch(router);
  }

  /** The name of the datastore that holds a lookup datastore's tokens. No queue can have it. */
  public static String directoryOf(String datastore) {
    return datastore + ":lookup:keys";
  }

  /**
   * The token to read a row at. A lookup key that was never written gets one that holds nothing.
   */
  public Bytes of(Datastore datastore, Bytes row, Consistency consistency) {
    return of(datastore, List.of(row), Set.of(), null, consistency).getFirst();
  }

  /**
   * The token to write a row at. A new lookup key goes to the shard, or to the emptiest if null.
   */
  public Bytes assign(Datastore datastore, Bytes row, @Nullable String shard) {
    return of(datastore, List.of(row), Set.of(row), shard, Consistency.STRONG).getFirst();
  }

  /** The operations with their keys' tokens filled in. */
  public List<CellOp> place(Datastore datastore, List<CellOp> ops, Consistency consistency) {
    boolean lookup = datastore.settings().partitioning() == Partitioning.LOOKUP;
    Set<Bytes> written =
        !lookup
            ? Set.of()
            : ops.stream()
                .filter(op -> op.body() != null)
                .map(op -> op.key().row())
                .collect(Collectors.toSet());
    boolean reading = ops.stream().noneMatch(CellOp::writes);
    List<Bytes> tokens =
        of(
            datastore,
            ops.stream().map(op -> op.key().row()).toList(),
            written,
            null,
            reading ? consistency : Consistency.STRONG);
    return IntStream.range(0, ops.size())
        .mapToObj(i ->
            ops.get(i)
                .withKey(
                    new CellKey(tokens.get(i), ops.get(i).key().row(), ops.get(i).key().column())))
        .toList();
  }

  private List<Bytes> of(
      Datastore datastore,
      List<Bytes> rows,
      Set<Bytes> written,
      @Nullable String shard,
      Consistency consistency) {
    DatastoreSettings settings = datastore.settings();
    if (settings.partitioning() != Partitioning.LOOKUP) {
      return rows.stream().map(settings::token).toList();
    }
    Set<Bytes> needed = written.stream().map(settings::shardKey).collect(Collectors.toSet());
    Map<Bytes, Bytes> tokens = new HashMap<>();
    List<CellOp> ops = new ArrayList<>();
    for (Bytes key : rows.stream().map(settings::shardKey).distinct().toList()) {
      Bytes cached = known.getIfPresent(new ShardKey(datastore.id(), key));
      tokens.put(key, cached == null ? DatastoreSettings.hash(key) : cached);
      if (cached == null) {
        CellKey entry = new CellKey(DatastoreSettings.hash(key), key, COLUMN);
        if (needed.contains(key)) {
          ops.add(
              CellOp.put(
                  entry, Bytes.utf8('"' + choose(datastore, shard).hex() + '"'), Condition.ABSENT));
        }
        ops.add(CellOp.get(entry));
      }
    }
    if (!ops.isEmpty()) {
      lookUp(datastore, ops, consistency)
          .forEach((key, token) -> {
            known.put(new ShardKey(datastore.id(), key), token);
            tokens.put(key, token);
          });
    }
    return rows.stream().map(row -> requireNonNull(tokens.get(settings.shardKey(row)))).toList();
  }

  private Map<Bytes, Bytes> lookUp(Datastore datastore, List<CellOp> ops, Consistency consistency) {
    Datastore directory = router.datastore(directoryOf(datastore.name()));
    if (directory.owner() != datastore.id()) {
      throw CellarException.datastoreDropped();
    }
    Map<Bytes, Bytes> found = new HashMap<>();
    List<Outcome> outcomes = dispatch.run(directory, ops, false, consistency);
    for (Outcome outcome : outcomes) {
      if (outcome instanceof Outcome.Found(var cell)) {
        found.put(
            cell.key().row(),
            Bytes.wrap(
                HexFormat.of().parseHex(requireNonNull(cell.body()).text().replace("\"", ""))));
      }
    }
    // A token that was read is the key's for good, whatever became of the put before that get.
    for (int i = 0; i < ops.size(); i++) {
      if (outcomes.get(i) instanceof Outcome.Failed(var problem)
          && problem.code() != ErrorCode.CELL_NOT_FOUND
          && !found.containsKey(ops.get(i).key().row())) {
        throw problem.exception();
      }
    }
    return found;
  }

  private Bytes choose(Datastore datastore, @Nullable String named) {
    Map<String, Long> bytes = router.directory().usage().byShard();
    List<Partition> open =
        datastore.partitions().stream().filter(partition -> partition.pinnedTo() == null).toList();
    String shard =
        open.stream()
            .map(Partition::shard)
            .distinct()
            .min(Comparator.comparingLong(it -> it.equals(named) ? -1 : bytes.getOrDefault(it, 0L)))
            .orElseThrow();
    List<Partition> candidates =
        open.stream().filter(partition -> partition.shard().equals(shard)).toList();
    RandomGenerator random = ThreadLocalRandom.current();
    TokenRange range = candidates.get(random.nextInt(candidates.size())).range();
    long from = range.from().leadingLong();
    Bytes end = range.to();
    long width = (end == null ? -1 : end.leadingLong()) - from;
    return Bytes.ofLong(from + (width == 0 ? 0 : Long.remainderUnsigned(random.nextLong(), width)));
  }
}
