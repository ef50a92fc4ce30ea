package dev.cellar.shard.state;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.DatastoreSettings;

/** What a shard needs to know of a datastore. The higher revision wins. */
public record DatastoreDefinition(long id, String name, long revision, DatastoreSettings settings) {
  public static DatastoreDefinition of(DatastoreDescriptor datastore) {
    return new DatastoreDefinition(
        datastore.id(), datastore.name(), datastore.revision(), datastore.settings());
  }
}
