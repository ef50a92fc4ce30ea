package dev.cellar.shard;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.retention.ListingHolds;
import dev.cellar.shard.retention.Trimming;
import dev.cellar.shard.state.Blocked;
import dev.cellar.shard.state.Intent;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.shard.store.RecentChanges;
import dev.cellar.shard.store.RowChangeIndex;
import dev.cellar.shard.store.ScanCache;
import dev.cellar.shard.store.ShardStore;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.LargeReads;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A replica as one read sees it. The rows that it reads are at least as new as {@link #state}, and
 * it is run again if ownership or the clock turn out to have moved beneath it.
 */
public final class ReadView {
  private final ShardStore store;

  private final ShardStore.Latest latest;
  private final ReadConsistency consistency;
  private long now;
  private long estimate;
  private Snapshot snapshot = Snapshot.NONE;
  private boolean clockTooOld;
  private long begun;

  /** Reads one datastore's table. */
  public interface Query<T extends @Nullable Object> {
    T run(CellReader reader) throws SQLException;
  }

  /** {@code now} decides what has expired. {@code estimate} is the time that it really is. */
  public ReadView(
      ShardStore store,
      ShardStore.Latest latest,
      ReadConsistency consistency,
      long now,
      long estimate) {
    this.store = store;

    this.latest = latest;
    this.consistency = consistency;
    this.now = now;
    this.estimate = estimate;
    begun = latest.clock();
  }

  /** Makes this a later run of a read that began at that clock, and has waited for locks. */
  ReadView begunAt(long clock) {
    begun = Math.min(begun, clock);
    return this;
  }

  public ShardState state() {
    return latest.checkpoint().state();
  }

  /** The time at which cells count as expired. */
  public long now() {
    return now;
  }

  /** The moment that the read shows. */
  public Snapshot snapshot() {
    return snapshot;
  }

  /** Makes this a view of some tokens at a snapshot, whose time the shard's clock has reached. */
  public ReadView at(long datastore, TokenRange tokens, Snapshot wanted) {
    if (wanted.time() == 0) {
      awaitIntents(datastore, tokens);
    } else {
      awaitIntents(datastore, tokens, wanted.time());
    }
    long settled = settledThrough(datastore, tokens);
    if (wanted.time() > settled) {
      throw ProblemException.unavailable("a partition is being handed to another shard");
    }
    if (wanted.fixed()) {
      now = wanted.now();
      estimate = now;
    } else {
      owner(datastore, tokens.from());
      List<TokenRange> here =
          partitions(state(), datastore, tokens).stream()
              .filter(it ->
                  consistency == ReadConsistency.STALE
                      || it.status() == PartitionState.Status.OWNED)
              .map(PartitionState::range)
              .toList();
      if (!tokens.minus(here).isEmpty()) {
        throw ProblemException.refused("these keys are not all on one shard");
      }
    }
    snapshot = wanted.fixedAt(settled, now);
    return this;
  }

  /**
   * The time up to which nothing more will be written under these tokens, where this shard serves
   * them. That is its clock, except before an intent, and behind a fence, where the next owner's
   * clock may be earlier.
   */
  public long settledThrough(long datastore, TokenRange tokens) {
    long settled = Math.min(state().clock(), state().earliestPrepared(datastore, tokens) - 1);
    if (consistency == ReadConsistency.STALE) {
      for (PartitionState partition : partitions(state(), datastore, tokens)) {
        if (partition.status() == PartitionState.Status.FENCED) {
          settled = Math.min(settled, partition.extent().lastPosition());
        }
      }
    }
    return settled;
  }

  /**
   * Has a strong read wait for the transactions that were prepared to write under these tokens when
   * it began. They may have committed, and be seen on other shards.
   */
  public void awaitIntents(long datastore, TokenRange tokens) {
    if (consistency == ReadConsistency.STRONG) {
      awaitIntents(datastore, tokens, begun);
    }
  }

  private void awaitIntents(long datastore, TokenRange tokens, long through) {
    if (state().earliestPrepared(datastore, tokens) <= through) {
      throw Blocked.read(it -> it.earliestPrepared(datastore, tokens) <= through);
    }
  }

  /**
   * The same for one cell, after it has been read. It also waits for a transaction that saw the
   * cell alive, if that has expired since: the transaction comes before this read.
   */
  public void awaitIntents(long datastore, CellKey key) {
    if (consistency == ReadConsistency.STRONG
        && (blocks(state(), datastore, key) || blocks(store.state(), datastore, key))) {
      throw Blocked.read(it -> blocks(it, datastore, key));
    }
  }

  private boolean blocks(ShardState state, long datastore, CellKey key) {
    for (Intent intent : state.intentsAt(datastore, key.token())) {
      Intent.Lock lock = intent.lockOn(key);
      if (lock != null
          && ((lock.exclusive() && intent.prepared() <= begun)
              || lock.lapsedAt(Math.max(now, state.clock())))) {
        return true;
      }
    }
    return false;
  }

  /** For after the rows are read, since the state changes before they do. */
  void checkNotPurged(long datastore, TokenRange tokens) {
    partitions(store.state(), datastore, tokens).forEach(it -> ListingHolds.check(it, snapshot));
  }

  /** The partitions that a shard answers for among some tokens, fenced ones included. */
  public static List<PartitionState> partitions(
      ShardState state, long datastore, TokenRange tokens) {
    return tokens.overlapping(state.datastore(datastore).parts(), PartitionState::range).stream()
        .filter(PartitionState::owned)
        .toList();
  }

  /** The partition that serves a token. Any other state turns the read away. */
  public PartitionState owner(long datastore, Bytes token) {
    return state().owner(datastore, token, consistency);
  }

  /**
   * Has the read run again, on a freshly committed clock, unless the clock has reached this time.
   */
  public void requireClock(long time) {
    clockTooOld |= now < Math.min(time, estimate);
  }

  public boolean expired(CellVersion cell) {
    clockTooOld |= !cell.expiredAt(now) && cell.expiredAt(estimate);
    return cell.expiredAt(now);
  }

  public boolean live(CellVersion cell) {
    return !cell.deleted() && !expired(cell);
  }

  /** The latest version of each cell that has one, be it live, deleted or expired. */
  public Map<CellKey, CellVersion> latest(long datastore, List<CellKey> keys) {
    // A partition that was never written to has no rows, and may have no table yet.
    List<CellKey> possible = new ArrayList<>(keys.size());
    for (CellKey key : keys) {
      if (owner(datastore, key.token()).extent().lastPosition() > 0) {
        possible.add(key);
      }
    }
    Map<CellKey, CellVersion> found =
        store.memory().latestCells().get(state().table(datastore), possible);
    store.awaitWholeEntry(); // Or a later read could miss what this one has shown.
    return found;
  }

  /** The version of each cell that is live at the snapshot. A large body needs {@link #load}. */
  public Map<CellKey, CellVersion> visible(long datastore, List<CellKey> keys) {
    Map<CellKey, CellVersion> found = latest(datastore, keys);
    List<CellKey> later = new ArrayList<>();
    for (CellVersion cell : found.values()) {
      if (!snapshot.includes(cell)) {
        later.add(cell.key());
      }
    }
    if (!later.isEmpty()) {
      query(
          datastore,
          reader -> {
            for (CellKey key : later) {
              CellVersion cell = reader.asOf(key, snapshot.time()).orElse(null);
              if (cell == null && snapshot.named()) {
                checkNotTrimmed(reader, key, snapshot.time());
              }
              if (cell == null || hiddenThrough(reader, cell) > 0) {
                found.remove(key);
              } else {
                found.put(key, cell);
              }
            }
            return true;
          });
    }
    found.values().removeIf(cell -> !live(cell));
    return found;
  }

  public CellVersion load(long datastore, CellVersion cell) {
    LargeReads.awaitTurn(cell); // Before a connection is taken, and for bodies in memory too.
    return cell.loaded() ? cell : query(datastore, reader -> reader.load(cell));
  }

  /** Runs statements that each see the latest commit. */
  public <T extends @Nullable Object> T query(long datastore, Query<T> query) {
    CellTable table = written(datastore, store.memory().rowChanges().last(datastore));
    return store.database().read(sql -> query.run(new CellReader(sql, table)));
  }

  /**
   * A partition's stored versions at these positions, by position. It waits for the database only
   * if some are not there yet.
   */
  public Map<Long, CellVersion> at(long datastore, PartitionState part, List<Long> positions) {
    Map<Long, CellVersion> found = new HashMap<>();
    Query<Boolean> fetch =
        reader -> {
          long after = 0;
          for (PartitionState.Segment segment : part.segments()) {
            long from = after;
            after = segment.lastPosition();
            List<Long> filed =
                positions.stream()
                    .filter(
                        it -> it > from && it <= segment.lastPosition() && !found.containsKey(it))
                    .toList();
            reader.at(segment.partition(), filed).forEach(it -> found.put(it.position(), it));
          }
          return found.keySet().containsAll(positions);
        };
    if (!positions.isEmpty()) {
      CellTable table = written(datastore, store.memory().rowChanges().lastUnknown(datastore));
      if (!store.database().read(sql -> fetch.run(new CellReader(sql, table)))) {
        query(datastore, fetch);
      }
    }
    return found;
  }

  /** The version of a cell that came before this one, if it is still stored. */
  public Optional<CellVersion> predecessor(long datastore, CellVersion cell) {
    long wanted = cell.version() - 1;
    Query<Optional<CellVersion>> below =
        reader -> reader.history(cell.key(), wanted, 1).stream().findAny();
    // Versions never change, so finding the very next lower one needs no wait for the database.
    CellTable table = written(datastore, store.memory().rowChanges().lastUnknown(datastore));
    Optional<CellVersion> found =
        store.database().read(sql -> below.run(new CellReader(sql, table)));
    return found.filter(it -> it.version() == wanted).or(() -> query(datastore, below));
  }

  /**
   * The changes, each with the position of the live version that it replaced. Format 1 did not
   * record that, so there the history tells. Where that has been purged, a version above the first
   * stays {@link CellVersion#UNRECORDED}, and is taken for an update.
   */
  public List<CellVersion> withReplaced(long datastore, List<CellVersion> changes) {
    if (changes.stream().noneMatch(it -> it.replaces() == CellVersion.UNRECORDED)) {
      return changes;
    }
    List<CellReader.Window> below =
        changes.stream()
            .filter(it -> it.replaces() == CellVersion.UNRECORDED && it.version() > 1)
            .map(it -> new CellReader.Window(it.key(), it.version() - 1, 1))
            .toList();
    Map<CellKey, List<CellVersion>> older =
        below.isEmpty() ? Map.of() : query(datastore, reader -> reader.newest(below));
    return changes.stream()
        .map(it -> it.replacingOneOf(older.getOrDefault(it.key(), List.of())))
        .toList();
  }

  /**
   * Runs statements that all see the same commit, so an atomic batch is in all or in none. They may
   * read only within {@code keys}, and may be run twice.
   */
  public <T extends @Nullable Object> T queryTogether(
      long datastore, KeyRange keys, Query<T> query) {
    CellTable table = written(datastore, lastChange(datastore, keys));
    return store.database().readTogether(sql -> query.run(new CellReader(sql, table)));
  }

  /**
   * The same for statements that want only the versions of the snapshot. Once the database has
   * those, later writes need not be hurried into it, and change no answer. They run once.
   */
  public <T extends @Nullable Object> T queryAtSnapshot(
      long datastore, KeyRange keys, Query<T> query) {
    if (!snapshot.fixed()) {
      CellTable table = written(datastore, lastChange(datastore, keys));
      return store.database().readTogetherOnce(sql -> query.run(new CellReader(sql, table)));
    }
    boolean stored = store.storedState().clock() >= snapshot.time();
    CellTable table =
        written(
            datastore,
            stored
                ? store.memory().rowChanges().lastBackdated(datastore)
                : lastChange(datastore, keys));
    return store.database().read(sql -> query.run(new CellReader(sql, table)));
  }

  /**
   * The highest version, from this one up, that expired under format 1, or 0. It hides all older
   * ones, purged or not.
   */
  public long hiddenThrough(CellReader reader, CellVersion least) throws SQLException {
    PartitionState.Extent extent = owner(reader.table().datastore(), least.key().token()).extent();
    long through = extent.hidingUpTo(now);
    // A version expires after it is written.
    return extent.latestExpiry() == 0 || least.time() >= through
        ? 0
        : reader.highestExpired(least.key(), least.version(), through);
  }

  /** Refuses to call a cell absent at a past time if its versions of then may have been trimmed. */
  public void checkNotTrimmed(CellReader reader, CellKey key, long asOf) throws SQLException {
    long datastore = reader.table().datastore();
    PartitionState latest = store.state().partitionAt(datastore, key.token());
    if (latest != null && ListingHolds.of(latest).purged().aged() > asOf) {
      throw new ProblemException(ErrorCode.PURGED, "keepFor has purged the versions of that time");
    }
    if (owner(datastore, key.token()).notes().containsKey(Trimming.NOTE)
        && reader.oldest(key, Long.MAX_VALUE, 1).stream()
            .anyMatch(first -> first.version() > 1 && first.time() > asOf)) {
      throw new ProblemException(
          ErrorCode.PURGED,
          "keepVersions has purged the versions of that time of row '%s', column '%s'"
              .formatted(key.row().text(), key.column().text()));
    }
  }

  public ScanCache scanCache() {
    return store.memory().scanCache();
  }

  RecentChanges recent() {
    return store.memory().recent();
  }

  boolean clockTooOld() {
    return clockTooOld;
  }

  private long lastChange(long datastore, KeyRange keys) {
    RowChangeIndex changes = store.memory().rowChanges();
    return keys.withinOneToken()
        ? changes.last(datastore, keys.from().token())
        : changes.last(datastore);
  }

  private CellTable written(long datastore, long lastChange) {
    CellTable table = state().table(datastore);
    store.awaitWritten(Math.min(lastChange, latest.lastEffect()));
    store.requireTables(state().datastore(datastore));
    return table;
  }
}
