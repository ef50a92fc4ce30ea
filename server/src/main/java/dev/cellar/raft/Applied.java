package dev.cellar.raft;

import dev.cellar.cell.Bytes;

/**
 * How far a machine has got through its log.
 *
 * @param configuration the last membership entry up to here. It travels with copies, since a copy
 *     may skip the part of the log that holds it.
 */
public record Applied(long term, long index, Bytes configuration) {
  public static final Applied NOTHING = new Applied(0, -1, Bytes.EMPTY);

  public Applied after(Entry entry) {
    if (entry.index() != index + 1) {
      throw new IllegalStateException("entry %d follows entry %d".formatted(entry.index(), index));
    }
    Bytes changed = entry.configuration();
    return new Applied(entry.term(), entry.index(), changed == null ? configuration : changed);
  }

  /** The same point as the start of a new generation, whose terms and membership begin afresh. */
  public Applied inNewGeneration() {
    return new Applied(0, index, Bytes.EMPTY);
  }
}
