package dev.cellar.node;

import dev.cellar.api.ErrorCode;
import dev.cellar.auth.ApiTokens;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogFile;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.Location;
import dev.cellar.cluster.control.Formation;
import dev.cellar.cluster.control.Join;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Rpc;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.util.Backoff;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Settles who a node is: itself as before, the founder of a cluster, or a newcomer to one. */
record Enrollment(NodeSetup setup, Rpc rpc) {
  private static final Logger LOG = LoggerFactory.getLogger(Enrollment.class);
  private static final long JOIN_MILLIS = 60_000;

  /** A node's identity, and a catalog that lists it. */
  record Enrolled(OwnerStamp stamp, Catalog catalog) {}

  /** {@code settings} are those of a cluster that it founds. */
  Enrolled enroll(DataDirectory data, Database database, ClusterSettings settings) {
    Optional<OwnerStamp> identity = data.identity();
    Optional<OwnerStamp> owner = database.owner();
    Enrolled enrolled;
    if (identity.isPresent()) {
      return resume(data, database, identity.get(), owner);
    }
    if (setup.options().join().isEmpty()) {
      if (setup.exposed()) {
        throw ProblemException.refused(
            "the data directory is empty: add --join to enter a cluster, or run 'cellar init' once"
                + " with the same options to found a new one");
      }
      enrolled =
          found(
              data,
              owner,
              it -> it.settings().equals(settings) ? it : it.edit().put(settings).done());
    } else {
      enrolled = join(data, setup.options().join(), owner, null);
    }
    stamp(database, owner, enrolled.stamp);
    return enrolled;
  }

  /** Founds a cluster on purpose, and returns its id. The nodes to join by must not have one. */
  String init(DataDirectory data, Database database) {
    Optional<OwnerStamp> identity = data.identity();
    if (identity.isPresent()) {
      throw ProblemException.refused(
          "the data directory already belongs to " + identity.get().describe());
    }
    for (String seed : Addresses.resolve(setup.options().join())) {
      if (!seed.equals(setup.address()) && inCluster(seed)) {
        throw ProblemException.refused(
            seed + " is in a cluster already; 'cellar serve' joins it, with no init");
      }
    }
    OwnerStamp stamp = found(data, database.owner(), Formation::begin).stamp;
    database.claim(stamp);
    return stamp.cluster();
  }

  private boolean inCluster(String seed) {
    try {
      rpc.call(seed, "", new ClusterDirectory.FetchCatalog(), Deadline.inMillis(5000));
      return true;
    } catch (ProblemException e) {
      return e.code() == ErrorCode.REFUSED;
    }
  }

  /** A gateway only needs to learn the cluster. */
  Catalog fetchCatalog(List<String> seeds) {
    return ask(seeds, this::catalogOf);
  }

  private Catalog catalogOf(String seed) {
    return rpc.call(seed, "", new ClusterDirectory.FetchCatalog(), Deadline.inMillis(2000));
  }

  private Join.Joined joinThrough(String seed) {
    Join join =
        Join.to(catalogOf(seed), setup.address(), setup.options().rack(), setup.options().zone());
    return rpc.call(seed, "", join, Deadline.inMillis(10_000));
  }

