package dev.cellar.shard.cells;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellKey;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;

/** The reads beyond a get, which shards and the leaderless ring each answer in their own way. */
public interface CellReads {
  /** Reads a version by number or, if that is 0, as of a time. */
  Outcome version(
      DatastoreDescriptor datastore,
      CellKey key,
      long version,
      long asOf,
      ReadConsistency consistency);

  ReadHistory.Page history(
      DatastoreDescriptor datastore,
      CellKey key,
      long fromVersion,
      int limit,
      ReadConsistency consistency);

  /** One page of live cells in key order, across partitions. {@code asOf} is 0 for the latest. */
  Scan.Page scan(
      DatastoreDescriptor datastore,
      KeyRange range,
      boolean descending,
      long asOf,
      int limit,
      ReadConsistency consistency);
}
