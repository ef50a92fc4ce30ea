package dev.cellar.shard.sequencer;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.model.RequestRecords;
import dev.cellar.shard.state.Blocked;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.shard.store.LatestCells;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The shard as one operation sees it while deciding: all earlier decisions, and its own so far. */
public final class DecisionContext {
  /** With the rest of a batch, this stays under the limit on a log entry. */
  public static final long MAX_BYTES = 18L << 20;

  /** The stored bodies that one operation may read. It bounds the time that others wait for it. */
  public static final long MAX_LOADED_BYTES = 32L << 20;

  private final PendingWrites pending;
  private final ShardState before;
  private final List<Effect> effects = new ArrayList<>();
  private final Map<CellRef, Optional<CellVersion>> written = new HashMap<>();
  private final RequestRecords remembered = new RequestRecords();

  /** It has the first {@code effectsInState} effects. Any others are appends and their records. */
  private ShardState state;

  private int effectsInState;

  /** The owner that was last found since {@code state} changed. One write asks several times. */
  private @Nullable PartitionState lastOwner;

  private long lastDatastore;

  /** Whether it may have a record for a cell that it has not written. */
  private boolean unchangedRemembered;

  private long clock;
  private long sharedTime;
  private long bytes;
  private long loadedBytes;

  public DecisionContext(PendingWrites pending, ShardState state, long clock) {
    this.pending = pending;
    this.before = state;
    this.state = state;
    this.clock = clock;
  }

  public ShardState state() {
    if (effectsInState < effects.size()) {
      moveTo(state.after(effects.subList(effectsInState, effects.size())));
    }
    return state;
  }

  public DatastoreDefinition definition(long datastore) {
    return state.datastore(datastore).definition();
  }

  /** Whether a transaction has a lock on the cell. */
  public boolean locked(long datastore, CellKey key) {
    PartitionState known = knownOwner(datastore, key.token());
    return (known == null || !known.intents().isEmpty()) && state.locked(datastore, key);
  }

  /** The highest version that may have been purged from the partition of a token. */
  public long purgedVersion(long datastore, Bytes token) {
    return ownerBeforeAppends(datastore, token).extent().purgedVersion();
  }

  /** The shard's clock. It is committed with this operation. */
  public long now() {
    return clock;
  }

  /** The partition that takes writes for a token. Any other state turns the operation away. */
  public PartitionState owner(long datastore, Bytes token) {
    return state().owner(datastore, token, ReadConsistency.STRONG);
  }

  /** The same for what appends do not change, so that a batch of them changes the state once. */
  private PartitionState ownerBeforeAppends(long datastore, Bytes token) {
    PartitionState owner = knownOwner(datastore, token);
    if (owner == null) {
      owner = state.owner(datastore, token, ReadConsistency.STRONG);
      lastOwner = owner;
      lastDatastore = datastore;
    }
    return owner;
  }

  private @Nullable PartitionState knownOwner(long datastore, Bytes token) {
    return lastOwner != null && lastDatastore == datastore && lastOwner.range().contains(token)
        ? lastOwner
        : null;
  }

  /** Takes the state that has all the effects so far. */
  private void moveTo(ShardState next) {
    state = next;
    effectsInState = effects.size();
    lastOwner = null;
  }

  /** The latest version, be it live, deleted or expired. A large body needs {@link #load}. */
  public Optional<CellVersion> head(long datastore, CellKey key) {
    ownerBeforeAppends(datastore, key.token());
    CellRef ref = new CellRef(datastore, key);
    Optional<CellVersion> own = written.get(ref);
    return own != null ? own : pending.head(before, ref);
  }

  /** Whether this body is within the limit on what one operation reads. The first always is. */
  public boolean mayLoad(CellVersion cell) {
    return loadedBytes + cell.size() <= MAX_LOADED_BYTES;
  }

  public CellVersion load(long datastore, CellVersion cell) {
    loadedBytes += cell.size();
    return pending.load(state.datastore(datastore).table(), cell);
  }

  /** Counts other work like the reading of so many stored bytes. */
  public void countAsLoaded(long more) {
    loadedBytes += more;
  }

  /** The first result of a request on a cell, while it is remembered. */
  public Optional<RequestRecord> firstResult(long datastore, CellKey key, RequestId id) {
    CellRef ref = new CellRef(datastore, key);
    // This operation's own write is a change of the cell too, and makes a refusal matter.
    boolean changed = written.containsKey(ref) || pending.changedWithin(before, ref, id.lifetime());
    if (!changed && !unchangedRemembered) {
      return Optional.empty();
    }
    Bytes digest = id.digest(datastore, key);
    RequestRecord own = remembered.get(digest);
    return own != null || !changed ? Optional.ofNullable(own) : recorded(digest, id);
  }

  /** What an earlier operation recorded under this digest of a request id, while it is kept. */
  public Optional<RequestRecord> recorded(Bytes digest, RequestId id) {
    return pending.request(digest, id.lifetime()).filter(first -> first.heldAt(clock));
  }

  /** The position that the next version will have. */
  public long nextPosition() {
    return clock + 1;
  }

  /** The time that the next version will have, from which its lifetime counts. */
  public long nextTime() {
    return sharedTime == 0 ? nextPosition() : sharedTime;
  }

