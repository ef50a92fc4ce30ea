package dev.cellar.model;

import static java.util.Objects.requireNonNull;

import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import java.security.MessageDigest;
import java.util.List;

/**
 * The two rows that the erasure of a cell leaves among a partition's changes. Neither is a version
 * of any cell: each has its negated position in the place of a version, and a small body.
 *
 * <ul>
 *   <li>The <em>record</em> is kept for good. It tells a backup that all earlier versions of the
 *       cell are erased, and names the cell only by a digest.
 *   <li>The <em>detached delete</em> is the cell's last tombstone, kept until consumers have had
 *       it. Its body is the version that it had.
 * </ul>
 */
public final class Erasure {
  private static final Bytes ALL_ROWS = Bytes.wrap(new byte[] {(byte) 0xff});

  private Erasure() {}

  /**
   * The record of a cell's erasure. {@code token} is the partition's first, since the cell's own
   * may spell its row key.
   */
  public static CellVersion record(CellKey erased, Bytes token, long partition, long position) {
    Bytes body = digest(erased);
    return new CellVersion(
        CellKey.first(token), -position, partition, position, 0, body.length(), body);
  }

  /**
   * What the record of a whole row names. It covers the cells that were purged before the erasure,
   * which a backup may still have. No column has the empty name.
   */
  public static CellKey wholeRow(Bytes token, Bytes row) {
    return new CellKey(token, row, Bytes.EMPTY);
  }

  /**
   * The same for all rows that begin with a shard key and its delimiter. No column's name has this
   * byte, since it is not UTF-8.
   */
  public static CellKey allRows(Bytes token, Bytes prefix) {
    return new CellKey(token, prefix, ALL_ROWS);
  }

  public static boolean isRecord(CellVersion cell) {
    return !cell.isVersion() && cell.key().row().length() == 0;
  }

  /** How a record names a cell: a JSON string with a SHA-256 in hex. Stored data depends on it. */
  public static Bytes digest(CellKey key) {
    MessageDigest digest = Sha256.newDigest();
    for (Bytes part : List.of(key.token(), key.row(), key.column())) {
      digest.update(Bytes.ofLong(part.length()).array());
      digest.update(part.array());
    }
    return Bytes.utf8('"' + Bytes.wrap(digest.digest()).hex() + '"');
  }

  public static Bytes digestIn(CellVersion record) {
    return requireNonNull(record.body());
  }

  /** The tombstone as a change that no longer counts among its cell's versions. */
  public static CellVersion detach(CellVersion tombstone) {
    return tombstone.rewritten(
        -tombstone.position(), Bytes.utf8(Long.toString(tombstone.version())));
  }

  /** A loaded change as consumers see it: a detached delete is the tombstone that it was. */
  public static CellVersion shown(CellVersion change) {
    return change.isVersion()
        ? change
        : change.asTombstone(Long.parseLong(requireNonNull(change.body()).text()));
  }
}
