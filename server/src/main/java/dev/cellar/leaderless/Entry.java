package dev.cellar.leaderless;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.Lifetime;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A version on its way to a replica, with its body, and with its request id if that is remembered.
 *
 * <p>In this package a cell's {@code position} is its fingerprint: a hash of all that it holds.
 * Tables are clustered on it, so each branch of a partition's digest is one range of rows. Users
 * see the version in its place.
 */
record Entry(Cell cell, @Nullable Receipt receipt) {
  /**
   * What a request id led to.
   *
   * @param digest see {@link RequestId#digest}
   * @param request a hash of the request, which tells a retry from a reused id
   * @param until when it is forgotten: the version plus the id's lifetime
   */
  record Receipt(
      Bytes digest, long request, long version, long position, long expires, long until) {
    /** In place of {@code expires}: the request was a delete that found nothing. */
    static final long REFUSED = -1;

    /** A refusal is stored without its entry's cell. */
    boolean refused() {
      return expires == REFUSED;
    }

    /** Whether both are attempts of one request. */
    boolean repeats(Receipt other) {
      return digest.equals(other.digest)
          && !refused()
          && !other.refused()
          && request == other.request
          && version < other.until
          && other.version < until;
    }
  }

  /** A null body makes a tombstone. Stored data depends on the hash. */
  static Cell version(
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
    return new Cell(
        key,
        version,
        partition,
        hash >>> 1,
        lifetime.expires(),
        lifetime.source(),
        bytes.length,
        body);
  }

  static Lifetime lifetimeOf(Cell cell) {
    return new Lifetime(cell.expires(), cell.lifetimeSource());
  }

  /** The cell as users see it. */
  static Cell shown(Cell cell) {
    return new Cell(
        cell.key(),
        cell.version(),
        cell.partition(),
        cell.version(),
        cell.expires(),
        cell.lifetimeSource(),
        cell.size(),
        cell.body());
  }

  static long weight(List<Entry> entries) {
    return entries.stream().mapToLong(entry -> entry.cell.weight()).sum();
  }
}
