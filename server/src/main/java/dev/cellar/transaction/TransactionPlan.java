package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellOp;
import dev.cellar.model.PlacedOp;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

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

  /** The same with each operation replaced, by its index. */
  TransactionPlan withOps(IntFunction<CellOp> changed) {
    return new TransactionPlan(
        ops.stream()
            .map(it -> new PlacedOp(it.index(), it.datastore(), changed.apply(it.index())))
            .toList(),
        datastores,
        fingerprint);
  }

  DatastoreDescriptor datastoreOf(PlacedOp op) {
    return requireNonNull(datastores.get(op.datastore()));
  }
}
