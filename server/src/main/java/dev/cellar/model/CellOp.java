package dev.cellar.model;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * One get or write of a cell. Its body has been checked.
 *
 * @param version the version to write, or 0 for the next
 * @param ttlMicros 0 leaves it to the datastore
 */
public record CellOp(
    Kind kind,
    CellKey key,
    @Nullable Bytes body,
    Condition condition,
    long version,
    long ttlMicros,
    @Nullable RequestId id) {
  /** Leaves room above for versions that count on, within what JSON numbers hold exactly. */
  public static final long MAX_VERSION = (1L << 53) - (1L << 40);

  /** The highest that can be read: versions count on past the highest that a write may name. */
  public static final long MAX_READ_VERSION = 1L << 53;

  /** What to do. */
  public enum Kind {
    GET,
    PUT,
    PATCH,
    DELETE
  }

  public static CellOp get(CellKey key) {
    return new CellOp(Kind.GET, key, null, Condition.NONE, 0, 0, null);
  }

  public static CellOp put(CellKey key, Bytes body, Condition condition) {
    return new CellOp(Kind.PUT, key, body, condition, 0, 0, null);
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
    return kind != Kind.GET;
  }

  /** Whether its outcome depends on the body that the cell has. */
  public boolean readsBody() {
    return switch (kind) {
      case GET, PATCH -> true;
      case PUT, DELETE -> false;
    };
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

  public CellOp withId(RequestId changed) {
    return new CellOp(kind, key, body, condition, version, ttlMicros, changed);
  }

  public CellOp withToken(Bytes token) {
    CellKey placed = new CellKey(token, key.row(), key.column());
    return new CellOp(kind, placed, body, condition, version, ttlMicros, id);
  }

  public long bytes() {
    return 256L
        + key.token().length()
        + key.row().length()
        + key.column().length()
        + (body == null ? 0 : body.length());
  }

  /** Tells a retry from another request with the same id. Stored data depends on it. */
  public long fingerprint() {
    return Hashing.xxh3_64()
        .hashStream()
        .putString(kind.name())
        .putString(condition.kind().name())
        .putLong(condition.position())
        .putLong(version)
        .putLong(ttlMicros)
        .putBytes(body == null ? new byte[0] : body.array())
        .getAsLong();
  }

  /**
   * The fingerprint to remember a refusal by. It covers the id's whole text, so a refusal binds the
   * copies of this request and no later try under the same id. Stored data depends on it.
   */
  public long refusalFingerprint() {
    return fingerprint() ^ requireNonNull(id).text().hashCode();
  }
}