  private Enrolled resume(
      DataDirectory data, Database database, OwnerStamp identity, Optional<OwnerStamp> owner) {
    if (identity.format() > OwnerStamp.FORMAT) {
      throw ProblemException.refused(
          "the data directory has format %d, but this Cellar reads up to format %d; upgrade it"
              .formatted(identity.format(), OwnerStamp.FORMAT));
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
    Catalog catalog = data.catalog();
    if (setup.tls() == null && !ApiTokens.of(catalog).tokens().isEmpty()) {
      throw ProblemException.refused(
          "this cluster has API tokens, which only a node with --credentials checks");
    }
    Catalog settled = settle(data, catalog, identity);
    // The identity file keeps the address at which the node joined; the database has the latest.
    OwnerStamp here = OwnerStamp.of(identity.cluster(), identity.node(), setup.address());
    stamp(database, owner, here);
    if (!settled.retired(identity.node())) {
      return new Enrolled(here, settled);
    }
    LOG.info(
        "{} was replaced while it was away, so this node joins again as a new one",
        identity.node());
    List<String> seeds = new ArrayList<>(setup.options().join());
    catalog.nodes().values().forEach(node -> seeds.add(node.address()));
    Enrolled anew = join(data, seeds, Optional.of(here), identity.cluster());
    database.restamp(here, anew.stamp);
    return anew;
  }

  /** A new address is on disk before any other node hears of it. */
  private Catalog settle(DataDirectory data, Catalog stored, OwnerStamp identity) {
    String id = identity.node();
    if (stored.retired(id)) {
      return stored;
    }
    Location last = data.location(identity);
    Catalog settled = new AddressClaim(setup, rpc).settle(stored, last);
    if (!last.address().equals(setup.address())) {
      data.moveTo(settled.node(id).location());
      LOG.info("{} has moved here from {}", id, last.address());
    }
    if (!settled.equals(stored)) {
      new CatalogFile(data.catalogFile()).replace(settled);
    }
    return settled;
  }

  /** Nodes are numbered in the order in which they joined. */
  private static long number(OwnerStamp stamp) {
    return Long.parseLong(stamp.node().substring(1));
  }

  private static void stamp(Database database, Optional<OwnerStamp> owner, OwnerStamp stamp) {
    if (owner.isPresent() && !owner.get().equals(stamp)) {
      database.restamp(owner.get(), stamp);
    } else {
      database.claim(stamp);
    }
  }

  private Enrolled found(
      DataDirectory data, Optional<OwnerStamp> owner, UnaryOperator<Catalog> prepare) {
    checkOwner(owner, null);
    String cluster = "c-" + UUID.randomUUID().toString().substring(0, 8);
    NodeOptions options = setup.options();
    Catalog founded = Catalog.founded(cluster, setup.address(), options.rack(), options.zone());
    return become(data, "n1", prepare.apply(founded));
  }

  private Enrolled join(
      DataDirectory data,
      List<String> seeds,
      Optional<OwnerStamp> owner,
      @Nullable String expected) {
    Catalog catalog = fetchCatalog(seeds);
    String cluster = catalog.cluster();
    if (Addresses.isLoopback(setup.address())
        && catalog.nodes().values().stream().noneMatch(it -> Addresses.isLoopback(it.address()))) {
      throw ProblemException.refused(
          "the cluster's nodes could not reach this one at %s; set --listen or --advertise"
              .formatted(setup.address()));
    }
    if (expected != null && !expected.equals(cluster)) {
      throw ProblemException.refused(
          "the data directory belongs to cluster %s, but --join leads to cluster %s"
              .formatted(expected, cluster));
    }
    checkOwner(owner, cluster);
    Join.Joined joined = ask(seeds, this::joinThrough);
    checkOwner(owner, joined.catalog().cluster());
    return become(data, joined.node(), joined.catalog());
  }

  private Enrolled become(DataDirectory data, String node, Catalog catalog) {
    OwnerStamp stamp = OwnerStamp.of(catalog.cluster(), node, setup.address());
    data.become(stamp, catalog);
    return new Enrolled(stamp, catalog);
  }

  /** A database that was stamped at this address in this cluster is an earlier self's. */
  private void checkOwner(Optional<OwnerStamp> owner, @Nullable String cluster) {
    checkOwner(owner, cluster, setup.address());
  }

  private void checkOwner(Optional<OwnerStamp> owner, @Nullable String cluster, String address) {
    if (owner.isPresent()
        && !(owner.get().cluster().equals(cluster) && owner.get().address().equals(address))) {
      throw ProblemException.refused(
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
    Backoff backoff = new Backoff(25, 200);
    for (Deadline deadline = Deadline.inMillis(JOIN_MILLIS);
        !deadline.passed();
        deadline.pause(backoff.failed())) {
      for (String seed : Addresses.resolve(seeds)) {
        try {
          if (!seed.equals(setup.address()) && setup.mayCall(seed)) {
            return call.apply(seed);
          }
        } catch (ProblemException e) {
          if (e.code() == ErrorCode.REFUSED) {
            throw ProblemException.refused("cannot join: " + e.getMessage());
          }
          last =
              e.getMessage()
                  + (setup.tls() == null && e.code() == ErrorCode.OUTCOME_UNKNOWN
                      ? "; if that node has --credentials, this one needs them too"
                      : "");
        }
      }
      if (backoff.warningDue(5000, System.nanoTime())) {
        LOG.warn("still trying to join: {}", last);
      }
    }
    throw ProblemException.refused(
        "could not join through " + String.join(", ", seeds) + ": " + last);
  }
}
