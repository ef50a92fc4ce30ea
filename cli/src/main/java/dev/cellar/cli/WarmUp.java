package dev.cellar.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.cli.demo.ScratchCluster;
import dev.cellar.node.NodeOptions;
import dev.cellar.util.Deadline;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Runs a shard, the common commands and a change of leader once, so that the launcher can archive
 * the classes they load. Later starts map that archive, and need not read and verify the jars.
 */
public final class WarmUp {
  private static final int FIRST_PORT = 17_070;
  private static final long FORMING_MILLIS = 10_000;
  private static final List<String> COMMANDS =
      List.of(
          "create d",
          "put d r c {}",
          "patch d r c {}",
          "get d r c",
          "history d r c",
          "scan d",
          "export d",
          "delete d r c",
          "list",
          "status",
          "put --help");

  private WarmUp() {}

  public static void main(String[] args) throws IOException {
    try (ScratchCluster cluster = new ScratchCluster(FIRST_PORT)) {
      // With TLS and a token, since plain HTTP needs no class that these do not.
      ClusterCredentials credentials =
          ClusterCredentials.create(cluster.home().resolve("credentials"));
      NodeOptions.Security security = NodeOptions.Security.of(credentials.folder());
      String address = cluster.add(security);
      cluster.add(security);
      String follower = cluster.add(security);
      Path token = cluster.home().resolve("token");
      try (PrintStream out = new PrintStream(Files.newOutputStream(token), true, UTF_8)) {
        run("token create t --role admin", out, address, "--credentials", credentials.folder());
      }
      Path authority = credentials.certificateFile();
      for (String command : COMMANDS) {
        run(command, System.out, address, "--token-file", token, "--ca", authority);
      }
      Object[] admin = {"--credentials", credentials.folder()};
      // On a machine that is too busy to form the shard, the archive only lacks a few classes.
      for (Deadline end = Deadline.inMillis(FORMING_MILLIS); !end.passed(); end.pause(100)) {
        if (run("status", System.out, address, admin) == 0) {
          cluster.stop(address);
          run("put d r c {}", System.out, follower, admin);
          break;
        }
      }
    }
    System.exit(0);
  }

  private static int run(String command, PrintStream out, String url, Object... options) {
    Stream<String> start = Stream.of((command + " --url " + url).split(" "));
    String[] words =
        Stream.concat(start, Stream.of(options).map(String::valueOf)).toArray(String[]::new);
    return Main.run(words, InputStream.nullInputStream(), out, System.err);
  }
}
