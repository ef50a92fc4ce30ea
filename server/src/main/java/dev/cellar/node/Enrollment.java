package dev.cellar.node;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.Node;
import dev.cellar.cell.CellarException;
import dev.cellar.orchestrator.Join;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import dev.cellar.raft.Rpc;
import dev.cellar.storage.Database;
import dev.cellar.storage.Stamp;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Settles who a node is: itself as before, the founder of a cluster, or a newcomer to one. */
record Enrollment(NodeOptions options, String address, Rpc rpc) {
  private static final Logger LOG = LoggerFactory.getLogger(Enrollment.class);
  private static final long JOIN_MILLIS = 60_000;

  /** A node's identity, and a catalog that lists it. */
  record Enrolled(Stamp stamp, Catalog catalog) {}

  /** Whether the catalog has given up on a node, which must then join again under a new id. */
  static boolean retired(Catalog catalog, String node) {
    return !catalog.nodes().containsKey(node)
        || catalog.node(node).standing() == Node.Standing.LOST;
  }

  Enrolled enroll(DataDirectory data, Database database) {
    Optional<Stamp> identity = data.identity();
    Optional<Stamp> owner = database.owner();
    Enrolled enrolled;
    if (identity.isPresent()) {
      enrolled = resume(data, identity.get(), owner);
    } else if (options.join().isEmpty()) {
      enrolled = found(data, owner);
    } else {
      enrolled = join(data, options.join(), owner, null);
    }
    if (owner.isPresent() && !owner.get().equals(enrolled.stamp)) {
      database.restamp(owner.get(), enrolled.stamp);
    } else {
      database.claim(enrolled.stamp);
    }
    return enrolled;
  }

  /** A gateway only needs to learn the cluster. */
  Catalog fetchCatalog(List<String> seeds) {
    return ask(seeds, new Directory.FetchCatalog());
  }

  private Enrolled resume(DataDirectory data, Stamp identity, Optional<Stamp> owner) {
    if (identity.format() > Stamp.FORMAT) {
      throw CellarException.refused(
          "the data directory has format %d, but this Cellar reads up to format %d; upgrade it"
              .formatted(identity.format(), Stamp.FORMAT));
    }
    if (!identity.address().equals(address)) {
      throw CellarException.refused(
          "the data directory belongs to %s; start it with --listen %s, or use another --data"
              .formatted(identity.describe(), identity.address()));
    }
    checkOwner(owner, identity.cluster());
    Catalog catalog =
        data.catalog()
            .orElseThrow(() ->
                CellarException.refused(
                    data.catalogFile()
                        + " is missing; empty the data directory and start the node with --join"));
    if (!retired(catalog, identity.node())) {
      return new Enrolled(identity, catalog);
    }
    LOG.info(
        "{} was replaced while it was away, so this node joins again as a new one",
        identity.node());
    List<String> seeds =
        Stream.concat(options.join().stream(), catalog.nodes().values().stream().map(Node::address))
            .toList();
    return join(data, seeds, owner, identity.cluster());
  }

  private Enrolled found(DataDirectory data, Optional<Stamp> owner) {
    checkOwner(owner, null);
    String cluster = "c-" + UUID.randomUUID().toString().substring(0, 8);
    return become(data, "n1", Catalog.founded(cluster, address, options.rack(), options.zone()));
  }

  private Enrolled join(
      DataDirectory data, List<String> seeds, Optional<Stamp> owner, @Nullable String expected) {
    String cluster = fetchCatalog(seeds).cluster();
    if (expected != null && !expected.equals(cluster)) {
      throw CellarException.refused(
          "the data directory belongs to cluster "
              + expected
              + ", but --join leads to cluster "
              + cluster);
    }
    checkOwner(owner, cluster);
    Join.Joined joined = ask(seeds, new Join(address, options.rack(), options.zone()));
    checkOwner(owner, joined.catalog().cluster());
    return become(data, joined.node(), joined.catalog());
  }

  private Enrolled become(DataDirectory data, String node, Catalog catalog) {
    Stamp stamp = Stamp.of(catalog.cluster(), node, address);
    data.become(stamp, catalog);
    return new Enrolled(stamp, catalog);
  }

  /** A database that was stamped at this address in this cluster is an earlier self's. */
  private void checkOwner(Optional<Stamp> owner, @Nullable String cluster) {
    if (owner.isPresent()
        && !(owner.get().cluster().equals(cluster) && owner.get().address().equals(address))) {
      throw CellarException.refused(
          "the database belongs to another node, "
              + owner.get().describe()
              + "; give each node a schema of its own"
              + (cluster == null && owner.get().address().equals(address)
                  ? ", or add --join if this is that node with a new data directory"
                  : ""));
    }
  }

  /** Keeps trying, since the nodes of a new cluster are often started all at once. */
  private <R> R ask(List<String> seeds, Message<R> message) {
    String last = "no other node is named, or no name resolves";
    Deadline complainAt = Deadline.inMillis(5000);
    for (Deadline deadline = Deadline.inMillis(JOIN_MILLIS);
        !deadline.passed();
        deadline.pause(100)) {
      for (String seed : Addresses.resolve(seeds)) {
        try {
          if (!seed.equals(address)) {
            return rpc.call(
                seed, "", message, Deadline.inMillis(message.readOnly() ? 2000 : 10_000));
          }
        } catch (CellarException e) {
          last = String.valueOf(e.getMessage());
        }
      }
      if (complainAt.passed()) {
        LOG.warn("still trying to join: {}", last);
        complainAt = Deadline.inMillis(JOIN_MILLIS);
      }
    }
    throw CellarException.refused(
        "could not join through " + String.join(", ", seeds) + ": " + last);
  }
}
