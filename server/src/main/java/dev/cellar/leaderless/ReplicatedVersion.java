package dev.cellar.leaderless;

import com.dynatrace.hash4j.hashing.Hashing;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A version on its way to a replica, with its body, and with its request id if that is remembered.
 *
 * <p>A leaderless version has no position, since no leader orders the writes. The field and the
 * column of that name hold its fingerprint, a hash of all that it contains. Tables are clustered on
 * that column, so each branch of a Merkle tree is one range of rows. Only this class knows of the
 * reuse: {@link #version} sets the field, {@link #fingerprintOf} reads it, and {@link #shown}
 * replaces it with the version for users.
 */
public record ReplicatedVersion(CellVersion cell, @Nullable Receipt receipt) {
  /**
   * What a request id led to.
   *
   * @param digest see {@link RequestId#digest}
   * @param request a hash of the request, which tells a retry from a reused id
   * @param until when it is forgotten: the version plus the id's lifetime
   */
  public record Receipt(
      Bytes digest,
      long request,
      long version,
      @JsonProperty("position") long fingerprint,
      long expires,
      long until) {
    /** In place of {@code expires}: the request was a delete that found nothing. */
    public static final long REFUSED = -1;

    /** A refusal is stored without its entry's cell. */
    public boolean refused() {
      return expires == REFUSED;
    }

    /** Whether both are attempts of one request. */
    public boolean repeats(Receipt other) {
      return digest.equals(other.digest)
          && !refused()
          && !other.refused()
          && request == other.request
          && version < other.until
          && other.version < until;
    }
  }

  /** A null body makes a tombstone. Stored data depends on the hash. */
  public static CellVersion version(
      CellKey key, int partition, long version, Lifetime lifetime, @Nullable Bytes body) {
    byte[] bytes = body == null ? new byte[0] : body.array();
    long hash =
        Hashing.xxh3_64()
            .hashStream()
            .putByteArray(key.row().array())
            .putByteArray(key.column().array())
            .putLong(version)
            .putLong(lifetime.expires())
            .putBytes(bytes)
            .getAsLong();
    return new CellVersion(
        key,
        version,
        partition,
        hash >>> 1,
        hash >>> 1,
        CellVersion.UNRECORDED,
        lifetime.expires(),
        lifetime.source(),
        bytes.length,
        body);
  }

  public long fingerprint() {
    return fingerprintOf(cell);
  }

  public static long fingerprintOf(CellVersion cell) {
    return cell.position();
  }

  /** Should two writes ever share a stamp, every replica and reader prefers the same one. */
  public static CellVersion tieBreak(CellVersion a, CellVersion b) {
    return fingerprintOf(a) > fingerprintOf(b) ? a : b;
  }

  public static Lifetime lifetimeOf(CellVersion cell) {
    return new Lifetime(cell.expires(), cell.lifetimeSource());
  }

  /** The cell as users see it. */
  public static CellVersion shown(CellVersion cell) {
    return new CellVersion(
        cell.key(),
        cell.version(),
        cell.partition(),
        cell.version(),
        cell.version(),
        CellVersion.UNRECORDED,
        cell.expires(),
        cell.lifetimeSource(),
        cell.size(),
        cell.body());
  }

  public static long weight(List<ReplicatedVersion> entries) {
    return entries.stream().mapToLong(entry -> entry.cell.weight()).sum();
  }
}
