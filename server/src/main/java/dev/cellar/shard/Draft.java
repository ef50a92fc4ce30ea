package dev.cellar.shard;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Lifetime;
import dev.cellar.cell.Remembered;
import dev.cellar.cell.RequestId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The shard as one operation sees it while deciding: all earlier decisions, and its own so far. */
public final class Draft {
  /** With the rest of a batch, this stays under the limit on a log entry. */
  public static final long MAX_BYTES = 18L << 20;

  /** The stored bodies that one operation may read. It bounds the time that others wait for it. */
  static final long MAX_LOADED_BYTES = 32L << 20;

  private final Pending pending;
  private final ShardState before;
  private final List<Effect> effects = new ArrayList<>();
  private final Map<CellRef, Optional<Cell>> written = new HashMap<>();
  private final Map<Bytes, Remembered> remembered = new HashMap<>();
  private ShardState state;
  private long clock;
  private long bytes;
  private long loadedBytes;

  Draft(Pending pending, ShardState state, long clock) {
    this.pending = pending;
    this.before = state;
    this.state = state;
    this.clock = clock;
  }

  public ShardState state() {
    return state;
  }

  /** The shard's clock. It is committed with this operation. */
  public long now() {
    return clock;
  }

  /** The partition that takes writes for a token. Any other state turns the operation away. */
  public Part owner(long datastore, Bytes token) {
    return state.owner(datastore, token, Consistency.STRONG);
  }

  /** The latest version, be it live, deleted or expired. A large body needs {@link #load}. */
  public Optional<Cell> head(long datastore, CellKey key) {
    owner(datastore, key.token());
    CellRef ref = new CellRef(datastore, key);
    Optional<Cell> own = written.get(ref);
    return own != null ? own : pending.head(before, ref);
  }

  /** Whether this body is within the limit on what one operation reads. The first always is. */
  boolean mayLoad(Cell cell) {
    return loadedBytes + cell.size() <= MAX_LOADED_BYTES;
  }

  public Cell load(long datastore, Cell cell) {
    loadedBytes += cell.size();
    return pending.load(state.holding(datastore).table(), cell);
  }

  /** The first result of a request on a cell, while it is remembered. */
  public Optional<Remembered> firstResult(long datastore, CellKey key, RequestId id) {
    Bytes digest = id.digest(datastore, key);
    Remembered own = remembered.get(digest);
    CellRef ref = new CellRef(datastore, key);
    // This operation's own write is a change of the cell too, and makes a refusal matter.
    boolean changed = written.containsKey(ref) || pending.changedWithin(before, ref, id.lifetime());
    if (own != null || !changed || pending.knownToBeNew(digest, id.lifetime())) {
      return Optional.ofNullable(own);
    }
    return pending.request(digest).filter(first -> first.heldAt(clock));
  }

  /** The position that the next version will have. */
  public long nextPosition() {
    return clock + 1;
  }

  /** Adds a version that expires after so long, or never if that is 0. */
  public Cell append(
      long datastore, CellKey key, long version, @Nullable Bytes body, long ttlMicros) {
    return append(
        datastore, key, version, body, Lifetime.of(nextPosition(), ttlMicros, 0, Optional.empty()));
  }

  /** Adds a version, above the latest, at the next position. A null body is a tombstone. */
  public Cell append(
      long datastore, CellKey key, long version, @Nullable Bytes body, Lifetime lifetime) {
    long partition = owner(datastore, key.token()).id();
    long position = nextPosition();
    Cell cell =
        new Cell(
            key,
            version,
            partition,
            position,
            lifetime.expires(),
            lifetime.source(),
            body == null ? 0 : body.length(),
            body);
    emit(new Effect.Append(datastore, cell));
    clock = position;
    return cell;
  }

  /** Remembers that a request was refused, so that a delayed copy of it cannot succeed later. */
  void rememberRefusal(long datastore, CellKey key, RequestId id, long fingerprint) {
    long partition = owner(datastore, key.token()).id();
    emit(new Effect.Reach(datastore, partition, clock + 1));
    clock++;
    emit(
        new Effect.Remember(
            new Remembered(
                id.digest(datastore, key),
                RequestId.Lifetime.RETRY,
                key.token(),
                partition,
                clock,
                0,
                fingerprint)));
  }

  /** Takes back all effects so far. */
  void undo() {
    state = before;
    bytes = 0;
    effects.clear();
    written.clear();
    remembered.clear();
  }

  /** Whether so many more bytes of effects are within the limit on one operation. */
  public boolean hasRoomFor(long more) {
    return bytes + more <= MAX_BYTES;
  }

  public void emit(Effect effect) {
    if (!hasRoomFor(effect.bytes())) {
      throw new CellarException(
          ErrorCode.TOO_LARGE, "one request may write at most 18 MiB to a shard; send it in parts");
    }
    // A write is acknowledged before the database sees it, so the database must never refuse one.
    if (effect instanceof Effect.Append(var _, var cell) && !cell.key().fitsTable()) {
      throw CellarException.badRequest("the cell's token, row key or column name is too long");
    }
    if (effect instanceof Effect.SetNote set && set.bytes() > Note.MAX_BYTES) {
      throw new CellarException(
          ErrorCode.TOO_LARGE, "the note " + set.name() + " has outgrown 1 MiB");
    }
    state = state.after(effect);
    bytes += effect.bytes();
    effects.add(effect);
    Heads.forEachHead(effect, written::put);
    if (effect instanceof Effect.Remember(var request)) {
      remembered.put(request.digest(), request);
    }
  }

  /** Makes every later position exceed another shard's clock. */
  public void advanceClock(long atLeast) {
    clock = Math.max(clock, atLeast);
  }

  List<Effect> effects() {
    return effects;
  }

  long bytes() {
    return bytes;
  }

  long loadedBytes() {
    return loadedBytes;
  }
}
