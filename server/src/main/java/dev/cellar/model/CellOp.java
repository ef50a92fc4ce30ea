package dev.cellar.model;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.filter.Filter;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * One get, check or write of a cell. Its body has been checked.
 *
 * @param version the version to write, or 0 for the next
 * @param ttlMicros 0 leaves it to the datastore
 * @param returnsBody whether a write's answer has the new body
 * @param caps what the result of an update must stay within
 * @param permit null unless its shard has asked for claims on unique values
 * @param item null unless it comes through DynamoDB's API
 */
public record CellOp(
    Kind kind,
    CellKey key,
    @Nullable Bytes body,
    Condition condition,
    long version,
    long ttlMicros,
    @Nullable RequestId id,
    boolean returnsBody,
    List<ValueCap> caps,
    @Nullable Permit permit,
    @Nullable ItemWrite item) {
  /** Kept for the same reason as {@link RequestId}'s. */
  private static final ThreadLocal<HashStream64> FINGERPRINTS =
      ThreadLocal.withInitial(Hashing.xxh3_64()::hashStream);

  /** Leaves room above for versions that count on, within what JSON numbers hold exactly. */
  public static final long MAX_VERSION = (1L << 53) - (1L << 40);

  /** The highest that can be read: versions count on past the highest that a write may name. */
  public static final long MAX_READ_VERSION = 1L << 53;

  /** What to do. */
  public enum Kind {
    GET,
    PUT,
    /** The body is a merge patch. */
    PATCH,
    /** The body is a JSON Patch. */
    UPDATE,
    DELETE,
    /** Only its condition, in an atomic batch. */
    CHECK
  }

  public CellOp(
      Kind kind,
      CellKey key,
      @Nullable Bytes body,
      Condition condition,
      long version,
      long ttlMicros,
      @Nullable RequestId id) {
    this(kind, key, body, condition, version, ttlMicros, id, false, List.of());
  }

  public CellOp(
      Kind kind,
      CellKey key,
      @Nullable Bytes body,
      Condition condition,
      long version,
      long ttlMicros,
      @Nullable RequestId id,
      boolean returnsBody,
      List<ValueCap> caps) {
    this(kind, key, body, condition, version, ttlMicros, id, returnsBody, caps, null, null);
  }

  public static CellOp get(CellKey key) {
    return new CellOp(Kind.GET, key, null, Condition.NONE, 0, 0, null);
  }

  public static CellOp put(CellKey key, Bytes body, Condition condition) {
    return new CellOp(Kind.PUT, key, body, condition, 0, 0, null);
  }

  public static CellOp ofItem(Kind kind, CellKey key, @Nullable Bytes body, ItemWrite item) {
    return new CellOp(kind, key, body, Condition.NONE, 0, 0, null, false, List.of(), null, item);
  }

  public static boolean anyWrites(List<CellOp> ops) {
    for (CellOp op : ops) {
      if (op.writes()) {
        return true;
      }
    }
    return false;
  }

  public boolean writes() {
    return kind != Kind.GET && kind != Kind.CHECK;
  }

  /** Whether its new body is made from the live one. */
  public boolean patches() {
    return kind == Kind.PATCH || kind == Kind.UPDATE;
  }

  /** Whether the shard must send the new body back. That of a put is known without it. */
  public boolean needsResult() {
    return returnsBody && patches();
  }

  /** Whether its outcome depends on the body that the cell has. */
  public boolean readsBody() {
    return kind == Kind.GET
        || patches()
        || condition.where() != null
        || (item != null && item.readsBody());
  }

  /** Whether it puts an item that a live version may have already, to judge by the size. */
  boolean mayEqual(CellVersion live) {
    return item != null && body != null && body.length() == live.size();
  }

  /**
   * Whether sending it twice has the effect and the answer of sending it once. Naming a version is
   * not enough, since that version may be purged between the two.
   */
  public boolean repeatable() {
    return !writes() || id != null;
  }

  /** The same, with a random id if it needs one in order to be retried. */
  public CellOp madeRepeatable(RandomGenerator random) {
    return repeatable() ? this : withId(RequestId.random(random));
  }

  public CellOp withId(@Nullable RequestId changed) {
    return new CellOp(
        kind, key, body, condition, version, ttlMicros, changed, returnsBody, caps, permit, item);
  }

  public CellOp withCaps(List<ValueCap> changed) {
    return new CellOp(
        kind, key, body, condition, version, ttlMicros, id, returnsBody, changed, permit, item);
  }

  public CellOp withPermit(@Nullable Permit changed) {
    return new CellOp(
        kind, key, body, condition, version, ttlMicros, id, returnsBody, caps, changed, item);
  }

  /** For the write of an item. */
  public CellOp withStamp(int stamp) {
    ItemWrite stamped = requireNonNull(item).withStamp(stamp);
    return new CellOp(
        kind, key, body, condition, version, ttlMicros, id, returnsBody, caps, permit, stamped);
  }

  public CellOp withToken(Bytes token) {
    CellKey placed = new CellKey(token, key.row(), key.column());
    return new CellOp(
        kind, placed, body, condition, version, ttlMicros, id, returnsBody, caps, permit, item);
  }

  public long bytes() {
    Filter where = condition.where();
    return 256L
        + (permit == null ? 0 : permit.bytes())
        + (where == null ? 0 : where.bytes())
        + (item == null ? 0 : item.bytes())
        + key.token().length()
        + key.row().length()
        + key.column().length()
        + (body == null ? 0 : body.length());
  }

  /**
   * Tells a retry from another request with the same id. A retry may differ in whether it asks for
   * the new body. Stored data depends on it.
   */
  public long fingerprint() {
    if (item != null) {
      return item.fingerprint(this);
    }
    HashStream64 hash =
        FINGERPRINTS
            .get()
            .reset()
            .putString(kind.name())
            .putString(condition.kind().name())
            .putLong(condition.position())
            .putLong(version)
            .putLong(ttlMicros)
            .putBytes(body == null ? new byte[0] : body.array());
    Filter where = condition.where();
    return (where == null ? hash : hash.putLong(where.fingerprint())).getAsLong();
  }

  /**
   * The fingerprint to remember a refusal by. It covers the id's whole text, so a refusal binds the
   * copies of this request and no later try under the same id. Stored data depends on it.
   */
  public long refusalFingerprint() {
    return fingerprint() ^ requireNonNull(id).text().hashCode();
  }
}
