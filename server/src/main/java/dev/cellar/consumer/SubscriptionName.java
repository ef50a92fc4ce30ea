package dev.cellar.consumer;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.routing.ShardRouter;
import java.util.Optional;

/** Names a group or a queue. It is looked up anew whenever the catalog may have changed. */
public record SubscriptionName(String datastore, String group) {
  /** As this node knows it. Only the catalog's leader can say that there is none. */
  public GroupTarget find(ShardRouter router) {
    return Optional.ofNullable(router.directory().catalog().datastores().get(datastore))
        .filter(DatastoreDescriptor::usable)
        .flatMap(this::in)
        .orElseGet(() -> findFresh(router));
  }

  /** With every change that has been acknowledged. */
  public GroupTarget findFresh(ShardRouter router) {
    try {
      return require(router.freshDatastore(datastore));
    } catch (ProblemException e) {
      throw e.code() == ErrorCode.DATASTORE_NOT_FOUND && DatastoreNames.isQueue(datastore)
          ? missing()
          : e;
    }
  }

  public GroupTarget require(DatastoreDescriptor found) {
    return in(found).orElseThrow(this::missing);
  }

  private Optional<GroupTarget> in(DatastoreDescriptor found) {
    return GroupDescriptor.find(found, group).map(it -> new GroupTarget(found, it));
  }

  private ProblemException missing() {
    return DatastoreNames.isQueue(datastore)
        ? new ProblemException(
            ErrorCode.QUEUE_NOT_FOUND,
            "there is no queue named '%s'".formatted(DatastoreNames.shortName(datastore)))
        : new ProblemException(
            ErrorCode.GROUP_NOT_FOUND, "%s has no group named '%s'".formatted(datastore, group));
  }
}
