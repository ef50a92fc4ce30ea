package dev.cellar.feed;

import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * A version as consumers get it.
 *
 * @param previous the body that it replaced, or {@link #GONE}. It is null if the change replaced
 *     nothing, or if nobody asked.
 */
public record FeedChange(CellVersion cell, @Nullable Bytes previous) {
  /** In the place of a body that has been purged or erased. No JSON text is empty. */
  public static final Bytes GONE = Bytes.EMPTY;

  /** What a change did to its cell. */
  public enum Op {
    INSERT,
    UPDATE,
    DELETE
  }

  public Op op() {
    return cell.deleted()
        ? Op.DELETE
        : cell.replaces() == CellVersion.NOTHING ? Op.INSERT : Op.UPDATE;
  }

  public long position() {
    return cell.position();
  }

  /** The bytes that it counts for in a page. */
  public long weight() {
    return (long) cell.weight() + (previous == null ? 0 : previous.length());
  }
}
