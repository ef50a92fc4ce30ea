package dev.cellar.feed;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.routing.Router;
import java.util.Optional;

/** Names a group or a queue. It is looked up anew whenever the catalog may have changed. */
public record SourceName(String datastore, String group) {
  /** As this node knows it. Only the catalog's leader can say that there is none. */
  Source find(Router router) {
    return Optional.ofNullable(router.directory().catalog().datastores().get(datastore))
        .filter(Datastore::usable)
        .flatMap(this::in)
        .orElseGet(() -> findFresh(router));
  }

  /** With every change that has been acknowledged. */
  Source findFresh(Router router) {
    try {
      return require(router.freshDatastore(datastore));
    } catch (CellarException e) {
      throw e.code() == ErrorCode.DATASTORE_NOT_FOUND && Queues.isQueue(datastore) ? missing() : e;
    }
  }

  Source require(Datastore found) {
    return in(found).orElseThrow(this::missing);
  }

  private Optional<Source> in(Datastore found) {
    return ConsumerGroup.find(found, group).map(it -> new Source(found, it));
  }

  private CellarException missing() {
    return Queues.isQueue(datastore)
        ? new CellarException(
            ErrorCode.QUEUE_NOT_FOUND,
            "there is no queue named '%s'".formatted(datastore.substring(Queues.PREFIX.length())))
        : new CellarException(
            ErrorCode.GROUP_NOT_FOUND, "%s has no group named '%s'".formatted(datastore, group));
  }
}
