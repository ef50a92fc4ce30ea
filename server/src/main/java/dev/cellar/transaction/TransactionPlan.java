package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.PlacedOp;
import java.util.List;
import java.util.Map;

/**
 * A transaction's operations, with their tokens, and the datastores that they are in.
 *
 * @param ops in order of index
 * @param fingerprint the same for each request that repeats this one
 */
public record TransactionPlan(
    List<PlacedOp> ops, Map<Long, DatastoreDescriptor> datastores, long fingerprint) {

  boolean writes() {
    return ops.stream().anyMatch(it -> it.op().writes());
  }

  DatastoreDescriptor datastoreOf(PlacedOp op) {
    return requireNonNull(datastores.get(op.datastore()));
  }
}
