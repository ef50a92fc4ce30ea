package dev.cellar.model;

import dev.cellar.util.Bytes;

/**
 * One try at a transaction. It commits or aborts once, and a transaction that aborts is tried again
 * under a new one.
 *
 * @param id random. Its lifetime is that of the transaction's key.
 * @param ledgerRow where the ledger keeps its verdict
 * @param age when the transaction began, in the cluster's agreed time; the same for all its
 *     attempts
 * @param deadline no shard prepares or commits it once that shard's own clock has passed this
 */
public record Attempt(RequestId id, Bytes ledgerRow, long age, long deadline) {
  /**
   * How far ahead of a shard's clock a deadline may be. It bounds how far a commit moves clocks.
   */
  public static final long MAX_WINDOW_MICROS = 30_000_000;

  /** Whether a shard whose next position is this one may prepare or commit it. */
  public boolean timelyAt(long position) {
    return position <= deadline && deadline - position <= MAX_WINDOW_MICROS;
  }

  /** The order in which transactions may wait for one another. */
  public boolean olderThan(Attempt other) {
    return age != other.age ? age < other.age : ledgerRow.compareTo(other.ledgerRow) < 0;
  }
}
