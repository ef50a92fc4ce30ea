package dev.cellar.routing;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellKey;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.cells.CellReads;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.shard.cells.Scan;

/** Reads of a datastore in leader mode, each sent to the shard that owns its token. */
public record ShardReads(ShardRouter router) implements CellReads {
  @Override
  public Outcome version(
      DatastoreDescriptor datastore,
      CellKey key,
      long version,
      long asOf,
      ReadConsistency consistency) {
    return router.call(
        datastore,
        key.token(),
        new ReadVersion(datastore.id(), key, version, asOf, consistency),
        consistency);
  }

  @Override
  public ReadHistory.Page history(
      DatastoreDescriptor datastore,
      CellKey key,
      long fromVersion,
      int limit,
      ReadConsistency consistency) {
    return router.call(
        datastore,
        key.token(),
        new ReadHistory(datastore.id(), key, fromVersion, limit, consistency),
        consistency);
  }

  @Override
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
