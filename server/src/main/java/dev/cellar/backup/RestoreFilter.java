package dev.cellar.backup;

import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;

/**
 * Picks one partition's versions up to a time, each once. Under format 1 an atomic batch had no
 * time of its own, but consecutive positions under one token, so such a run that has begun by that
 * time is taken whole.
 */
final class RestoreFilter {
  private final long until;
  private long position;
  private Bytes token = Bytes.EMPTY;

  RestoreFilter(long until) {
    this.until = until;
  }

  /** Versions come oldest first, but may start over from an earlier position. */
  boolean admits(CellVersion cell) {
    boolean continuesBatch =
        cell.replaces() == CellVersion.UNRECORDED
            && cell.position() == position + 1
            && cell.key().token().equals(token);
    if (cell.position() <= position || (cell.time() > until && !continuesBatch)) {
      return false;
    }
    position = cell.position();
    token = cell.key().token();
    return true;
  }
}
