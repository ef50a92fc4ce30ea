package dev.cellar.cells;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.json.SortKeys;
import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.model.CellKey;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.retention.ErasePrefix;
import dev.cellar.unique.Claims;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Erases every row of a shard key, in steps of bounded size. First come the rows that begin with
 * the key and the delimiter, and last the row that is the key alone, which under range partitioning
 * has another token.
 */
public final class KeyErasure {
  /** How many stored versions one step looks at to choose its rows. */
  public static final int STEP_VERSIONS = 1000;

  /** Leaderless rows are erased one by one, this many side by side. */
  private static final int LEADERLESS_STEP_VERSIONS = 64;

  /** {@code last} is the row to go on after, or null once all are erased. */
  public record Step(long versions, @Nullable Bytes last) {}

  private final CellService cells;
  private final DatastoreDescriptor datastore;
  private final Bytes key;
  private final RequestId id;

  /** Attempts that share the id erase nothing more once one of them has finished. */
  public KeyErasure(CellService cells, DatastoreDescriptor datastore, Bytes key, RequestId id) {
    String delimiter = datastore.settings().shardKeyDelimiter();
    if (delimiter != null && key.indexOf(Bytes.utf8(delimiter)) >= 0) {
      throw ProblemException.badRequest(
          "a shard key ends before the delimiter '%s', and cannot contain it".formatted(delimiter));
    }
    this.cells = cells;
    this.datastore = datastore;
    this.key = key;
    // The erasure of the one row that is spelled like the key must not count as this one.
    this.id = new RequestId("key " + id.text(), id.lifetime());
  }

  /** Erases all that follows a row, or everything, and returns how many versions that was. */
  public long finish(@Nullable Bytes after) {
    Step step = step(after, STEP_VERSIONS);
    long versions = step.versions;
    while (step.last != null) {
      step = step(step.last, STEP_VERSIONS);
      versions += step.versions;
    }
    return versions;
  }

  /** Erases the next rows, whole, that have about {@code limit} versions. */
  public Step step(@Nullable Bytes after, int limit) {
    Bytes prefix = prefix(datastore, key);
    Step step = prefix == null ? new Step(0, null) : stepUnder(prefix, after, limit);
    return step.last != null
        ? step
        : new Step(step.versions + cells.erase(datastore, key, id), null);
  }

  /**
   * What begins the longer rows of a shard key. Null if there can be none, as when its end and the
   * delimiter spell another.
   */
  public static @Nullable Bytes prefix(DatastoreDescriptor datastore, Bytes key) {
    String delimiter = datastore.settings().shardKeyDelimiter();
    if (delimiter == null) {
      return null;
    }
    Bytes prefix = SortKeys.join(key, Bytes.utf8(delimiter));
    return prefix.indexOf(Bytes.utf8(delimiter)) == key.length() ? prefix : null;
  }

  private Step stepUnder(Bytes prefix, @Nullable Bytes after, int limit) {
    Bytes token = cells.partitioner().of(datastore, prefix, ReadConsistency.STRONG);
    KeyRange rest = KeyRange.prefix(token, prefix);
    if (after != null) {
      if (!rest.contains(new CellKey(token, after, Bytes.EMPTY))) {
        throw ProblemException.badRequest("after must be the next that erasing this key gave");
      }
      rest = rest.startingAt(past(token, after));
    } else if (datastore.settings().leaderless()) {
      cells.erase(datastore, ErasedRows.allRows(prefix), id);
    }
    return datastore.settings().leaderless()
        ? stepOnRing(rest, limit)
        : stepOnShard(prefix, rest, limit);
  }

  private Step stepOnShard(Bytes prefix, KeyRange rest, int limit) {
    ShardRouter router = cells.router();
    Bytes token = rest.from().token();
    long admitted = router.pauseGuard().admit();
    var list = new ErasePrefix.ListRows(datastore.id(), rest, limit);
    ErasePrefix.Rows found = router.call(datastore, token, list, ReadConsistency.STRONG);
    Bytes last = found.more() ? found.rows().getLast() : null;
    KeyRange part = last == null ? rest : rest.endingBefore(past(token, last));
    var erase = new ErasePrefix(datastore.id(), prefix, part, id, admitted);
    long versions =
        new Claims(router)
            .erasing(
                datastore,
                token,
                found.rows(),
                () -> router.call(datastore, token, erase, ReadConsistency.STRONG).versions());
    return new Step(versions, last);
  }

  private Step stepOnRing(KeyRange rest, int limit) {
    LeaderlessCells ring = cells.leaderless();
    ErasePrefix.Rows found =
        ring.storedRows(datastore, rest, Math.min(limit, LEADERLESS_STEP_VERSIONS));
    // Asked after the listing, which so has no row that was written after another attempt's end.
    if (ring.erased(datastore, key, id)) {
      return new Step(0, null);
    }
    List<Long> counts = Parallel.map(found.rows(), row -> cells.erase(datastore, row, id));
    return new Step(
        counts.stream().reduce(0L, Long::sum), found.more() ? found.rows().getLast() : null);
  }

  private static CellKey past(Bytes token, Bytes row) {
    return new CellKey(token, row.successor(), Bytes.EMPTY);
  }
}
