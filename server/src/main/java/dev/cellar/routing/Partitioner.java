package dev.cellar.routing;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.Partition;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import dev.cellar.util.Sha256;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Gives rows their tokens. Under lookup partitioning a shard key's token is chosen at its first
 * write and kept for good, as a cell of a hash-partitioned datastore, so it can be cached for good.
 * That cell and the cache name the key only by its SHA-256, so an erasure need not take them away.
 */
public final class Partitioner {
  private static final Bytes COLUMN = Bytes.utf8("token-of-digest");

  /** Format 1 named the key itself. Such an entry serves until an erasure replaces it. */
  private static final Bytes PLAIN_COLUMN = Bytes.utf8("token");

  private record ShardKey(long datastore, Bytes digest) {}

  private final ShardRouter router;
  private final Dispatch dispatch;
  private final Cache<ShardKey, Bytes> known =
      Caffeine.newBuilder()
          .maximumWeight(16 << 20)
          .weigher((ShardKey key, Bytes _) -> 160 + key.digest.length())
          .executor(Runnable::run)
          .build();

  public Partitioner(ShardRouter router) {
    this.router = router;
    dispatch = new Dispatch(router);
  }

  /** A token as the body of a cell, in a lookup directory or an index. */
  public static Bytes toBody(Bytes token) {
    return Bytes.utf8('"' + token.hex() + '"');
  }

  public static Bytes fromBody(CellVersion cell) {
    String hex = requireNonNull(cell.body()).text().replace("\"", "");
    return Bytes.wrap(HexFormat.of().parseHex(hex));
  }

  /**
   * The token to read a row at. A lookup key that was never written gets one that holds nothing.
   */
  public Bytes of(DatastoreDescriptor datastore, Bytes row, ReadConsistency consistency) {
    return of(datastore, List.of(row), Set.of(), null, consistency).getFirst();
  }

  /**
   * The token to write a row at. A new lookup key goes to the shard, or to the emptiest if null.
   */
  public Bytes assign(DatastoreDescriptor datastore, Bytes row, @Nullable String shard) {
    return of(datastore, List.of(row), Set.of(row), shard, ReadConsistency.STRONG).getFirst();
  }

  /** The tokens to read some rows at or, if {@code assigning}, to write them at. */
  public List<Bytes> tokens(DatastoreDescriptor datastore, List<Bytes> rows, boolean assigning) {
    return of(
        datastore, rows, assigning ? Set.copyOf(rows) : Set.of(), null, ReadConsistency.STRONG);
  }

  /** The operations with their keys' tokens filled in. */
  public List<CellOp> place(
      DatastoreDescriptor datastore, List<CellOp> ops, ReadConsistency consistency) {
    DatastoreSettings settings = datastore.settings();
    if (settings.partitioning() != Partitioning.LOOKUP) {
      List<CellOp> placed = new ArrayList<>(ops.size());
      for (CellOp op : ops) {
        placed.add(op.withToken(settings.token(op.key().row())));
      }
      return placed;
    }
    Set<Bytes> written =
        ops.stream()
            .filter(op -> op.body() != null)
            .map(op -> op.key().row())
            .collect(Collectors.toSet());
    boolean reading = !CellOp.anyWrites(ops);
    List<Bytes> rows = ops.stream().map(op -> op.key().row()).toList();
    List<Bytes> tokens =
        of(datastore, rows, written, null, reading ? consistency : ReadConsistency.STRONG);
    return IntStream.range(0, ops.size())
        .mapToObj(i -> ops.get(i).withToken(tokens.get(i)))
        .toList();
  }

  private List<Bytes> of(
      DatastoreDescriptor datastore,
      List<Bytes> rows,
      Set<Bytes> written,
      @Nullable String shard,
      ReadConsistency consistency) {
    DatastoreSettings settings = datastore.settings();
    if (settings.partitioning() != Partitioning.LOOKUP) {
      return rows.stream().map(settings::token).toList();
    }
    Set<Bytes> needed = written.stream().map(settings::shardKey).collect(Collectors.toSet());
    Map<Bytes, Bytes> tokens = new HashMap<>();
    List<Bytes> keys = rows.stream().map(settings::shardKey).distinct().toList();
    for (Bytes key : keys) {
      Bytes cached = known.getIfPresent(new ShardKey(datastore.id(), entry(key).row()));
      if (cached != null) {
        tokens.put(key, cached);
      }
    }
    lookUp(
        datastore,
        keys,
        key -> List.of(CellOp.get(entry(key)), CellOp.get(plainEntry(key))),
        consistency,
        tokens);
    // A read asks again too: an erasure may have replaced the plain entry between the two gets.
    lookUp(
        datastore,
        keys,
        key ->
            needed.contains(key)
                ? claim(key, choose(datastore, shard))
                : List.of(CellOp.get(entry(key))),
        consistency,
        tokens);
    return rows.stream()
        .map(settings::shardKey)
        .map(key -> tokens.computeIfAbsent(key, DatastoreSettings::hash))
        .toList();
  }

