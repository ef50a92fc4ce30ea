package dev.cellar.cli.transfer.mirror;

import dev.cellar.cli.CommandException;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreInfo;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.client.NotFoundException;
import dev.cellar.client.PreconditionFailedException;
import dev.cellar.client.WriteOptions;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The cell that holds a schema's {@link Place}. A write needs the cell as it was last seen. */
final class Places {
  static final String DATASTORE = "cellar-mirror";

  private final CellarClient client;
  private final Datastore store;
  private final String schema;
  private WriteOptions unchanged = WriteOptions.NONE.ifAbsent();

  Places(CellarClient client, String schema) {
    this.client = client;
    this.store = client.datastore(DATASTORE);
    this.schema = schema;
  }

  static CommandException superseded() {
    return new CommandException("another mirror of this schema has taken over");
  }

  @Nullable Place load() {
    Optional<Cell> cell;
    try {
      cell = store.get(schema, "place");
    } catch (NotFoundException _) {
      cell = Optional.empty();
    }
    unchanged =
        cell.map(it -> WriteOptions.NONE.ifMatch(it.position()))
            .orElse(WriteOptions.NONE.ifAbsent());
    return cell.map(it -> it.body().as(Place.class)).orElse(null);
  }

  /**
   * Loads the place, and stops a mirror that is following. A busy one saves too often for another
   * to get ready between two of its saves.
   */
  @Nullable Place seize(String owner) {
    while (true) {
      Place place = load();
      if (place == null || !place.following()) {
        return place;
      }
      try {
        put(new Place(owner, true, place.position(), place.tables()));
        return place;
      } catch (PreconditionFailedException _) {
        // It has saved again.
      }
    }
  }

  /** Returns the position of the write, which is above that of every earlier one. */
  long save(Place place) {
    try {
      return put(place);
    } catch (PreconditionFailedException _) {
      throw superseded();
    }
  }

  /** Makes the table's datastore this schema's. Two schemas would delete each other's cells. */
  void reserve(String table) {
    ensure(DATASTORE, DatastoreOptions.NONE.partitions(1).keepVersions(1));
    DatastoreInfo info = ensure(table, DatastoreOptions.NONE);
    if (info.leaderless() || info.ttl() != null) {
      throw new CommandException(
          "the datastore " + table + " is leaderless or has a ttl, so it cannot mirror a table");
    }
    try {
      store.put(table, "schema", Json.from(schema), WriteOptions.NONE.ifAbsent());
    } catch (PreconditionFailedException _) {
      String other =
          store.get(table, "schema").map(cell -> cell.body().as(String.class)).orElse("");
      if (!other.equals(schema)) {
        throw new CommandException(
            "the datastore %s mirrors a table of the schema %s. If that is over, run: cellar delete %s %s schema"
                .formatted(table, other, DATASTORE, table));
      }
    }
  }

  private long put(Place place) {
    long position = store.put(schema, "place", Json.from(place), unchanged).position();
    unchanged = WriteOptions.NONE.ifMatch(position);
    return position;
  }

  private DatastoreInfo ensure(String name, DatastoreOptions options) {
    try {
      return client.describeDatastore(name);
    } catch (NotFoundException _) {
      return client.createDatastore(name, options);
    }
  }
}
