package dev.cellar.feed;

import dev.cellar.catalog.Datastore;

/** A group together with its datastore: what consumers poll. */
public record Source(Datastore datastore, ConsumerGroup group) {
  public boolean queue() {
    return Queues.isQueue(datastore);
  }

  /** The name that users know it by. */
  public String name() {
    return queue() ? Queues.nameOf(datastore) : group.name();
  }

  /** Such as "group 'billing' of trips", for messages. */
  String label() {
    return queue()
        ? "queue '%s'".formatted(name())
        : "group '%s' of %s".formatted(name(), datastore.name());
  }
}
