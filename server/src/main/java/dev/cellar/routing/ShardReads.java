package dev.cellar.routing;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;
import dev.cellar.shard.CellReads;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Outcome;
import dev.cellar.shard.ReadHistory;
import dev.cellar.shard.ReadVersion;
import dev.cellar.shard.Scan;

/** Reads of a datastore in leader mode, each sent to the shard that owns its token. */
public record ShardReads(Router router) implements CellReads {
  @Override
  public Outcome version(
      Datastore datastore, CellKey key, long version, long asOf, Consistency consistency) {
    return router.call(
        datastore,
        key.token(),
        new ReadVersion(datastore.id(), key, version, asOf, consistency),
        consistency);
  }

  @Override
  public ReadHistory.Page history(
      Datastore datastore, CellKey key, long fromVersion, int limit, Consistency consistency) {
    return router.call(
        datastore,
        key.token(),
        new ReadHistory(datastore.id(), key, fromVersion, limit, consistency),
        consistency);
  }

  @Override
  public Scan.Page scan(
      Datastore datastore,
      KeyRange range,
      boolean descending,
      long asOf,
      int limit,
      Consistency consistency) {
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
