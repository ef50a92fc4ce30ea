package dev.cellar.consumer;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import java.util.List;

/** A group together with its datastore: what consumers poll. */
public record GroupTarget(DatastoreDescriptor datastore, GroupDescriptor group) {
  /** A datastore's groups, in order of name. */
  public static List<GroupTarget> allOf(DatastoreDescriptor datastore) {
    return GroupDescriptor.allOf(datastore).stream()
        .map(it -> new GroupTarget(datastore, it))
        .toList();
  }

  public boolean queue() {
    return DatastoreNames.isQueue(datastore.name());
  }

  /** The name that users know it by. */
  public String name() {
    return queue() ? DatastoreNames.shortName(datastore.name()) : group.name();
  }

  /** Such as "group 'billing' of trips", for messages. */
  String label() {
    return queue()
        ? "queue '%s'".formatted(name())
        : "group '%s' of %s".formatted(name(), datastore.name());
  }
}
