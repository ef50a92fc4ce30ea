package dev.cellar.consumer;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.queue.QueueService;

/** A group together with its datastore: what consumers poll. */
public record GroupTarget(DatastoreDescriptor datastore, GroupDescriptor group) {
  public boolean queue() {
    return QueueService.isQueue(datastore);
  }

  /** The name that users know it by. */
  public String name() {
    return queue() ? QueueService.nameOf(datastore) : group.name();
  }

  /** Such as "group 'billing' of trips", for messages. */
  String label() {
    return queue()
        ? "queue '%s'".formatted(name())
        : "group '%s' of %s".formatted(name(), datastore.name());
  }
}
