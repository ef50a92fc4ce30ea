package dev.cellar.transaction;

import dev.cellar.feed.ChangeIds;
import dev.cellar.model.CellKey;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;

/**
 * The cell that says that one step of a change has taken effect. Its body is the step's memo. It is
 * in a datastore that the group's own owns, so the two are dropped and restored together. Stored
 * data depends on its key.
 */
public record OnceRecord(String change, String group) {
  private static final int DIGEST_BYTES = 16;

  /** Trimming takes a record away once {@link OnceSweeper} has put a tombstone over it. */
  static final DatastoreSettings SETTINGS =
      new DatastoreSettings(
          Partitioning.HASH, 0, null, DatastoreSettings.DEFAULT_SPLIT_BYTES, 0, 1);

  public static OnceRecord of(CellKey key) {
    String[] parts = key.row().text().split("/", 2);
    return new OnceRecord(parts[0], parts[1]);
  }

  /** The column is a digest, since a step's name may say something about a person. */
  CellKey key(String step) {
    Bytes digest =
        Bytes.wrap(Sha256.newDigest().digest(Bytes.utf8(step).array())).prefix(DIGEST_BYTES);
    return new CellKey(Bytes.EMPTY, Bytes.utf8(change + "/" + group), Bytes.utf8(digest.hex()));
  }

  /** The cell of a step's {@link OpenTries}. */
  CellKey triesKey(String step) {
    CellKey own = key(step);
    return new CellKey(own.token(), own.row(), Bytes.utf8(own.column().text() + "-tries"));
  }

  public long position() {
    return ChangeIds.position(change);
  }
}
