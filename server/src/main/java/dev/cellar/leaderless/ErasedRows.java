package dev.cellar.leaderless;

import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The erasures that some cells tell of.
 *
 * <p>An erasure is a marker: a tombstone in the row's empty column, which no user can name. It
 * covers every version of the row up to its own, and spreads as any version does. Purging replaces
 * it with a record, a marker whose row is a digest, so that the key goes and backups still know.
 */
public final class ErasedRows {
  /** Begins the row of a record. No UTF-8 has this byte. */
  private static final byte DIGESTED = (byte) 0xff;

  /** Begins the row of {@link #allRows}. No UTF-8 has this byte either. */
  private static final byte ALL_ROWS = (byte) 0xfe;

  private final Map<Bytes, Long> throughByDigest = new HashMap<>();

  public static ErasedRows of(Collection<CellVersion> cells) {
    ErasedRows erased = new ErasedRows();
    cells.forEach(erased::add);
    return erased;
  }

  /** Whether the cell tells of an erasure, as a marker or as a record. */
  public static boolean isMarker(CellVersion cell) {
    return isMarker(cell.key());
  }

  public static boolean isMarker(CellKey key) {
    return key.column().length() == 0;
  }

  public static boolean isRecord(CellVersion cell) {
    return isMarker(cell) && isDigest(cell.key().row());
  }

  /** Where the marker of this key's row would be. It sorts before the row's cells. */
  public static CellKey markerKey(CellKey key) {
    return new CellKey(key.token(), key.row(), Bytes.EMPTY);
  }

  /** The keys, and those of their rows' markers. */
  public static List<CellKey> withMarkerKeys(List<CellKey> keys) {
    return keys.stream().flatMap(key -> Stream.of(key, markerKey(key))).distinct().toList();
  }

  /** It takes the partition's first token, since a row's own token may be its key. */
  public static CellVersion recordOf(CellVersion marker, RingLayout.Home home) {
    CellKey key = new CellKey(home.range().from(), digest(marker.key().row()), Bytes.EMPTY);
    return ReplicatedVersion.version(
        key, home.partition(), marker.version(), Lifetime.ENDLESS, null);
  }

  /**
   * The row that is erased in the name of all that begin with a shard key and its delimiter. It has
   * no cells. Its marker tells a restore of the rows that only a backup still had.
   */
  public static Bytes allRows(Bytes prefix) {
    return hashed(ALL_ROWS, prefix);
  }

  /** The stamp of the row's last erasure, or 0. */
  public long through(Bytes row) {
    return throughByDigest.getOrDefault(digest(row), 0L);
  }

  public boolean isEmpty() {
    return throughByDigest.isEmpty();
  }

  /** Takes note of a marker or a record, and ignores any other cell. */
  public void add(CellVersion cell) {
    if (isMarker(cell)) {
      throughByDigest.merge(digest(cell.key().row()), cell.version(), Math::max);
    }
  }

  /** Whether the version is erased, or is a marker that a later one replaces. */
  public boolean covers(CellVersion cell) {
    if (isEmpty()) {
      return false;
    }
    long through = through(cell.key().row());
    return isMarker(cell) ? cell.version() < through : cell.version() <= through;
  }

  private static boolean isDigest(Bytes row) {
    return row.length() > 0 && row.array()[0] == DIGESTED;
  }

  private static Bytes digest(Bytes row) {
    return isDigest(row) ? row : hashed(DIGESTED, row);
  }

  private static Bytes hashed(byte kind, Bytes row) {
    byte[] hash = Sha256.newDigest().digest(row.array());
    return Bytes.wrap(ByteBuffer.allocate(1 + hash.length).put(kind).put(hash).array());
  }
}
