package dev.cellar.catalog;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.error.ProblemException;
import dev.cellar.model.TokenRange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * A consistent-hash ring of the shards that take partitions. Going round from a partition's point
 * gives its order of preferred shards, which other shards' coming and going leaves as it is.
 */
public final class Placement {
  private static final int VIRTUAL_NODES = 64;

  private final List<String> shards;
  private final NavigableMap<Long, String> ring = new TreeMap<>();

  public Placement(Catalog catalog) {
    shards =
        catalog.shards().values().stream().filter(it -> !it.draining()).map(Shard::id).toList();
    if (shards.isEmpty()) {
      throw ProblemException.unavailable("every shard is draining");
    }
    for (String shard : shards) {
      for (int i = 0; i < VIRTUAL_NODES; i++) {
        ring.put(Hashing.xxh3_64().hashStream().putString(shard).putInt(i).getAsLong(), shard);
      }
    }
  }

  /**
   * Chooses a shard for each partition of a new datastore. Each shard gets an equal share, and what
   * is left over goes to the shards that hold the fewest partitions.
   */
  public static List<String> place(Catalog catalog, long datastoreId, List<TokenRange> ranges) {
    Placement placement = new Placement(catalog);
    int share = ranges.size() / placement.shards.size();
    int leftOver = ranges.size() % placement.shards.size();
    List<Integer> counts = placement.shards.stream().map(catalog::partitionsOn).sorted().toList();
    int few = counts.get(Math.max(0, leftOver - 1));

    Map<String, Integer> given = new HashMap<>();
    List<String> chosen = new ArrayList<>();
    for (TokenRange range : ranges) {
      boolean anyLeftOver = leftOver > 0;
      Predicate<String> hasRoom =
          shard ->
              given.getOrDefault(shard, 0)
                  < share + (anyLeftOver && catalog.partitionsOn(shard) <= few ? 1 : 0);
      String shard = placement.first(datastoreId, range, hasRoom);
      if (given.merge(shard, 1, Integer::sum) > share) {
        leftOver--;
      }
      chosen.add(shard);
    }
    return chosen;
  }

  /** The shard that a partition prefers to all others. */
  public String favourite(long datastoreId, TokenRange range) {
    return first(datastoreId, range, shard -> true);
  }

  private String first(long datastoreId, TokenRange range, Predicate<String> accepts) {
    long point =
        Hashing.xxh3_64()
            .hashStream()
            .putLong(datastoreId)
            .putBytes(range.from().array())
            .getAsLong();
    for (int i = 0; i < ring.size(); i++) {
      Map.Entry<Long, String> next = ring.higherEntry(point);
      next = next == null ? requireNonNull(ring.firstEntry()) : next;
      if (accepts.test(next.getValue())) {
        return next.getValue();
      }
      point = next.getKey();
    }
    throw new IllegalStateException("no shard has room");
  }
}
