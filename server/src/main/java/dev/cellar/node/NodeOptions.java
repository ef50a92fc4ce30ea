package dev.cellar.node;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How to run a node.
 *
 * @param listen host and port; Raft takes the next port up
 * @param join hosts and ports of any nodes of the cluster; a DNS name may stand for several
 * @param database a JDBC URL, or {@link #SQLITE}; on loopback null means SQLite too
 */
public record NodeOptions(
    Path data,
    String listen,
    List<String> join,
    @Nullable String database,
    String rack,
    String zone,
    boolean gateway,
    Security security) {
  /** Names the embedded database, in the data directory. */
  static final String SQLITE = "sqlite";

  /**
   * What a node needs to serve other machines.
   *
   * @param credentials the folder of the cluster's credentials, which turns on TLS and tokens
   * @param advertise the host, and perhaps the port, by which others reach this node
   * @param names further hosts that its certificate is good for
   */
  public record Security(
      @Nullable Path credentials,
      @Nullable String advertise,
      List<String> names,
      @Nullable String databasePassword) {
    public static final Security NONE = new Security(null, null, List.of(), null);

    public static Security of(Path credentials) {
      return new Security(credentials, null, List.of(), null);
    }

    /** Leaves out the password. */
    @Override
    public String toString() {
      return "credentials in " + credentials;
    }
  }

  public static NodeOptions of(Path data, String listen) {
    return new NodeOptions(data, listen, List.of(), null, "", "", false, Security.NONE);
  }

  public NodeOptions joining(List<String> addresses) {
    return new NodeOptions(data, listen, addresses, database, rack, zone, gateway, security);
  }

  public NodeOptions withDatabase(String jdbcUrl) {
    return new NodeOptions(data, listen, join, jdbcUrl, rack, zone, gateway, security);
  }

  public NodeOptions located(String newRack, String newZone) {
    return new NodeOptions(data, listen, join, database, newRack, newZone, gateway, security);
  }

  public NodeOptions asGateway() {
    return new NodeOptions(data, listen, join, database, rack, zone, true, security);
  }

  public NodeOptions secured(Security changed) {
    return new NodeOptions(data, listen, join, database, rack, zone, gateway, changed);
  }

  /** Leaves out the database's URL, which may hold a password. */
  @Override
  public String toString() {
    return "a node at " + listen;
  }
}
