package dev.cellar.shard;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.DatastoreSettings;

/** What a shard needs to know of a datastore. The higher revision wins. */
public record Definition(long id, String name, long revision, DatastoreSettings settings) {
  public static Definition of(Datastore datastore) {
    return new Definition(
        datastore.id(), datastore.name(), datastore.revision(), datastore.settings());
  }
}
