package dev.cellar.node;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.auth.SigningKey;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Tls;
import dev.cellar.sql.Database;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A node's options, checked before anything is bound or written.
 *
 * @param bind the address that it listens on
 * @param address the address by which others call it
 * @param exposed whether either is beyond loopback
 */
record NodeSetup(
    NodeOptions options, String bind, String address, boolean exposed, @Nullable Tls tls) {
  static NodeSetup of(NodeOptions options) {
    return of(options, NodeWiring.STANDARD);
  }

  static NodeSetup of(NodeOptions options, NodeWiring wiring) {
    checkForms(options);
    String listen = options.listen();
    String advertise = options.security().advertise();
    InetAddress host = Addresses.host(listen);
    String bind = Addresses.format(host, Peer.port(listen));
    String address =
        advertise != null
            ? Addresses.advertised(advertise, Peer.port(listen))
            : host.isLoopbackAddress() ? bind : listen;
    boolean exposed = !host.isLoopbackAddress() || !Addresses.isLoopback(address);
    Path credentials = options.security().credentials();
    if (credentials == null) {
      checkPlain(options, exposed);
      return new NodeSetup(options, bind, address, false, null);
    }
    if (advertise == null && host.isAnyLocalAddress()) {
      throw ProblemException.refused(
          "--listen %s does not say how others reach this node; add --advertise HOST"
              .formatted(listen));
    }
    if (exposed && !options.gateway() && options.database() == null) {
      throw ProblemException.refused(
          "beyond loopback the database must be named: --database JDBC_URL, or --database sqlite");
    }
    List<String> names =
        Stream.concat(
                (host.isAnyLocalAddress() ? Stream.of(address) : Stream.of(address, listen, bind))
                    .map(Peer::host),
                options.security().names().stream())
            .toList();
    return new NodeSetup(
        options,
        bind,
        address,
        exposed,
        new ClusterCredentials(credentials)
            .issue(names, InstantSource.system(), wiring.certificateRenewal()));
  }

  @Nullable SigningKey signingKey() {
    Path credentials = options.security().credentials();
    return credentials == null ? null : SigningKey.read(credentials);
  }

  /** Without TLS a node calls nothing beyond loopback. */
  boolean mayCall(String other) {
    return tls != null || Addresses.isLoopback(other);
  }

  Database openDatabase(DataDirectory data) {
    String url = options.database();
    return url == null || url.equals(NodeOptions.SQLITE)
        ? Database.embedded(data.sqlite())
        : Database.connect(url, options.security().databasePassword());
  }

  private static void checkForms(NodeOptions options) {
    Addresses.check("--listen", options.listen());
    options.join().forEach(seed -> Addresses.check("--join", seed));
    String database = options.database();
    if (options.gateway() && (options.join().isEmpty() || database != null)) {
      throw ProblemException.refused(
          "a gateway stores nothing, so it needs --join and takes no --database");
    }
    // The driver would take the password for a port, and print it in its complaint.
    if (database != null && database.matches("[^?]*@.*")) {
      throw ProblemException.refused(
          "the database URL takes its user as ?user=NAME, not before an @; a password goes best in"
              + " --database-password-file");
    }
    if (!(options.rack() + options.zone()).matches("[\\p{L}\\p{N}_.:/ -]{0,128}")) {
      throw ProblemException.refused(
          "--rack and --zone take short names of letters, digits, spaces and _ . : / -");
    }
    if (!options.security().names().stream().allMatch(it -> it.matches("[A-Za-z0-9*.:-]{1,253}"))) {
      throw ProblemException.refused("--tls-name takes host names and IP addresses, with no port");
    }
  }

  private static void checkPlain(NodeOptions options, boolean exposed) {
    if (exposed || !Addresses.resolve(options.join()).stream().allMatch(Addresses::isLoopback)) {
      throw ProblemException.refused(
          "an address beyond loopback needs TLS and authentication: run 'cellar credentials DIR'"
              + " once for the cluster, and start every node with --credentials DIR");
    }
  }
}
