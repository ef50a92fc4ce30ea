package dev.cellar.raft;

import dev.cellar.util.Bytes;

/**
 * How far a machine has got through its log.
 *
 * @param configuration the last membership entry up to here. It travels with copies, since a copy
 *     may skip the part of the log that holds it.
 */
public record AppliedIndex(long term, long index, Bytes configuration) {
  public static final AppliedIndex NOTHING = new AppliedIndex(0, -1, Bytes.EMPTY);

  public AppliedIndex after(LogEntry entry) {
    if (entry.index() != index + 1) {
      throw new IllegalStateException("entry %d follows entry %d".formatted(entry.index(), index));
    }
    Bytes changed = entry.configuration();
    return new AppliedIndex(entry.term(), entry.index(), changed == null ? configuration : changed);
  }

  /** The same point as the start of a new generation, whose terms and membership begin afresh. */
  public AppliedIndex inNewGeneration() {
    return new AppliedIndex(0, index, Bytes.EMPTY);
  }
}