  /**
   * Gives all further versions of this operation one time, so that a read of any moment sees all of
   * them or none. No read of that time or a later one may have been answered for their cells: it is
   * the next position or later, or an intent has held such reads back.
   */
  public void shareTime(long time) {
    advanceClock(time - 1);
    sharedTime = time;
  }

  /** Adds a version that expires after so long, or never if that is 0. */
  public CellVersion append(
      long datastore, CellKey key, long version, @Nullable Bytes body, long ttlMicros) {
    return append(
        datastore, key, version, body, Lifetime.of(nextTime(), ttlMicros, 0, Optional.empty()));
  }

  /**
   * Adds a version, above the latest, at the next position. A null body is a tombstone. Whatever
   * operation writes a locked cell is {@link Blocked} here.
   */
  public CellVersion append(
      long datastore, CellKey key, long version, @Nullable Bytes body, Lifetime lifetime) {
    CellVersion latest = version == 1 ? null : head(datastore, key).orElse(null);
    long replaces =
        latest != null && latest.liveAt(clock) ? latest.position() : CellVersion.NOTHING;
    return append(datastore, key, version, replaces, body, lifetime);
  }

  /** The same for a write that was decided earlier, when it replaced the version at a position. */
  public CellVersion append(
      long datastore,
      CellKey key,
      long version,
      long replaces,
      @Nullable Bytes body,
      Lifetime lifetime) {
    long partition = ownerBeforeAppends(datastore, key.token()).id();
    if (locked(datastore, key)) {
      throw Blocked.on(Set.of(new CellRef(datastore, key)));
    }
    long position = nextPosition();
    CellVersion cell =
        new CellVersion(
            key,
            version,
            partition,
            position,
            nextTime(),
            replaces,
            lifetime.expires(),
            lifetime.source(),
            body == null ? 0 : body.length(),
            body);
    add(new Effect.Append(datastore, cell));
    clock = position;
    return cell;
  }

  /**
   * Remembers a request that made no version, such as a refused write or an erasure, so that a
   * delayed copy of it has no effect. The record has no token, since that may spell the row key.
   */
  public void rememberRequest(long datastore, CellKey key, RequestId id, long fingerprint) {
    long partition = owner(datastore, key.token()).id();
    emit(new Effect.Reach(datastore, partition, clock + 1));
    clock++;
    emit(
        new Effect.Remember(
            new RequestRecord(
                id.digest(datastore, key),
                id.lifetime(),
                Bytes.EMPTY,
                partition,
                clock,
                0,
                fingerprint)));
  }

  /** Remembers the request that made a version, which this operation has just added. */
  public void rememberWrite(long datastore, CellVersion cell, RequestId id, long fingerprint) {
    add(
        new Effect.Remember(
            new RequestRecord(
                id.digest(datastore, cell.key()),
                id.lifetime(),
                cell.key().token(),
                cell.partition(),
                cell.position(),
                cell.version(),
                fingerprint)));
  }

  /** Takes back all effects so far. */
  public void undo() {
    bytes = 0;
    effects.clear();
    moveTo(before);
    written.clear();
    remembered.clear();
  }

  /** Whether so many more bytes of effects are within the limit on one operation. */
  public boolean hasRoomFor(long more) {
    return bytes + more <= MAX_BYTES;
  }

  public void emit(Effect effect) {
    ShardState next = state().after(effect);
    add(effect);
    moveTo(next);
    unchangedRemembered = !remembered.isEmpty();
  }

  private void add(Effect effect) {
    if (!hasRoomFor(effect.bytes())) {
      throw new ProblemException(
          ErrorCode.TOO_LARGE, "one request may write at most 18 MiB to a shard; send it in parts");
    }
    checkStorable(effect);
    bytes += effect.bytes();
    effects.add(effect);
    LatestCells.forEachChange(effect, written::put, remembered::add);
  }

  /** A write is acknowledged before the database sees it, so the database must never refuse one. */
  private static void checkStorable(Effect effect) {
    switch (effect) {
      case Effect.Append(var _, var cell) when !cell.key().fitsTable() ->
          throw ProblemException.badRequest("the cell's token, row key or column name is too long");
      case Effect.SetNote set when set.bytes() > PartitionNote.MAX_BYTES ->
          throw new ProblemException(
              ErrorCode.TOO_LARGE, "the note " + set.name() + " has outgrown 1 MiB");
      case Effect.Append _,
          Effect.Remember _,
          Effect.Reach _,
          Effect.Remove _,
          Effect.Rewrite _,
          Effect.SetHiding _,
          Effect.SetNote _,
          Effect.Define _,
          Effect.Drop _,
          Effect.SetPart _,
          Effect.PutEntries _,
          Effect.PurgeEntries _,
          Effect.Lock _,
          Effect.Unlock _,
          Effect.ForgetPart _,
          Effect.EndMove _ -> {}
    }
  }

  /** Makes every later position exceed another shard's clock. */
  public void advanceClock(long atLeast) {
    clock = Math.max(clock, atLeast);
  }

  public List<Effect> effects() {
    return effects;
  }

  long bytes() {
    return bytes;
  }

  public long loadedBytes() {
    return loadedBytes;
  }
}
