package dev.cellar.shard;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;

/** The reads beyond a get, which shards and the leaderless ring each answer in their own way. */
public interface CellReads {
  /** Reads a version by number or, if that is 0, as of a time. */
  Outcome version(
      Datastore datastore, CellKey key, long version, long asOf, Consistency consistency);

  ReadHistory.Page history(
      Datastore datastore, CellKey key, long fromVersion, int limit, Consistency consistency);

  /** One page of live cells in key order, across partitions. {@code asOf} is 0 for the latest. */
  Scan.Page scan(
      Datastore datastore,
      KeyRange range,
      boolean descending,
      long asOf,
      int limit,
      Consistency consistency);
}
