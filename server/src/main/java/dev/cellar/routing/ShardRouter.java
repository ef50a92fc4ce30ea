package dev.cellar.routing;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.GroupAssignments;
import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Attempts;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;

/** Sends messages to shards by token, and tries again until they land or time runs out. */
public final class ShardRouter {
  public static final long PATIENCE_MILLIS = 8000;

  private static final long STALE_ATTEMPT_MILLIS = 1500;
  private static final long REFRESH_MILLIS = 300;

  private final ClusterDirectory directory;
  private final Rpc rpc;
  private final String self;
  private final PauseGuard intake;

  public ShardRouter(ClusterDirectory directory, Rpc rpc, String self, PauseGuard intake) {
    this.intake = intake;
    this.directory = directory;
    this.rpc = rpc;
    this.self = self;
  }

  public ClusterDirectory directory() {
    return directory;
  }

  public PauseGuard intake() {
    return intake;
  }

  public static Deadline deadline() {
    return Deadline.inMillis(PATIENCE_MILLIS);
  }

  /** The datastore with this name. Only the catalog's leader can say that there is none. */
  public DatastoreDescriptor datastore(String name) {
    return usable(directory.catalog(), name).orElseGet(() -> freshDatastore(name));
  }

  /** The datastore with every change to its definition that has been acknowledged. */
  public DatastoreDescriptor freshDatastore(String name) {
    return usable(directory.refresh(deadline()), name)
        .orElseThrow(() ->
            new ProblemException(
                ErrorCode.DATASTORE_NOT_FOUND, "there is no datastore named '" + name + "'"));
  }

  /** Runs work on a datastore, and once more if its name has meanwhile passed to a new one. */
  public <R> R withDatastore(String name, Function<DatastoreDescriptor, R> work) {
    DatastoreDescriptor known = datastore(name);
    try {
      return work.apply(known);
    } catch (ProblemException e) {
      if (e.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      return work.apply(freshDatastore(name));
    }
  }

  /** The newest map that this node has of a datastore. */
  public DatastoreDescriptor latest(DatastoreDescriptor datastore) {
    DatastoreDescriptor named = directory.catalog().datastores().get(datastore.name());
    if (named == null || named.id() != datastore.id()) {
      throw ProblemException.datastoreDropped();
    }
    return named;
  }

  /** Whether this node seems to lead the shard. */
  public boolean leads(String shard) {
    return self.equals(directory.leaderOf(shard));
  }

  public <R> R call(
      DatastoreDescriptor datastore, Bytes token, Message<R> message, ReadConsistency consistency) {
    return call(datastore, token, message, consistency, deadline());
  }

  /**
   * Sends a message to the shard that owns a token: to its leader, unless a stale answer will do.
   */
  public <R> R call(
      DatastoreDescriptor datastore,
      Bytes token,
      Message<R> message,
      ReadConsistency consistency,
      Deadline deadline) {
    return call(datastore, token, message, consistency, new Attempts(message, deadline));
  }

  <R> R call(
      DatastoreDescriptor datastore,
      Bytes token,
      Message<R> message,
      ReadConsistency consistency,
      Attempts attempts) {
    String redirect = null;
    for (int attempt = 0; ; attempt++) {
      try {
        String shard = redirect != null ? redirect : latest(datastore).partitionOf(token).shard();
        return attempt(shard, message, consistency, attempt, attempts.deadline());
      } catch (ProblemException e) {
        if (e.code() == ErrorCode.WRONG_SHARD) {
          redirect = e.problem().hint();
          if (redirect == null) {
            refreshQuietly();
          }
        }
        attempts.failed(e);
      }
    }
  }

  /** One try. Stale reads take turns between any replica, this node's first, and the leader. */
  <R> R attempt(
      String shard,
      Message<R> message,
      ReadConsistency consistency,
      int number,
      Deadline deadline) {
    Catalog catalog = directory.catalog();
    if (consistency == ReadConsistency.STRONG
        || number % 2 == 1
        || !catalog.shards().containsKey(shard)) {
      return directory.tryLeader(shard, message, deadline);
    }
    Node own = catalog.nodes().get(self);
    String address;
    if (number == 0 && own != null && shard.equals(own.shard())) {
      address = own.address();
    } else {
      List<Node> replicas = catalog.nodesOf(shard);
      address = replicas.get(ThreadLocalRandom.current().nextInt(replicas.size())).address();
    }
    return rpc.call(
        address,
        GroupAssignments.groupId(catalog, shard).scope(),
        message,
        Deadline.inMillis(STALE_ATTEMPT_MILLIS));
  }

  private void refreshQuietly() {
    try {
      directory.accept(
          directory.tryLeader(
              Catalog.GROUP,
              new ClusterDirectory.ReadCatalog(),
              Deadline.inMillis(REFRESH_MILLIS)));
    } catch (ProblemException _) {
      // The request goes on with the map that this node has, and heartbeats bring a newer one.
    }
  }

  private static Optional<DatastoreDescriptor> usable(Catalog catalog, String name) {
    return Optional.ofNullable(catalog.datastores().get(name)).filter(DatastoreDescriptor::usable);
  }
}