  /** Takes a row's shard key out of a lookup datastore's directory, where format 1 put it. */
  public void erase(DatastoreDescriptor datastore, Bytes row, RequestId id, long admitted) {
    if (datastore.settings().partitioning() != Partitioning.LOOKUP) {
      return;
    }
    Bytes key = datastore.settings().shardKey(row);
    CellKey plain = plainEntry(key);
    DatastoreDescriptor directory = directory(datastore);
    Optional<Bytes> token = tokenAfter(directory, List.of(CellOp.get(plain)));
    if (token.isPresent() && tokenAfter(directory, claim(key, token.get())).isEmpty()) {
      throw ProblemException.unavailable("the lookup directory did not keep the row's token");
    }
    // Even with no live entry, since an earlier erasure may have stopped halfway.
    EraseRow erase = new EraseRow(directory.id(), plain.token(), key, id, admitted);
    router.call(directory, plain.token(), erase, ReadConsistency.STRONG);
  }

  private Optional<Bytes> tokenAfter(DatastoreDescriptor directory, List<CellOp> ops) {
    return tokenAmong(dispatch.run(directory, ops, false, ReadConsistency.STRONG));
  }

  private static CellKey entry(Bytes key) {
    Bytes digest = Bytes.wrap(Sha256.newDigest().digest(key.array()));
    return new CellKey(DatastoreSettings.hash(key), Bytes.utf8(digest.hex()), COLUMN);
  }

  private static CellKey plainEntry(Bytes key) {
    return new CellKey(DatastoreSettings.hash(key), key, PLAIN_COLUMN);
  }

  /** Gives a key a token unless it has one, and reads the one that it then has. */
  private static List<CellOp> claim(Bytes key, Bytes token) {
    return List.of(CellOp.put(entry(key), toBody(token), Condition.ABSENT), CellOp.get(entry(key)));
  }

  /** Runs the operations of the keys that have no token yet, and adds those that they find. */
  private void lookUp(
      DatastoreDescriptor datastore,
      List<Bytes> keys,
      Function<Bytes, List<CellOp>> opsOf,
      ReadConsistency consistency,
      Map<Bytes, Bytes> tokens) {
    List<Bytes> open = keys.stream().filter(key -> !tokens.containsKey(key)).toList();
    if (open.isEmpty()) {
      return;
    }
    List<List<CellOp>> ops = open.stream().map(opsOf).toList();
    List<Outcome> outcomes =
        dispatch.run(
            directory(datastore), ops.stream().flatMap(List::stream).toList(), false, consistency);
    for (int i = 0, start = 0; i < open.size(); start += ops.get(i++).size()) {
      Bytes key = open.get(i);
      tokenAmong(outcomes.subList(start, start + ops.get(i).size()))
          .ifPresent(token -> {
            known.put(new ShardKey(datastore.id(), entry(key).row()), token);
            tokens.put(key, token);
          });
    }
  }

  /** A token that was read is the key's for good, whatever became of the other operations. */
  private static Optional<Bytes> tokenAmong(List<Outcome> outcomes) {
    for (Outcome outcome : outcomes) {
      if (outcome instanceof Outcome.Found(var cell)) {
        return Optional.of(fromBody(cell));
      }
    }
    for (Outcome outcome : outcomes) {
      if (outcome instanceof Outcome.Failed(var problem)
          && problem.code() != ErrorCode.CELL_NOT_FOUND) {
        throw problem.exception();
      }
    }
    return Optional.empty();
  }

  private DatastoreDescriptor directory(DatastoreDescriptor datastore) {
    DatastoreDescriptor directory =
        router.datastore(DatastoreNames.lookupDirectory(datastore.name()));
    if (directory.owner() != datastore.id()) {
      throw ProblemException.datastoreDropped();
    }
    return directory;
  }

  private Bytes choose(DatastoreDescriptor datastore, @Nullable String named) {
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
    RandomGenerator random = Environment.current().random();
    TokenRange range = candidates.get(random.nextInt(candidates.size())).range();
    long from = range.from().leadingLong();
    Bytes end = range.to();
    long width = (end == null ? -1 : end.leadingLong()) - from;
    return Bytes.ofLong(from + (width == 0 ? 0 : Long.remainderUnsigned(random.nextLong(), width)));
  }
}
