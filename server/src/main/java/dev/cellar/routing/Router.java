package dev.cellar.routing;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Seats;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.raft.Attempts;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import dev.cellar.raft.Rpc;
import dev.cellar.shard.Consistency;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;

/** Sends messages to shards by token, and tries again until they land or time runs out. */
public final class Router {
  public static final long PATIENCE_MILLIS = 8000;

  private static final long STALE_ATTEMPT_MILLIS = 1500;
  private static final long REFRESH_MILLIS = 300;

  private final Directory directory;
  private final Rpc rpc;
  private final String self;
  private final Intake intake;

  public Router(Directory directory, Rpc rpc, String self, Intake intake) {
    this.intake = intake;
    this.directory = directory;
    this.rpc = rpc;
    this.self = self;
  }

  public Directory directory() {
    return directory;
  }

  public Intake intake() {
    return intake;
  }

  public static Deadline deadline() {
    return Deadline.inMillis(PATIENCE_MILLIS);
  }

  /** The datastore with this name. Only the catalog's leader can say that there is none. */
  public Datastore datastore(String name) {
    return usable(directory.catalog(), name).orElseGet(() -> freshDatastore(name));
  }

  /** The datastore with every change to its definition that has been acknowledged. */
  public Datastore freshDatastore(String name) {
    return usable(directory.refresh(deadline()), name)
        .orElseThrow(() ->
            new CellarException(
                ErrorCode.DATASTORE_NOT_FOUND, "there is no datastore named '" + name + "'"));
  }

  /** Runs work on a datastore, and once more if its name has meanwhile passed to a new one. */
  public <R> R withDatastore(String name, Function<Datastore, R> work) {
    Datastore known = datastore(name);
    try {
      return work.apply(known);
    } catch (CellarException e) {
      if (e.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      return work.apply(freshDatastore(name));
    }
  }

  /** The newest map that this node has of a datastore. */
  public Datastore latest(Datastore datastore) {
    Datastore named = directory.catalog().datastores().get(datastore.name());
    if (named == null || named.id() != datastore.id()) {
      throw CellarException.datastoreDropped();
    }
    return named;
  }

  /** Whether this node seems to lead the shard. */
  public boolean leads(String shard) {
    return self.equals(directory.leaderOf(shard));
  }

  public <R> R call(Datastore datastore, Bytes token, Message<R> message, Consistency consistency) {
    return call(datastore, token, message, consistency, deadline());
  }

  /**
   * Sends a message to the shard that owns a token: to its leader, unless a stale answer will do.
   */
  public <R> R call(
      Datastore datastore,
      Bytes token,
      Message<R> message,
      Consistency consistency,
      Deadline deadline) {
    return call(datastore, token, message, consistency, new Attempts(message, deadline));
  }

  <R> R call(
      Datastore datastore,
      Bytes token,
      Message<R> message,
      Consistency consistency,
      Attempts attempts) {
    String redirect = null;
    for (int attempt = 0; ; attempt++) {
      try {
        String shard = redirect != null ? redirect : latest(datastore).partitionOf(token).shard();
        return attempt(shard, message, consistency, attempt, attempts.deadline());
      } catch (CellarException e) {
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
      String shard, Message<R> message, Consistency consistency, int number, Deadline deadline) {
    Catalog catalog = directory.catalog();
    if (consistency == Consistency.STRONG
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
        Seats.groupId(catalog, shard).scope(),
        message,
        Deadline.inMillis(STALE_ATTEMPT_MILLIS));
  }

  private void refreshQuietly() {
    try {
      directory.accept(
          directory.tryLeader(
              Catalog.GROUP, new Directory.ReadCatalog(), Deadline.inMillis(REFRESH_MILLIS)));
    } catch (CellarException _) {
      // The request goes on with the map that this node has, and heartbeats bring a newer one.
    }
  }

  private static Optional<Datastore> usable(Catalog catalog, String name) {
    return Optional.ofNullable(catalog.datastores().get(name)).filter(Datastore::usable);
  }
}
