package dev.cellar.shard.scan;

import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;

/**
 * What to walk over, and how.
 *
 * @param bulk whether it is part of a long read, which waits for the {@link ScanBudget}
 */
public record WalkRequest(
    long datastore,
    ScanPlace place,
    Order order,
    Snapshot snapshot,
    ReadConsistency consistency,
    boolean bulk) {

  /** The order of the cells. */
  public enum Order {
    ASCENDING,
    DESCENDING,
    /** Whichever is cheapest. */
    ANY
  }

  public boolean descending() {
    return order == Order.DESCENDING;
  }

  public WalkRequest at(ScanPlace other, Snapshot fixed) {
    return new WalkRequest(datastore, other, order, fixed, consistency, bulk);
  }
}
