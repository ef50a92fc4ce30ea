package dev.cellar.node;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How to run a node.
 *
 * @param listen host and port; Raft takes the next port up
 * @param join hosts and ports of any nodes of the cluster; a DNS name may stand for several
 * @param database a JDBC URL, or null for SQLite in the data directory
 */
public record NodeOptions(
    Path data,
    String listen,
    List<String> join,
    @Nullable String database,
    String rack,
    String zone,
    boolean gateway) {
  public static NodeOptions of(Path data, String listen) {
    return new NodeOptions(data, listen, List.of(), null, "", "", false);
  }

  public NodeOptions joining(List<String> addresses) {
    return new NodeOptions(data, listen, addresses, database, rack, zone, gateway);
  }

  public NodeOptions withDatabase(String jdbcUrl) {
    return new NodeOptions(data, listen, join, jdbcUrl, rack, zone, gateway);
  }

  public NodeOptions located(String newRack, String newZone) {
    return new NodeOptions(data, listen, join, database, newRack, newZone, gateway);
  }

  public NodeOptions asGateway() {
    return new NodeOptions(data, listen, join, database, rack, zone, true);
  }

  /** Leaves out the database's URL, which may hold a password. */
  @Override
  public String toString() {
    return "a node at " + listen;
  }
}
