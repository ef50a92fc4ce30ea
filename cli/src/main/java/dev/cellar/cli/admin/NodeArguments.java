package dev.cellar.cli.admin;

import dev.cellar.cli.Secrets;
import dev.cellar.node.NodeOptions;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that describe a node. */
public final class NodeArguments {
  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "Where the node keeps its identity and logs. Default: ${DEFAULT-VALUE}.")
  Path data = Path.of("cellar-data");

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "The HTTP address. Raft uses the next port up. Default: ${DEFAULT-VALUE}.")
  String listen = "127.0.0.1:7070";

  @Option(
      names = "--advertise",
      paramLabel = "HOST[:PORT]",
      description = "How others reach this node, behind NAT or in a container. Default: --listen.")
  @Nullable String advertise;

  @Option(
      names = "--join",
      paramLabel = "HOST:PORT",
      split = ",",
      description = "Nodes of the cluster to join, or one DNS name for several.")
  List<String> join = List.of();

  @Option(
      names = "--database",
      paramLabel = "JDBC_URL",
      description = {
        "A MySQL or MariaDB schema for this node alone, such as",
        "'jdbc:mysql://127.0.0.1/cellar?user=cellar', or 'sqlite'.",
        "Default: CELLAR_DATABASE, else on loopback SQLite in the data directory."
      })
  public @Nullable String database = Secrets.variable("CELLAR_DATABASE");

  @Option(
      names = "--database-password-file",
      paramLabel = "FILE",
      description = "Holds the password. Default: the password in CELLAR_DATABASE_PASSWORD.")
  @Nullable Path passwordFile;

  @Option(
      names = "--credentials",
      paramLabel = "DIR",
      description = "From 'cellar credentials'. Turns on TLS and tokens; needed beyond loopback.")
  @Nullable Path credentials;

  @Option(
      names = "--tls-name",
      paramLabel = "HOST",
      split = ",",
      description = "Further names that clients call this node by, such as a load balancer's.")
  List<String> names = List.of();

  @Option(names = "--rack", paramLabel = "NAME", description = "Replicas spread over racks.")
  String rack = "";

  @Option(
      names = "--zone",
      paramLabel = "NAME",
      description = "Replicas spread over zones before racks.")
  String zone = "";

  @Option(names = "--gateway", description = "Route requests, and store nothing.")
  boolean gateway;

  public NodeOptions options() {
    List<String> seeds = join.stream().map(String::strip).toList();
    String password = Secrets.read(passwordFile, "CELLAR_DATABASE_PASSWORD");
    var security = new NodeOptions.Security(credentials, advertise, names, password);
    return new NodeOptions(data, listen, seeds, database, rack, zone, gateway, security);
  }
}
