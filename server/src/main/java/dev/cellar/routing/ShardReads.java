package dev.cellar.routing;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.cells.Scan;

/** Scans a datastore in leader mode, shard after shard. */
public record ShardReads(ShardRouter router) {
  /** One page of live cells in key order, across partitions. {@code asOf} is 0 for the latest. */
  public Scan.Page scan(
      DatastoreDescriptor datastore,
      KeyRange range,
      boolean descending,
      long asOf,
      int limit,
      ReadConsistency consistency) {
    return Scan.gather(
        range,
        limit,
        (rest, cells, bytes) ->
            router.call(
                datastore,
                rest.anchor(descending),
                new Scan(datastore.id(), rest, descending, asOf, cells, bytes, consistency),
                consistency));
  }
}
