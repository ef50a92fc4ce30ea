package dev.cellar.node;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.Location;
import dev.cellar.catalog.Node;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Wire;
import dev.cellar.orchestrator.Join;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.DurableFile;
import dev.cellar.raft.Rpc;
import dev.cellar.security.ApiTokens;
import dev.cellar.storage.Database;
import dev.cellar.storage.Stamp;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Settles who a node is: itself as before, the founder of a cluster, or a newcomer to one. */
record Enrollment(Setup setup, Rpc rpc) {
  private static final Logger LOG = LoggerFactory.getLogger(Enrollment.class);
  private static final long JOIN_MILLIS = 60_000;

  /** A node's identity, and a catalog that lists it. */
  record Enrolled(Stamp stamp, Catalog catalog) {}

  Enrolled enroll(DataDirectory data, Database database) {
    Optional<Stamp> identity = data.identity();
    Optional<Stamp> owner = database.owner();
    Enrolled enrolled;
    if (identity.isPresent()) {
      return resume(data, database, identity.get(), owner);
    }
    if (setup.options().join().isEmpty()) {
      if (setup.exposed()) {
        throw CellarException.refused(
            "the data directory is empty: add --join to enter a cluster, or run 'cellar init' once"
                + " with the same options to found a new one");
      }
      enrolled = found(data, owner, UnaryOperator.identity());
    } else {
      enrolled = join(data, setup.options().join(), owner, null);
    }
    stamp(database, owner, enrolled.stamp);
    return enrolled;
  }

  /** Founds a cluster on purpose, and returns its id. The nodes to join by must not have one. */
  String init(DataDirectory data, Database database) {
    Optional<Stamp> identity = data.identity();
    if (identity.isPresent()) {
      throw CellarException.refused(
          "the data directory already belongs to " + identity.get().describe());
    }
    for (String seed : Addresses.resolve(setup.options().join())) {
      if (!seed.equals(setup.address()) && inCluster(seed)) {
        throw CellarException.refused(
            seed + " is in a cluster already; 'cellar serve' joins it, with no init");
      }
    }
    Stamp stamp = found(data, database.owner(), Formation::begin).stamp;
    database.claim(stamp);
    return stamp.cluster();
  }

  private boolean inCluster(String seed) {
    try {
      rpc.call(seed, "", new Directory.FetchCatalog(), Deadline.inMillis(5000));
      return true;
    } catch (CellarException e) {
      return e.code() == ErrorCode.REFUSED;
    }
  }

  /** A gateway only needs to learn the cluster. */
  Catalog fetchCatalog(List<String> seeds) {
    return ask(seeds, this::catalogOf);
  }

  private Catalog catalogOf(String seed) {
    return rpc.call(seed, "", new Directory.FetchCatalog(), Deadline.inMillis(2000));
  }

  private Join.Joined joinThrough(String seed) {
    Join join =
        Join.to(catalogOf(seed), setup.address(), setup.options().rack(), setup.options().zone());
    return rpc.call(seed, "", join, Deadline.inMillis(10_000));
  }

  private Enrolled resume(
      DataDirectory data, Database database, Stamp identity, Optional<Stamp> owner) {
    if (identity.format() > Stamp.FORMAT) {
      throw CellarException.refused(
          "the data directory has format %d, but this Cellar reads up to format %d; upgrade it"
              .formatted(identity.format(), Stamp.FORMAT));
    }
    if (owner
        .filter(it -> it.cluster().equals(identity.cluster()) && it.node().equals(identity.node()))
        .isEmpty()) {
      checkOwner(owner, identity.cluster(), identity.address());
      if (owner.isPresent() && number(owner.get()) > number(identity)) {
        // It took the address at which this node joined, and may be running there.
        checkOwner(owner, identity.cluster());
      }
    }
    Catalog catalog =
        data.catalog()
            .orElseThrow(() ->
                CellarException.refused(
                    data.catalogFile()
                        + " is missing; empty the data directory and start the node with --join"));
    if (setup.tls() == null && !ApiTokens.of(catalog).tokens().isEmpty()) {
      throw CellarException.refused(
          "this cluster has API tokens, which only a node with --credentials checks");
    }
    Catalog settled = settle(data, catalog, identity);
    // The identity file keeps the address at which the node joined; the database has the latest.
    Stamp here = Stamp.of(identity.cluster(), identity.node(), setup.address());
    stamp(database, owner, here);
    if (!settled.retired(identity.node())) {
      return new Enrolled(here, settled);
    }
    LOG.info(
        "{} was replaced while it was away, so this node joins again as a new one",
        identity.node());
    List<String> seeds =
        Stream.concat(
                setup.options().join().stream(),
                catalog.nodes().values().stream().map(Node::address))
            .toList();
    Enrolled anew = join(data, seeds, Optional.of(here), identity.cluster());
    database.restamp(here, anew.stamp);
    return anew;
  }

