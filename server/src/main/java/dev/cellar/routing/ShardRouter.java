package dev.cellar.routing;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.Optional;
import java.util.function.Function;

/**
 * Finds datastores by name, and holds what a {@link FanOut} needs to reach their shards.
 *
 * @param self this node's id
 */
public record ShardRouter(
    ClusterDirectory directory, Rpc rpc, String self, PauseGuard pauseGuard, SnapshotHolds holds) {
  private static final long PATIENCE_MILLIS = 8000;

  public ShardRouter(ClusterDirectory directory, Rpc rpc, String self, PauseGuard pauseGuard) {
    this(directory, rpc, self, pauseGuard, new SnapshotHolds());
  }

  public Snapshots snapshots() {
    return new Snapshots(this);
  }

  /** When a request that begins now gives up. */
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

  public PauseGuard intake() {
    return pauseGuard;
  }

  /** Whether this node seems to lead the shard. */
  public boolean leads(String shard) {
    return self.equals(directory.leaderOf(shard));
  }

  /** Sends a message to the shard that owns a token: its leader, unless a stale answer will do. */
  public <R> R call(
      DatastoreDescriptor datastore, Bytes token, Message<R> message, ReadConsistency consistency) {
    return new FanOut(this, datastore, consistency, deadline()).token(token, message);
  }

  private static Optional<DatastoreDescriptor> usable(Catalog catalog, String name) {
    return Optional.ofNullable(catalog.datastores().get(name)).filter(DatastoreDescriptor::usable);
  }
}
