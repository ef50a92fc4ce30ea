package dev.cellar.cli;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/**
 * Runs a node and the common commands once, at build time, so that the launcher can archive the
 * classes they load. Later starts map that archive, and need not read and verify the jars.
 */
final class Rehearsal {
  private static final int FIRST_PORT = 17_070;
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

  private Rehearsal() {}

  public static void main(String[] args) throws IOException {
    try (ScratchCluster cluster = new ScratchCluster(FIRST_PORT)) {
      String url = " --url " + cluster.add();
      for (String command : COMMANDS) {
        Main.run((command + url).split(" "), InputStream.nullInputStream(), System.out, System.err);
      }
    }
    System.exit(0);
  }
}