  /** A new address is on disk before any other node hears of it. */
  private Catalog settle(DataDirectory data, Catalog stored, Stamp identity) {
    String id = identity.node();
    if (stored.retired(id)) {
      return stored;
    }
    Location last = data.location(identity);
    Catalog settled = new Arrival(setup, rpc).settle(stored, last);
    if (!last.address().equals(setup.address())) {
      data.moveTo(settled.node(id).location());
      LOG.info("{} has moved here from {}", id, last.address());
    }
    if (!settled.equals(stored)) {
      DurableFile.write(data.catalogFile(), Wire.encode(settled));
    }
    return settled;
  }

  /** Nodes are numbered in the order in which they joined. */
  private static long number(Stamp stamp) {
    return Long.parseLong(stamp.node().substring(1));
  }

  private static void stamp(Database database, Optional<Stamp> owner, Stamp stamp) {
    if (owner.isPresent() && !owner.get().equals(stamp)) {
      database.restamp(owner.get(), stamp);
    } else {
      database.claim(stamp);
    }
  }

  private Enrolled found(
      DataDirectory data, Optional<Stamp> owner, UnaryOperator<Catalog> prepare) {
    checkOwner(owner, null);
    String cluster = "c-" + UUID.randomUUID().toString().substring(0, 8);
    return become(
        data,
        "n1",
        prepare.apply(
            Catalog.founded(
                cluster, setup.address(), setup.options().rack(), setup.options().zone())));
  }

  private Enrolled join(
      DataDirectory data, List<String> seeds, Optional<Stamp> owner, @Nullable String expected) {
    Catalog catalog = fetchCatalog(seeds);
    String cluster = catalog.cluster();
    if (Addresses.isLoopback(setup.address())
        && catalog.nodes().values().stream().noneMatch(it -> Addresses.isLoopback(it.address()))) {
      throw CellarException.refused(
          "the cluster's nodes could not reach this one at %s; set --listen or --advertise"
              .formatted(setup.address()));
    }
    if (expected != null && !expected.equals(cluster)) {
      throw CellarException.refused(
          "the data directory belongs to cluster "
              + expected
              + ", but --join leads to cluster "
              + cluster);
    }
    checkOwner(owner, cluster);
    Join.Joined joined = ask(seeds, this::joinThrough);
    checkOwner(owner, joined.catalog().cluster());
    return become(data, joined.node(), joined.catalog());
  }

  private Enrolled become(DataDirectory data, String node, Catalog catalog) {
    Stamp stamp = Stamp.of(catalog.cluster(), node, setup.address());
    data.become(stamp, catalog);
    return new Enrolled(stamp, catalog);
  }

  /** A database that was stamped at this address in this cluster is an earlier self's. */
  private void checkOwner(Optional<Stamp> owner, @Nullable String cluster) {
    checkOwner(owner, cluster, setup.address());
  }

  private void checkOwner(Optional<Stamp> owner, @Nullable String cluster, String address) {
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
  private <R> R ask(List<String> seeds, Function<String, R> call) {
    String last = "no other node is named, or no name resolves";
    Deadline complainAt = Deadline.inMillis(5000);
    for (Deadline deadline = Deadline.inMillis(JOIN_MILLIS);
        !deadline.passed();
        deadline.pause(100)) {
      for (String seed : Addresses.resolve(seeds)) {
        try {
          if (!seed.equals(setup.address()) && setup.mayCall(seed)) {
            return call.apply(seed);
          }
        } catch (CellarException e) {
          if (e.code() == ErrorCode.REFUSED) {
            throw CellarException.refused("cannot join: " + e.getMessage());
          }
          last =
              e.getMessage()
                  + (setup.tls() == null && e.code() == ErrorCode.OUTCOME_UNKNOWN
                      ? "; if that node has --credentials, this one needs them too"
                      : "");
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
